#include "cli/subscriber_changes.h"

#include <inttypes.h>

#include "broker/targets/parameters.h"
#include "cli/queues.h"
#include "cli/references.h"
#include "cli/signing_secret.h"
#include "cli/subscriber.h"
#include "cli/text_file.h"

static const char *const scope_names[SCOPE_COUNT] = {"DATA", "METADATA", "SYSTEM_METADATA"};

const char *changes_target_option(const struct subscriber_changes *c) {
    const struct {
        const char *option;
        const char *value;
    } targets[] = {
        {"--url", c->url.data},
        {"--target-bus", c->target_bus},
        {"--target-queue", c->target_queue},
        {"--target-destination", c->target_destination},
        {"--target", c->target_arn.data},
    };
    const char *given = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(targets); i++) {
        if (given && targets[i].value)
            usage_error("%s and %s exclude each other", given, targets[i].option);
        given = targets[i].value ? targets[i].option : given;
    }
    return given;
}

void changes_check(struct subscriber_changes *c) {
    changes_target_option(c);
    if (c->target_arn.data && !slice_starts_with(c->target_arn, SLICE("arn:")))
        usage_error("--target must be an ARN");
    if (c->transform.data && c->with_metadata)
        usage_error("--transform and --with-metadata exclude each other");
    if (c->url.data && !slice_starts_with(c->url, SLICE("http://")) &&
        !slice_starts_with(c->url, SLICE("https://")))
        usage_error("--url must start with http:// or https://");
    if (c->sign && c->secret_file)
        usage_error("--sign and --secret-file exclude each other");

    static const char *const levels[] = {"OFF", "ERROR", "INFO"};
    static const char *const payloads[] = {"ON_ERROR_ONLY", "FULL"};
    if (c->log_level.set)
        c->view.log.level = slice_from_string(levels[c->log_level.value]);
    if (c->log_payloads.set)
        c->view.log.include_payload = slice_from_string(payloads[c->log_payloads.value]);
}

int changes_resolve(struct session *s, struct subscriber_changes *c) {
    struct subscriber_settings *settings = &c->settings;
    settings->target_arn = slice_or(c->url, c->target_arn);
    if (c->cleared & CLEAR_SIGNING)
        settings->signing_secret = SLICE("");
    if (c->sign)
        settings->signing_secret = signing_secret_generate(&s->arena);
    static const char *const filter_options[SCOPE_COUNT] = {[SCOPE_DATA] = "filter",
                                                            [SCOPE_METADATA] = "metadata-filter",
                                                            [SCOPE_SYSTEM] = "system-filter"};
    for (size_t scope = 0; scope < SCOPE_COUNT; scope++)
        text_file_resolve_pattern(filter_options[scope], &s->arena, &c->patterns[scope]);
    int r = c->secret_file ? signing_secret_read(c->secret_file, &s->arena,
                                                 &settings->signing_secret, &s->error)
                           : 0;
    if (r == 0 && c->target_bus)
        r = resource_find_bus(s, c->target_bus, &settings->target_arn);
    if (r == 0 && c->target_queue)
        r = queues_find_arn(s, c->target_queue, &settings->target_arn);
    if (r == 0 && c->target_destination)
        r = reference_destination(s, c->target_destination, &settings->target_arn);
    if (r == 0 && c->dead_letter_queue)
        r = queues_find_arn(s, c->dead_letter_queue, &c->view.on_failure.arn);
    return r;
}

bool changes_have_settings(const struct subscriber_changes *c) {
    const struct subscriber_settings *settings = &c->settings;
    return settings->target_arn.data || settings->signing_secret.data ||
           settings->max_concurrency.set || settings->max_calls_per_second.set;
}

static struct filter_configuration merge_filters(const struct subscriber_changes *c,
                                                 const struct list *present, struct arena *arena) {
    struct filter *filters = ARENA_NEW(arena, struct filter, SCOPE_COUNT);
    size_t count = 0;
    bool touched = c->cleared & CLEAR_FILTERS;
    for (size_t scope = 0; scope < SCOPE_COUNT; scope++) {
        struct slice pattern = c->patterns[scope];
        touched |= pattern.data != NULL;
        for (size_t i = 0; i < present->count && !(c->cleared & (1U << scope)); i++) {
            const struct filter *old = (struct filter *)present->items + i;
            if (slice_is(old->scope, scope_names[scope]))
                pattern = slice_or(pattern, old->pattern);
        }
        if (pattern.data)
            filters[count++] =
                (struct filter){true, pattern, slice_from_string(scope_names[scope])};
    }
    return (struct filter_configuration){.set = touched, .filters = {count > 0, count, filters}};
}

/* A map of strings that is being changed. */
struct pairs_change {
    const char *noun;
    bool folds_case;
    bool is_cleared;
    const struct list *removed; /* struct slice */
    const struct list *given;   /* struct pair */
};

static bool remove_pair(struct list *list, struct slice key, bool folds_case) {
    struct pair *pairs = list->items;
    g_autofree char *name = g_strndup(key.data, key.size);
    size_t before = list->count;
    list->count = 0;
    for (size_t i = 0; i < before; i++) {
        if (!(folds_case ? slice_is_folded(pairs[i].key, name) : slice_equal(pairs[i].key, key)))
            pairs[list->count++] = pairs[i];
    }
    return list->count < before;
}

static int merge_pairs(struct session *s, const struct pairs_change *change, struct list *list) {
    struct pair *pairs = ARENA_NEW(&s->arena, struct pair, list->count + change->given->count);
    struct list merged = LIST(pairs, change->is_cleared ? 0 : list->count);
    for (size_t i = 0; i < merged.count; i++)
        pairs[i] = ((struct pair *)list->items)[i];
    for (size_t i = 0; i < change->removed->count; i++) {
        struct slice key = ((struct slice *)change->removed->items)[i];
        if (!remove_pair(&merged, key, change->folds_case))
            return error_set(&s->error, ENOENT, "the subscriber has no %s '%.*s'", change->noun,
                             SLICE_ARGS(key));
    }
    const struct pair *given = change->given->items;
    for (size_t i = 0; i < change->given->count; i++)
        remove_pair(&merged, given[i].key, change->folds_case);
    for (size_t i = 0; i < change->given->count; i++)
        pairs[merged.count++] = given[i];
    merged.set = merged.count > 0;
    *list = merged;
    return 0;
}

static int merge_http(struct session *s, const struct subscriber_changes *c,
                      struct http_parameters *http) {
    if (c->cleared & CLEAR_TIMEOUT)
        http->timeout_s = (struct slice){0};
    if (c->timeout_s.set)
        http->timeout_s = arena_printf(&s->arena, "%" PRId64, c->timeout_s.value);
    const struct pairs_change headers = {"header", true, c->cleared & CLEAR_HEADERS,
                                         &c->removed_headers, &c->view.invoke.http.headers};
    int r = merge_pairs(s, &headers, &http->headers);
    http->set =
        http->headers.set || http->timeout_s.data || http->query.set || http->path_values.set;
    return r;
}

static struct slice merge_group(const struct subscriber_changes *c, struct slice present) {
    return c->target_group.data || (c->cleared & CLEAR_TARGET_GROUP) ? c->target_group : present;
}

static void merge_queue(const struct subscriber_changes *c, struct queue_parameters *queue) {
    queue->group_id = merge_group(c, queue->group_id);
    queue->set = queue->group_id.data || queue->deduplication_id.data || queue->delay_s.data ||
                 queue->attributes.set || queue->system_attributes.set;
}

static int merge_bus(struct session *s, const struct subscriber_changes *c,
                     struct bus_parameters *bus) {
    const struct bus_parameters *given = &c->view.invoke.bus;
    bus->system.group_id = merge_group(c, bus->system.group_id);
    bus->system.set = bus->system.group_id.data || bus->system.deduplication_id.data;
    if (c->cleared & CLEAR_TARGET_DEDUPLICATION)
        bus->deduplication = (struct deduplication_configuration){0};
    if (c->deduplicate_content)
        bus->deduplication = (struct deduplication_configuration){true, SLICE("CONTENT_BASED")};
    const struct pairs_change metadata = {"target metadata", false,
                                          c->cleared & CLEAR_TARGET_METADATA, &c->removed_metadata,
                                          &given->metadata};
    int r = merge_pairs(s, &metadata, &bus->metadata);
    bus->set = bus->metadata.set || bus->system.set || bus->deduplication.set;
    return r;
}

/* Sets the text members that --parameter names, in the block of that kind of target. */
static void merge_parameters(const struct subscriber_changes *c, const struct field *block,
                             struct invoke_configuration *invoke) {
    if (!block)
        usage_error("this kind of target takes no --parameter");
    char *members = (char *)invoke + block->offset;
    for (size_t i = 0; i < c->parameters.count; i++) {
        const struct pair *given = (const struct pair *)c->parameters.items + i;
        const struct field *f = shape_find_field(block->shape, given->key);
        if (!f || f->shape->kind != SHAPE_STRING)
            usage_error("%.*s has no text member '%.*s'", SLICE_ARGS(block->name),
                        SLICE_ARGS(given->key));
        *(struct slice *)(members + f->offset) =
            given->value.size > 0 ? given->value : (struct slice){0};
    }
    *(bool *)members = shape_count_set(block->shape, members) > 0;
}

static void check_target_options(const struct subscriber_changes *c, enum target_kind kind,
                                 bool for_http, bool for_bus) {
    const char *noun = kind == TARGET_URL     ? "a URL"
                       : kind == TARGET_BUS   ? "a bus"
                       : kind == TARGET_QUEUE ? "a queue"
                                              : "of another kind";
    bool is_http = kind == TARGET_URL || kind == TARGET_API_DESTINATION || kind == TARGET_GATEWAY;
    if ((!is_http && for_http) || (kind != TARGET_URL && (c->sign || c->secret_file)))
        usage_error("headers, --timeout and signing are for a URL, but the target is %s", noun);
    if (kind != TARGET_BUS && for_bus)
        usage_error("target metadata and deduplication are for a bus, but the target is %s", noun);
    if (kind != TARGET_BUS && kind != TARGET_QUEUE && c->target_group.data)
        usage_error("--target-group is for a bus or queue, but the target is %s", noun);
}

static int merge_invoke(struct session *s, const struct subscriber_changes *c,
                        const struct invoke_configuration *present,
                        struct invoke_configuration *ret) {
    const struct invoke_configuration *given = &c->view.invoke;
    struct slice target = slice_or(c->settings.target_arn, present->target_arn);
    enum target_kind kind = target_kind_of(target);
    bool for_http = given->http.headers.set || c->removed_headers.set || c->timeout_s.set;
    bool for_bus = given->bus.metadata.set || c->removed_metadata.set || c->deduplicate_content;
    check_target_options(c, kind, for_http, for_bus);

    unsigned parameters = CLEAR_HEADERS | CLEAR_TIMEOUT | CLEAR_TARGET_GROUP |
                          CLEAR_TARGET_METADATA | CLEAR_TARGET_DEDUPLICATION;
    *ret = (struct invoke_configuration){
        .set = for_http || for_bus || c->target_group.data || given->role_arn.data ||
               c->parameters.set || (c->cleared & parameters),
        .role_arn = slice_or(given->role_arn, present->role_arn),
        .target_arn = target,
    };
    const struct field *block = target_block_of(kind);
    if (block)
        memcpy((char *)ret + block->offset, (const char *)present + block->offset,
               block->shape->size);
    if (c->parameters.set)
        merge_parameters(c, block, ret);
    if (kind == TARGET_QUEUE)
        merge_queue(c, &ret->queue);
    return kind == TARGET_BUS ? merge_bus(s, c, &ret->bus) : merge_http(s, c, &ret->http);
}

static struct transformer transformer_of(struct session *s, const struct subscriber_changes *c) {
    if (!c->transform.data)
        return (struct transformer){c->with_metadata || (c->cleared & CLEAR_TRANSFORMER),
                                    .type =
                                        c->with_metadata ? SLICE("WITH_METADATA") : SLICE("RAW")};
    struct slice text = slice_trim(c->transform);
    if (!is_expression(text))
        text = arena_printf(&s->arena, "{%% %.*s %%}", SLICE_ARGS(text));
    return (struct transformer){true, SLICE("JSONATA"), {true, text}};
}

static struct number either(struct number given, struct number present) {
    return given.set ? given : present;
}

/* `present` has limits even where none were given, and sending them would impose them. */
static struct retry_policy merge_retry(const struct subscriber_changes *c,
                                       struct retry_policy present) {
    const struct retry_policy *given = &c->view.retry;
    bool is_cleared = c->cleared & CLEAR_RETRY_LIMITS;
    if (is_cleared)
        present = (struct retry_policy){0};
    return (struct retry_policy){.set = is_cleared || given->attempts.set || given->age_s.set,
                                 .attempts = either(given->attempts, present.attempts),
                                 .age_s = either(given->age_s, present.age_s)};
}

int changes_merge(struct session *s, const struct subscriber_changes *c,
                  const struct subscriber_view *present, struct subscriber_view *ret) {
    const struct subscriber_view *v = &c->view;
    *ret = (struct subscriber_view){
        .description = v->description,
        .filters = merge_filters(c, &present->filters.filters, &s->arena),
        .batch = {v->batch.size.set || v->batch.window_s.set,
                  either(v->batch.size, present->batch.size),
                  either(v->batch.window_s, present->batch.window_s)},
        .retry = merge_retry(c, present->retry),
        .on_failure = {c->dead_letter_queue || (c->cleared & CLEAR_DEAD_LETTER_QUEUE),
                       v->on_failure.arn},
        .transformer = transformer_of(s, c),
        .log = {c->log_level.set || c->log_payloads.set, slice_or(v->log.level, present->log.level),
                slice_or(v->log.include_payload, present->log.include_payload)},
    };
    return merge_invoke(s, c, &present->invoke, &ret->invoke);
}

static void add_secret(struct report *report, const struct subscriber_changes *c) {
    struct subscriber_settings secret = {.signing_secret = c->settings.signing_secret};
    report_add(report, &shape_subscriber_settings_update, &secret);
}

void changes_show_secret(const struct session *s, const struct subscriber_changes *c) {
    if (!c->sign)
        return;
    if (!s->json) {
        report_print_line("Signing secret, shown only now: %s", c->settings.signing_secret.data);
        return;
    }
    AUTO_REPORT report = {0};
    add_secret(&report, c);
    report_print(&report, true);
}

int changes_show(struct session *s, const struct subscriber_changes *c, const char *message) {
    if (!s->json) {
        report_print_line("%s", message);
        changes_show_secret(s, c);
        return 0;
    }
    AUTO_REPORT report = {0};
    int r = subscriber_describe(s, c->settings.arn, &report);
    if (r < 0) {
        complain("%s, but describing it failed", message);
        changes_show_secret(s, c);
        return r;
    }
    if (c->sign)
        add_secret(&report, c);
    report_print(&report, true);
    return 0;
}
