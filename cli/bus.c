#include "cli/bus.h"

#include <inttypes.h>

#include "broker/model/classic.h"
#include "cli/commands.h"
#include "cli/consent.h"
#include "cli/resources.h"
#include "cli/steps.h"
#include "storage/keyring.h"

#define DAY_S (DAY_MS / SECOND_MS)

#define CHANGE_OPTIONS(c)                                                                          \
    OPTION_TEXT("description", &(c).bus.description, "TEXT", "What the bus is for"),               \
        OPTION_NUMBER("retention-days", &(c).bus.storage.retention_days, 1, 365, "DAYS",           \
                      "How long events are kept (1 at first)"),                                    \
        OPTION_NUMBER("deduplication-window", &(c).settings.deduplication_window_s, 1,             \
                      365 * DAY_S, "SECONDS", "How long a repeat is recognised (300 at first)"),   \
        KEY_OPTION((c).bus.encryption.kms_key),                                                    \
        OPTION_PAIRS("tag", &(c).tagging.tags, "KEY=VALUE", "Set a tag; may be repeated")

_Static_assert(offsetof(struct tagging, arn) == offsetof(struct arn_request, arn),
               "the classic API lists tags by a `struct tagging`");

static int show(struct session *s, struct slice arn) {
    AUTO_REPORT report = {0};
    bool is_classic = resource_is_classic_bus(arn);
    int r = is_classic ? bus_classic_describe(s, arn, &report)
                       : resource_describe(s, &operation_describe_bus, arn, &report);
    if (r == 0)
        r = resource_describe_if_allowed(s, &operation_describe_bus_settings, arn, &report);
    if (r == 0)
        r = resource_describe_if_allowed(
            s, is_classic ? &operation_list_classic_tags : &operation_list_tags, arn, &report);
    if (r == 0)
        report_print(&report, s->json);
    return r;
}

static int show_change(struct session *s, const char *verb, struct slice arn) {
    if (s->json)
        return show(s, arn);
    report_print_line("%s bus %.*s", verb, SLICE_ARGS(resource_name(arn)));
    return 0;
}

/* The broker checks this too, but only after the steps before it have been taken. */
static void check_window(const struct bus_changes *c, int64_t present_days) {
    int64_t days = number_or(c->bus.storage.retention_days, present_days);
    if (number_or(c->settings.deduplication_window_s, 0) > days * DAY_S)
        usage_error("--deduplication-window may not exceed the retention of %" PRId64
                    " seconds; raise --retention-days",
                    days * DAY_S);
}

/* Marks the blocks that the options have filled in. One with no key means the cluster's. */
static void mark_blocks(struct bus_view *bus) {
    bus->storage.set = bus->storage.retention_days.set;
    bus->encryption.set = bus->encryption.kms_key.data != NULL;
    if (bus->encryption.set && slice_is(bus->encryption.kms_key, CLUSTER_KEY_NAME))
        bus->encryption.kms_key = (struct slice){0};
}

static int create(struct session *s, struct bus_changes *c, bool is_classic) {
    mark_blocks(&c->bus);
    c->bus.tags = c->tagging.tags;
    c->bus.client_token = session_new_token(s);
    struct bus_view created = {0};
    int r = is_classic ? bus_classic_create(s, c, &created.arn)
                       : session_call(s, &operation_create_bus, &c->bus, &created);
    if (r < 0)
        return r;
    if (is_classic)
        c->settings.retention_days = c->bus.storage.retention_days;
    if (c->settings.deduplication_window_s.set || c->settings.retention_days.set) {
        c->settings.arn = created.arn;
        r = session_call(s, &operation_update_bus_settings, &c->settings, NULL);
        if (r < 0)
            complain("the bus was created, but setting its %s failed",
                     is_classic ? "retention" : "deduplication window");
    }
    return r < 0 ? r : show_change(s, "Created", created.arn);
}

static int command_create(int argc, char **argv) {
    AUTO_SESSION s = {0};
    struct bus_changes c = {0};
    bool is_classic = false;
    const struct option_row options[] = {
        OPTION_FLAG("classic", &is_classic, "Make it a classic bus, for rules and archives"),
        CHANGE_OPTIONS(c),
        SESSION_OPTIONS(s),
        {0},
    };
    const struct usage usage = {
        "NAME",
        1,
        1,
        "Create a bus.",
        options,
        WORDS("trestle bus create orders", "trestle bus create shop --classic",
              "# Keep events for a month, and recognise repeats for a day",
              "trestle bus create orders --retention-days 30 --deduplication-window 86400")};
    c.bus.name = resource_check_name(options_parse(&usage, argc, argv)[0]);
    if (is_classic && c.settings.deduplication_window_s.set)
        usage_error("a classic bus has no deduplication");
    resource_check_key(c.bus.encryption.kms_key);
    check_window(&c, RETENTION_DAYS_DEFAULT);
    int r = session_open(&s);
    return session_status(&s, r < 0 ? r : create(&s, &c, is_classic));
}

static int update(struct session *s, struct slice arn, struct bus_changes *c) {
    struct bus_view present = {0};
    int r = session_call(s, &operation_describe_bus, &(struct arn_request){.arn = arn}, &present);
    if (r < 0)
        return r;
    int64_t days = present.storage.retention_days.value;
    check_window(c, days);

    c->bus.arn = c->settings.arn = c->tagging.arn = arn;
    /* The window must fit in the retention after every step. */
    struct number window_s = c->settings.deduplication_window_s;
    bool fits_now = window_s.value <= days * DAY_S;
    const struct step steps[] = {
        {window_s.set && fits_now, "the window", &operation_update_bus_settings, &c->settings},
        {c->bus.storage.set || c->bus.description.data || c->bus.encryption.set,
         c->bus.encryption.set ? "the description, retention and key"
                               : "the description and retention",
         &operation_update_bus, &c->bus},
        {window_s.set && !fits_now, "the window", &operation_update_bus_settings, &c->settings},
        {c->tagging.keys.set, "removing tags", &operation_untag_resource, &c->tagging},
        {c->tagging.tags.set, "setting tags", &operation_tag_resource, &c->tagging},
    };
    size_t passed;
    r = steps_take(s, steps, G_N_ELEMENTS(steps), &passed);
    if (r < 0)
        steps_report(steps, passed);
    return r;
}

static int command_update(int argc, char **argv) {
    AUTO_SESSION s = {0};
    struct bus_changes c = {0};
    const struct option_row options[] = {
        CHANGE_OPTIONS(c),
        OPTION_TEXTS("untag", &c.tagging.keys, "KEY", "Remove a tag; may be repeated"),
        SESSION_OPTIONS(s),
        {0},
    };
    const struct usage usage = {
        "BUS",   1,
        1,       "Change the given settings of a bus.",
        options, WORDS("trestle bus update orders --retention-days 7 --tag team=shop")};
    const char *name = options_parse(&usage, argc, argv)[0];
    if (!c.bus.description.data && !c.bus.encryption.kms_key.data &&
        !c.bus.storage.retention_days.set && !c.settings.deduplication_window_s.set &&
        !c.tagging.tags.set && !c.tagging.keys.set)
        usage_error("name at least one setting to change");
    resource_check_key(c.bus.encryption.kms_key);
    struct slice arn;
    mark_blocks(&c.bus);
    int r = resource_open_any_bus(&s, name, &arn);
    if (r == 0)
        r = resource_is_classic_bus(arn) ? bus_classic_update(&s, arn, &c) : update(&s, arn, &c);
    return session_status(&s, r ?: show_change(&s, "Updated", arn));
}

static int rotate_key(struct session *s, struct slice arn) {
    return resource_rotate_key(s, "bus", resource_name(arn), arn);
}

static int run_on_bus(int (*act)(struct session *, struct slice), const char *summary,
                      const char *const *examples, int argc, char **argv) {
    AUTO_SESSION s = {0};
    const struct option_row options[] = {SESSION_OPTIONS(s), {0}};
    const char *name =
        options_parse(&(struct usage){"BUS", 1, 1, summary, options, examples}, argc, argv)[0];
    struct slice arn;
    int r = resource_open_any_bus(&s, name, &arn);
    return session_status(&s, r < 0 ? r : act(&s, arn));
}

static int command_describe(int argc, char **argv) {
    return run_on_bus(show, "Show a bus's settings and tags.",
                      WORDS("trestle bus describe orders",
                            "trestle bus describe orders --json | jq -r .EventBusArn"),
                      argc, argv);
}

/* A bare name will not do for a classic bus, or repeating the command could delete a second bus. */
static int command_delete(int argc, char **argv) {
    AUTO_SESSION s = {0};
    const struct option_row options[] = {CONSENT_OPTION(s), SESSION_OPTIONS(s), {0}};
    const struct usage usage = {
        "BUS",   1,
        1,       "Delete a bus that has no subscribers or rules, with all its events.",
        options, WORDS("trestle bus delete orders", "trestle bus delete classic:shop")};
    const char *name = options_parse(&usage, argc, argv)[0];
    struct slice arn = {0};
    int r = resource_open_any_bus(&s, name, &arn);
    bool is_classic = r == 0 && resource_is_classic_bus(arn);
    if (is_classic && !strpbrk(name, ":/"))
        return complain(
            "'%s' is a classic bus; to delete it, run: trestle bus delete " CLASSIC_PREFIX "%s",
            name, name);
    r = r ?: consent_ask(&s, "Delete bus %s, with all its events", name);
    if (r == 0)
        r = is_classic ? bus_classic_delete(&s, arn)
                       : resource_delete(&s, &operation_delete_bus, "bus", arn);
    return session_status(&s, r);
}

static int command_rotate_key(int argc, char **argv) {
    return run_on_bus(rotate_key, "Seal a bus's events with a new data key from now on.",
                      WORDS("trestle bus rotate-key orders"), argc, argv);
}

static void print_table(const struct list *buses) {
    AUTO_TABLE table = {0};
    AUTO_ARENA arena = {0};
    REPORT_ROW(&table, SLICE("NAME"), SLICE("STATE"), SLICE("DESCRIPTION"));
    for (size_t i = 0; i < buses->count; i++) {
        const struct bus_view *bus = (struct bus_view *)buses->items + i;
        struct slice state = resource_is_shared(bus)
                                 ? arena_printf(&arena, "SHARED BY %.*s", SLICE_ARGS(bus->account))
                                 : bus->state;
        REPORT_ROW(&table, bus->name, state, bus->description);
    }
    report_print_table(&table);
}

static int command_list(int argc, char **argv) {
    AUTO_SESSION s = {0};
    bool classic = false;
    const struct option_row options[] = {
        OPTION_FLAG("classic", &classic, "List the classic API's buses instead"),
        SESSION_OPTIONS(s),
        {0},
    };
    options_parse(
        &(struct usage){.summary = "List the buses.",
                        .options = options,
                        .examples = WORDS("trestle bus list", "trestle bus list --classic")},
        argc, argv);
    int r = session_open(&s);
    if (r == 0)
        r = classic ? bus_classic_list(&s)
                    : resource_print_list(&s, &operation_list_buses, (struct list_request){0},
                                          print_table);
    return session_status(&s, r);
}

int command_bus(int argc, char **argv) {
    static const struct command commands[] = {
        {"create", command_create, "Create a bus"},
        {"list", command_list, "List the buses"},
        {"describe", command_describe, "Show a bus's settings and tags"},
        {"update", command_update, "Change a bus's settings and tags"},
        {"share", bus_share, "Let other accounts use a bus, or list those that can"},
        {"unshare", bus_unshare, "End accounts' shares in a bus"},
        {"policy", bus_policy, "Show, set or delete a bus's policy"},
        {"rotate-key", command_rotate_key, "Give a bus a new data key"},
        {"delete", command_delete, "Delete a bus and its events"},
        {0},
    };
    return options_dispatch(commands, "A bus keeps the events published to it, in order.", argc,
                            argv);
}
