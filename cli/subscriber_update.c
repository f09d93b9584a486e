#include "broker/language/filter.h"
#include "broker/model/tags.h"
#include "cli/steps.h"
#include "cli/subscriber.h"
#include "cli/subscriber_changes.h"

/* clang-format off */
#define CLEARABLES(X) \
    X("filters", CLEAR_FILTERS) \
    X("filter", CLEAR_FILTER) \
    X("metadata-filter", CLEAR_METADATA_FILTER) \
    X("system-filter", CLEAR_SYSTEM_FILTER) \
    X("retry-limits", CLEAR_RETRY_LIMITS) \
    X("dead-letter-queue", CLEAR_DEAD_LETTER_QUEUE) \
    X("with-metadata", CLEAR_TRANSFORMER) \
    X("transform", CLEAR_TRANSFORMER) \
    X("signing", CLEAR_SIGNING) \
    X("headers", CLEAR_HEADERS) \
    X("timeout", CLEAR_TIMEOUT) \
    X("target-group", CLEAR_TARGET_GROUP) \
    X("target-metadata", CLEAR_TARGET_METADATA) \
    X("target-deduplicate-content", CLEAR_TARGET_DEDUPLICATION)
/* clang-format on */
#define WORD_OF(word, bits) word,
#define BITS_OF(word, bits) bits,

static const char *const clearable_words[] = {CLEARABLES(WORD_OF) NULL};

static unsigned parse_cleared(const struct list *names) {
    static const unsigned bits[] = {CLEARABLES(BITS_OF)};
    unsigned cleared = 0;
    for (size_t i = 0; i < names->count; i++)
        cleared |=
            bits[options_choose("clear", ((struct slice *)names->items)[i].data, clearable_words)];
    return cleared;
}

/* The inputs of the calls, in the order in which they are made. */
struct plan {
    struct subscriber_view before_move;
    struct subscriber_view after_move;
    struct subscriber_view definition;
    bool moves;        /* The target changes. */
    bool changes_kind; /* Such as from a URL to a bus. */
    bool holds;        /* It is paused meanwhile, so that no call is half old and half new. */
};

static bool has_changes(const struct subscriber_view *update) {
    return shape_count_set(&shape_subscriber_update, update) > 1; /* One is the ARN. */
}

/* The target has a call of its own, which gives the backlog the parameters of that moment. So they
 * are set before it where they can be; those of another kind of target would be refused. */
static void plan_move(struct plan *p, const struct subscriber_view *present) {
    struct invoke_configuration *invoke = &p->definition.invoke;
    p->changes_kind =
        target_kind_of(invoke->target_arn) != target_kind_of(present->invoke.target_arn);
    p->holds =
        slice_is(present->state, "RUNNING") && (p->changes_kind || has_changes(&p->definition));
    if (p->changes_kind) {
        p->before_move.invoke =
            (struct invoke_configuration){.set = true, .role_arn = invoke->role_arn};
        p->after_move.invoke = *invoke;
    } else {
        p->before_move.invoke = *invoke;
    }
    invoke->set = false;
    if (p->holds) {
        p->before_move.state = SLICE("STOPPED");
        p->definition.state = SLICE("RUNNING");
    }
}

/* The broker checks this too, but only after the target has changed. */
static int check_filters(const struct filter_configuration *filters, struct error *error) {
    if (!filters->set || !filters->filters.set)
        return 0;
    struct filter_set *set;
    int r = filter_set_compile(filters, &set, error);
    if (r == 0)
        filter_set_free(set);
    return r;
}

/* Takes back what was done for a target that was then refused. */
static bool undo_preparation(struct session *s, const struct plan *p,
                             const struct subscriber_view *present) {
    struct error refusal = s->error;
    struct subscriber_view undo = {.arn = present->arn, .invoke = present->invoke};
    if (p->holds)
        undo.state = present->state;
    int r = session_call(s, &operation_update_subscriber, &undo, NULL);
    s->error = refusal;
    return r == 0;
}

static int carry_out(struct session *s, const struct plan *p, const struct subscriber_changes *c,
                     const struct tagging *tagging, const struct subscriber_view *present) {
    const struct operation *update = &operation_update_subscriber;
    const struct operation *set = &operation_update_subscriber_settings;
    enum {
        PREPARE,
        MOVE,
        PARAMETERS,
        DEFINITION,
        SETTINGS
    };
    const struct step steps[] = {
        [PREPARE] = {has_changes(&p->before_move),
                     p->changes_kind             ? "removing the old target's parameters"
                     : p->before_move.invoke.set ? "the target's parameters"
                                                 : "pausing",
                     update, &p->before_move},
        [MOVE] = {p->moves, "the target, concurrency, rate and signing", set, &c->settings},
        [PARAMETERS] = {has_changes(&p->after_move), "the new target's parameters", update,
                        &p->after_move},
        [DEFINITION] = {has_changes(&p->definition), "all but concurrency, rate, signing and tags",
                        update, &p->definition},
        [SETTINGS] = {!p->moves && changes_have_settings(c), "concurrency, rate and signing", set,
                      &c->settings},
        {tagging->keys.set, "removing tags", &operation_untag_resource, tagging},
        {tagging->tags.set, "setting tags", &operation_tag_resource, tagging},
    };
    size_t passed;
    int r = steps_take(s, steps, G_N_ELEMENTS(steps), &passed);
    if (r == 0)
        return 0;
    if (r == -FAULT_INVALID_INPUT && steps[PREPARE].wanted && passed == MOVE &&
        undo_preparation(s, p, present))
        return r;
    steps_report(steps, passed);
    if (p->holds && passed > PREPARE && passed <= DEFINITION)
        complain("the subscriber is left paused; update it again, and then use 'trestle subscriber "
                 "resume'");
    if (passed > (p->moves ? MOVE : SETTINGS))
        changes_show_secret(s, c);
    else if (c->sign && client_outcome_is_unknown(&s->error))
        complain("the signing secret may have changed; use --sign again");
    return r;
}

static int update(struct session *s, struct slice arn, struct subscriber_changes *c,
                  struct tagging *tagging) {
    struct subscriber_view present = {0};
    struct plan p = {0};
    int r = session_call(s, &operation_describe_subscriber, &(struct arn_request){.arn = arn},
                         &present);
    if (r == 0)
        r = changes_merge(s, c, &present, &p.definition);
    if (r < 0)
        return r;
    p.before_move.arn = p.after_move.arn = p.definition.arn = c->settings.arn = tagging->arn = arn;
    tagging->tags = c->view.tags;
    if (!has_changes(&p.definition) && !changes_have_settings(c) && !tagging->tags.set &&
        !tagging->keys.set)
        usage_error("name at least one setting to change");

    struct slice target = p.definition.invoke.target_arn;
    p.moves = !slice_equal(target, present.invoke.target_arn);
    if (p.moves) {
        plan_move(&p, &present);
        r = check_filters(&p.definition.filters, &s->error);
    }
    if (p.changes_kind && target_kind_of(target) != TARGET_URL)
        c->settings.signing_secret = SLICE("");
    if (r == 0)
        r = carry_out(s, &p, c, tagging, &present);
    if (r < 0)
        return r;
    static const char *const dropped[TARGET_UNKNOWN + 1] = {
        [TARGET_URL] = "headers, timeout and signing",
        [TARGET_BUS] = "group, metadata and deduplication",
        [TARGET_QUEUE] = "group and other message parameters",
    };
    if (p.changes_kind)
        complain("the old target's %s no longer apply",
                 dropped[target_kind_of(present.invoke.target_arn)] ?: "parameters");
    return changes_show(
        s, c, arena_printf(&s->arena, "Updated subscriber %.*s", SLICE_ARGS(present.name)).data);
}

int subscriber_update(int argc, char **argv) {
    AUTO_SESSION s = {0};
    struct subscriber_changes c = {0};
    struct tagging tagging = {0};
    struct list cleared = {0};
    const char *bus = NULL;
    const struct option_row options[] = {
        SUBSCRIBER_BUS_OPTION(bus),
        SUBSCRIBER_CHANGE_OPTIONS(c),
        OPTION_TEXTS("clear", &cleared, "WHAT", "Turn something off; may be repeated",
                     .choices = clearable_words),
        OPTION_TEXTS("remove-header", &c.removed_headers, "NAME",
                     "Remove a header; may be repeated"),
        OPTION_TEXTS("remove-target-metadata", &c.removed_metadata, "KEY",
                     "Remove a key; may be repeated"),
        OPTION_TEXTS("untag", &tagging.keys, "KEY", "Remove a tag; may be repeated"),
        SESSION_OPTIONS(s),
        {0},
    };
    const struct usage usage = {
        "SUBSCRIBER",
        1,
        1,
        "Change the given settings of a subscriber. It keeps its place, also with a new target.\n"
        "New filters apply to events published from now on.\n"
        "--clear comes before the other options, so they can set anew what it turns off.",
        options,
        WORDS(
            "trestle subscriber update billing --filter '{\"total\": [{\"numeric\": [\">\", "
            "100]}]}'",
            "trestle subscriber update billing --url https://billing.example/v2 --header Token=new",
            "trestle subscriber update billing --clear filters --clear signing")};
    const char *name = options_parse(&usage, argc, argv)[0];
    changes_check(&c);
    c.cleared = parse_cleared(&cleared);

    struct slice arn;
    int r = resource_open_subscriber(&s, name, bus, &arn);
    if (r == 0)
        r = changes_resolve(&s, &c);
    return session_status(&s, r < 0 ? r : update(&s, arn, &c, &tagging));
}
