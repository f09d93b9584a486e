#include "broker/state/resource.h"

#include "base/budget.h"
#include "base/clock.h"
#include "broker/access/stock.h"
#include "broker/json_schema/json_schema.h"
#include "broker/state/contract.h"
#include "broker/state/footprint.h"

#define QUEUE_DEDUPLICATION_MS (5 * MINUTE_MS)

/* clang-format off */
static const struct shape bus_shape = STRUCTURE_OF(struct bus_record,
    OPTIONAL(description, "description", shape_string),
    REQUIRED(retention_days, "retention_days", shape_counter),
    REQUIRED(deduplication_window_s, "deduplication_window_s", shape_counter),
    REQUIRED(retention_floor_ms, "retention_floor_ms", shape_counter),
    REQUIRED(deduplication_floor_ms, "deduplication_floor_ms", shape_counter),
    OPTIONAL(policy, "policy", shape_string),
    OPTIONAL(policy_revision, "policy_revision", shape_string),
    OPTIONAL(shares, "shares", shape_shares),
    OPTIONAL(shares_revision, "shares_revision", shape_string),
    OPTIONAL(classic, "classic", shape_classic_bus_record),
    OPTIONAL(contract, "contract", shape_contract_record),
    OPTIONAL(archive, "archive", shape_archive_record));

static const struct shape offsets_shape = LIST_OF(shape_counter);
const struct shape shape_sealing = STRUCTURE_OF(struct sealing,
    REQUIRED(key_name, "key_name", shape_string),
    REQUIRED(wrapped, "wrapped", shape_blob),
    REQUIRED(revision, "revision", shape_counter),
    REQUIRED(key_id, "key_id", shape_counter),
    OPTIONAL(ends, "ends", offsets_shape));

static const struct shape account_shape = STRUCTURE_OF(struct account_record,
    REQUIRED(id, "id", shape_string),
    REQUIRED(organization_id, "organization_id", shape_string),
    REQUIRED(is_disabled, "disabled", shape_counter),
    REQUIRED(quotas, "quotas", shape_quotas));

static const struct shape key_shape = STRUCTURE_OF(struct key_record,
    REQUIRED(account_number, "account_number", shape_counter),
    REQUIRED(secret, "secret", shape_string),
    OPTIONAL(user, "user", shape_string),
    REQUIRED(principal_arn, "principal_arn", shape_string),
    OPTIONAL(policy, "policy", shape_string),
    OPTIONAL(preset, "preset", shape_string),
    REQUIRED(is_disabled, "disabled", shape_counter),
    REQUIRED(expires_ms, "expires_ms", shape_counter));

static const struct shape version_shape = STRUCTURE_OF(struct filter_version,
    REQUIRED(first_offset, "first_offset", shape_counter),
    REQUIRED(end_offset, "end_offset", shape_counter),
    OPTIONAL(filters, "filters", shape_filter_configuration),
    OPTIONAL(transformer, "transformer", shape_transformer),
    OPTIONAL(invoke, "invoke", shape_invoke_configuration));
static const struct shape versions_shape = LIST_OF(version_shape);

static const struct shape jump_shape = STRUCTURE_OF(struct jump,
    REQUIRED(time_ms, "time_ms", shape_counter),
    REQUIRED(from_offset, "from_offset", shape_counter),
    REQUIRED(to_offset, "to_offset", shape_counter),
    REQUIRED(start_offset, "start_offset", shape_counter),
    OPTIONAL(cursor, "cursor", shape_blob),
    REQUIRED(end_offset, "end_offset", shape_counter));
static const struct shape jumps_shape = LIST_OF(jump_shape);

static const struct shape subscriber_shape = STRUCTURE_OF(struct subscriber_record,
    REQUIRED(bus, "bus", shape_counter),
    REQUIRED(epoch, "epoch", shape_counter),
    REQUIRED(start_offset, "start_offset", shape_counter),
    REQUIRED(first_offset, "first_offset", shape_counter),
    REQUIRED(live_offset, "live_offset", shape_counter),
    REQUIRED(target_offset, "target_offset", shape_counter),
    REQUIRED(hidden_outcome_offset, "hidden_outcome_offset", shape_counter),
    REQUIRED(definition, "definition", shape_subscriber_definition),
    REQUIRED(version_offset, "version_offset", shape_counter),
    OPTIONAL(past_versions, "past_versions", versions_shape),
    OPTIONAL(jumps, "jumps", jumps_shape),
    REQUIRED(is_remote, "remote", shape_counter),
    REQUIRED(max_concurrency, "max_concurrency", shape_counter),
    REQUIRED(max_calls_per_second, "max_calls_per_second", shape_counter),
    OPTIONAL(signing_secret, "signing_secret", shape_string),
    REQUIRED(revoked_ms, "revoked_ms", shape_counter),
    OPTIONAL(lost_ms, "lost_ms", shape_integer),
    OPTIONAL(part, "part", shape_part_record));

const struct shape shape_move_task = STRUCTURE_OF(struct move_task,
    REQUIRED(number, "number", shape_counter),
    REQUIRED(status, "status", shape_counter),
    OPTIONAL(destination_arn, "destination_arn", shape_string),
    OPTIONAL(per_second, "per_second", shape_integer),
    REQUIRED(total_count, "total_count", shape_counter),
    REQUIRED(moved_count, "moved_count", shape_counter),
    REQUIRED(started_ms, "started_ms", shape_counter),
    OPTIONAL(failure_reason, "failure_reason", shape_string));
static const struct shape tasks_shape = LIST_OF(shape_move_task);

static const struct shape queue_shape = STRUCTURE_OF(struct queue_record,
    REQUIRED(revision, "revision", shape_counter),
    REQUIRED(settings, "settings", shape_queue_settings),
    OPTIONAL(tasks, "tasks", tasks_shape));

const struct shape shape_resource_record = STRUCTURE_OF(struct resource_record,
    REQUIRED(number, "number", shape_counter),
    REQUIRED(arn, "arn", shape_string),
    REQUIRED(account, "account", shape_string),
    REQUIRED(region, "region", shape_string),
    REQUIRED(name, "name", shape_string),
    REQUIRED(created_ms, "created_ms", shape_counter),
    REQUIRED(modified_ms, "modified_ms", shape_counter),
    OPTIONAL(tags, "tags", shape_string_map),
    OPTIONAL(client_token, "client_token", shape_string),
    OPTIONAL(request_hash, "request_hash", shape_blob),
    REQUIRED(access_revision, "access_revision", shape_counter),
    OPTIONAL(sealing, "sealing", shape_sealing),
    OPTIONAL(bus, "bus", bus_shape),
    OPTIONAL(queue, "queue", queue_shape),
    OPTIONAL(subscriber, "subscriber", subscriber_shape),
    OPTIONAL(tenant, "tenant", account_shape),
    OPTIONAL(key, "key", key_shape),
    OPTIONAL(binding, "binding", shape_binding_record),
    OPTIONAL(connection, "connection", shape_connection_record),
    OPTIONAL(destination, "destination", shape_destination_record),
    OPTIONAL(pipe, "pipe", shape_pipe_record),
    OPTIONAL(source, "source", shape_source_record),
    OPTIONAL(partner, "partner", shape_partner_source_record),
    OPTIONAL(schema, "schema", shape_schema_record),
    OPTIONAL(rule, "rule", shape_rule_record),
    OPTIONAL(replay, "replay", shape_replay_record));
/* clang-format on */

static int compile_policies(struct resource *r) {
    const struct resource_record *record = &r->record;
    AUTO_BUFFER shares = {0};
    if (record->bus.shares.count > 0)
        shares_add_policy(&shares, record->arn, &record->bus.shares);
    const struct slice texts[RESOURCE_POLICIES_MAX] = {
        record->key.preset.data ? preset_policy(record->key.preset)
        : record->key.set       ? record->key.policy
        : record->bus.set       ? record->bus.policy
                                : record->queue.settings.policy,
        buffer_slice(&shares)};
    struct error error;
    int result = 0;
    for (size_t i = 0; result == 0 && i < RESOURCE_POLICIES_MAX; i++) {
        if (texts[i].size > 0)
            result = policy_compile(texts[i], record->key.set ? POLICY_IDENTITY : POLICY_RESOURCE,
                                    &r->arena, &r->policies[i], &error);
    }
    return result;
}

struct resource *resource_unpack(struct slice packed) {
    g_autoptr(Resource) r = g_atomic_rc_box_new0(struct resource);
    if (shape_from_msgpack(&shape_resource_record, arena_copy(&r->arena, packed), &r->arena,
                           &r->record) < 0 ||
        compile_policies(r) < 0)
        return NULL;
    r->record.set = true;
    r->kind = resource_kind_of(&r->record);
    r->packed_bytes = packed.size;
    budget_hold(BUDGET_CATALOG, &r->footprint_bytes, resource_footprint(r));
    if (r->kind == RESOURCE_ACCOUNT)
        r->meter = ARENA_NEW(&r->arena, struct meter, 1);
    if (r->kind == RESOURCE_CONNECTION)
        r->tokens = token_cache_new();
    if (r->kind == RESOURCE_DESTINATION)
        r->turnstile = turnstile_new(destination_rate(&r->record.destination));
    return g_steal_pointer(&r);
}

struct resource *resource_from_record(const struct resource_record *record) {
    AUTO_BUFFER packed = {0};
    shape_to_msgpack(&shape_resource_record, record, &packed);
    struct resource *r = resource_unpack(buffer_slice(&packed));
    ASSERT(r);
    return r;
}

struct resource *resource_ref(struct resource *r) {
    return g_atomic_rc_box_acquire(r);
}

static void destroy(void *pointer) {
    struct resource *r = pointer;
    budget_give_back(BUDGET_CATALOG, r->footprint_bytes);
    g_clear_pointer(&r->log, bus_log_unref);
    g_clear_pointer(&r->contract, contract_unref);
    json_schema_free(r->schema);
    g_clear_pointer(&r->tokens, token_cache_free);
    g_clear_pointer(&r->turnstile, turnstile_free);
    arena_free(&r->arena);
}

void resource_unref(struct resource *r) {
    g_atomic_rc_box_release_full(r, destroy);
}

struct list tags_merge(const struct list *old, const struct list *added, const struct list *removed,
                       struct arena *arena) {
    g_autoptr(GTree) merged = g_tree_new(compare_slices);
    const struct list *sources[] = {old, added};
    for (size_t n = 0; n < G_N_ELEMENTS(sources); n++) {
        struct pair *pairs = sources[n]->items;
        for (size_t i = 0; i < sources[n]->count; i++)
            g_tree_insert(merged, &pairs[i].key, &pairs[i]);
    }
    for (size_t i = 0; i < removed->count; i++)
        g_tree_remove(merged, (const struct slice *)removed->items + i);

    struct pair *pairs = ARENA_NEW(arena, struct pair, g_tree_nnodes(merged));
    size_t count = 0;
    for (GTreeNode *node = g_tree_node_first(merged); node; node = g_tree_node_next(node))
        pairs[count++] = *(const struct pair *)g_tree_node_value(node);
    return LIST(pairs, count);
}

int resource_not_found(struct slice arn, struct error *error) {
    if (g_strstr_len(arn.data, (gssize)arn.size, ":subscriber/"))
        return error_set(error, FAULT_NOT_FOUND, "Subscriber not found: %.*s", SLICE_ARGS(arn));
    if (g_strstr_len(arn.data, (gssize)arn.size, ":event-sourcev2/"))
        return error_set(error, FAULT_NOT_FOUND, "EventSource not found: %.*s", SLICE_ARGS(arn));
    return error_set(error, FAULT_NOT_FOUND, "Resource does not exist");
}

int client_token_mismatch(struct error *error) {
    return error_set(error, FAULT_TOKEN_MISMATCH,
                     "The ClientToken was already used with other parameters");
}

int resource_is_revoked(const struct resource *r, struct error *error) {
    return error_set(error, FAULT_INVALID_STATE,
                     "The owner of its event bus has revoked %.*s. It can only be described and "
                     "deleted.",
                     SLICE_ARGS(r->record.arn));
}

int64_t bus_retention_start_ms(const struct resource_record *bus, int64_t now_ms) {
    return MAX(bus->bus.retention_days ? now_ms - bus->bus.retention_days * DAY_MS : 0,
               MAX(bus->bus.retention_floor_ms, bus->created_ms));
}

int64_t deduplication_window_ms(const struct resource_record *record) {
    return record->queue.set ? QUEUE_DEDUPLICATION_MS
                             : record->bus.deduplication_window_s * SECOND_MS;
}

int64_t deduplication_cutoff_ms(const struct resource_record *record, int64_t now_ms) {
    return MAX(now_ms - deduplication_window_ms(record), record->bus.deduplication_floor_ms);
}

struct filter_version subscriber_version(const struct subscriber_record *record, size_t index) {
    const struct subscriber_view *v = &record->definition;
    if (index < record->past_versions.count) {
        struct filter_version past = ((struct filter_version *)record->past_versions.items)[index];
        if (!past.invoke.set)
            past.invoke = v->invoke;
        return past;
    }
    return (struct filter_version){true,       record->version_offset, OFFSET_NONE,
                                   v->filters, v->transformer,         v->invoke};
}

size_t subscriber_history_bytes(const struct subscriber_record *record) {
    AUTO_BUFFER packed = {0};
    shape_to_msgpack(&versions_shape, &record->past_versions, &packed);
    return packed.size;
}

size_t subscriber_version_index(const struct subscriber_record *record, uint64_t offset) {
    const struct filter_version *past = record->past_versions.items;
    size_t index = record->past_versions.count;
    while (index > 0 && offset < past[index - 1].end_offset)
        index--;
    return index;
}
