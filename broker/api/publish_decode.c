#include "broker/api/publish_decode.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/limits.h"
#include "broker/api/classic.h"
#include "broker/formats/schema_cache.h"
#include "broker/targets/outbound.h"

/* For each entry's ids, schema id and lengths. */
_Static_assert(DECODED_REQUEST_BYTES_MAX + 2 * KiB * PUBLISH_ENTRIES_MAX <= COMMAND_BYTES_MAX,
               "the largest decoded request must fit in a command");

/* For one request. It holds its loop for under a tenth of a second. */
#define WORK_MAX (8 * MiB)

struct slot {
    struct decoded_entry result;
    struct frame frame;
    bool is_pending;
};

struct decoding {
    struct call *call;
    struct slot *slots;
    size_t count;
    size_t bytes; /* Of the entries' data and metadata, as they will be stored. */
    size_t work;
    bool is_caught_up;
    int64_t began_ms;
    const char *awaited_id;
    struct schema_wait wait;
};

bool content_type_has_schema(struct slice content_type) {
    return slice_is(content_type, CONTENT_TYPE_AVRO) ||
           slice_is(content_type, CONTENT_TYPE_PROTOBUF);
}

static const struct raw_entry *entry_at(const struct decoding *s, size_t index) {
    const struct publish_request *in = s->call->input;
    return (const struct raw_entry *)in->entries.items + index;
}

static void fail_slot(struct decoding *s, struct slot *slot, const char *cause) {
    slot->is_pending = false;
    slot->result.failure = arena_copy(&s->call->arena, slice_from_string(cause));
}

static void fail_pending(struct decoding *s, const char *cause) {
    for (size_t i = 0; i < s->count; i++) {
        if (s->slots[i].is_pending)
            fail_slot(s, &s->slots[i], cause);
    }
}

static struct decoding *begin(struct call *call, enum registry_type type, size_t plain_bytes) {
    const struct publish_request *in = call->input;
    struct decoding *s = ARENA_NEW(&call->arena, struct decoding, 1);
    *s = (struct decoding){.call = call,
                           .slots = ARENA_NEW(&call->arena, struct slot, in->entries.count),
                           .count = in->entries.count,
                           .bytes = plain_bytes,
                           .began_ms = clock_steady_ms()};
    for (size_t i = 0; i < s->count; i++) {
        const struct raw_entry *entry = entry_at(s, i);
        struct slot *slot = &s->slots[i];
        struct error error;
        slot->is_pending = content_type_has_schema(entry->system.content_type);
        if (slot->is_pending && frame_read(type, entry->data, &slot->frame, &error) < 0)
            fail_slot(s, slot, error.text);
    }
    return s;
}

static void decode(struct decoding *s, size_t index, const struct schema *schema) {
    const struct raw_entry *entry = entry_at(s, index);
    struct slot *slot = &s->slots[index];
    struct error error;
    bool is_protobuf = slice_is(entry->system.content_type, CONTENT_TYPE_PROTOBUF);
    if (is_protobuf != (schema->format == FORMAT_PROTOBUF)) {
        error_format(&error, EBADMSG, "Schema %s is for %s, and ContentType is %.*s",
                     slot->frame.schema_id, schema_format_name(schema->format),
                     SLICE_ARGS(entry->system.content_type));
        fail_slot(s, slot, error.text);
        return;
    }
    struct decoder d = {.out = &s->call->on->scratch,
                        .bytes_max = PUBLISH_BYTES_MAX - raw_entry_bytes(entry) + entry->data.size,
                        .work_max = WORK_MAX - s->work,
                        .error = &error};
    d.out->size = 0;
    int r = schema_decode(schema, &slot->frame, &d);
    s->work += d.work + d.out->size;
    slot->is_pending = false;
    struct arena *arena = &s->call->arena;
    if (r < 0) {
        slot->result.failure = arena_printf(arena, "Data does not fit schema %s: %s",
                                            slot->frame.schema_id, error.text);
    } else {
        s->bytes += d.out->size - entry->data.size;
        slot->result.json = arena_copy(arena, buffer_slice(d.out));
        slot->result.schema =
            (struct event_schema){slice_from_string(slot->frame.schema_id), is_protobuf,
                                  slot->frame.registry == REGISTRY_GLUE};
    }
    d.out->size = 0;
}

static int check_totals(const struct decoding *s) {
    if (s->bytes > DECODED_REQUEST_BYTES_MAX)
        return call_refuse(s->call,
                           "Decoded to JSON, the entries exceed the maximum size of %zu bytes. "
                           "Send fewer in each request",
                           DECODED_REQUEST_BYTES_MAX);
    if (s->work > WORK_MAX)
        return call_refuse(s->call,
                           "The entries take too much work to decode. Send fewer or smaller ones");
    return 0;
}

/* Settles every entry with that schema at once, so that a waiting request holds no schema. It takes
 * the reference. */
static int settle(struct decoding *s, const char *schema_id, struct schema_answer *answer) {
    int r = 0;
    if (answer->error_code == FAULT_REGISTRY_UNAVAILABLE)
        r = error_set(s->call->error, FAULT_REGISTRY_UNAVAILABLE, "%s", answer->error_text);
    for (size_t i = 0; r == 0 && i < s->count; i++) {
        struct slot *slot = &s->slots[i];
        if (!slot->is_pending || !g_str_equal(slot->frame.schema_id, schema_id))
            continue;
        if (answer->schema)
            decode(s, i, answer->schema);
        else
            fail_slot(s, slot, answer->error_text);
        r = check_totals(s);
    }
    schema_answer_unref(answer);
    return r;
}

static int refuse_for_now(struct call *call, int code, const char *cause) {
    return error_set(call->error, code, "%s. " NOTHING_STORED "; try again.", cause);
}

/* A client that has given up will send the events again. */
static void on_answer(struct task *task) {
    struct decoding *s = CONTAINER_OF(task, struct decoding, wait.task);
    struct call *call = s->call;
    int r = settle(s, s->awaited_id, g_steal_pointer(&s->wait.answer));
    if (r == 0 && call->connection && *http_client_is_gone(call->connection))
        r = refuse_for_now(call, FAULT_REGISTRY_UNAVAILABLE,
                           "The connection was closed before the schema registry answered");
    if (r < 0)
        call_fail(call);
    else
        call_run(call);
}

/* No wait starts during a drain, which therefore lasts no longer than one fetch. */
static int await(struct decoding *s, const struct registry *registry, const char *schema_id) {
    struct call *call = s->call;
    if (call->on->api->is_draining)
        return refuse_for_now(call, FAULT_UNAVAILABLE, "This node is stopping");
    if (clock_steady_ms() - s->began_ms > REGISTRY_TIMEOUT_MS)
        return refuse_for_now(call, FAULT_REGISTRY_UNAVAILABLE,
                              "The schema registry did not give all the schemas in time");
    s->awaited_id = schema_id;
    s->wait = (struct schema_wait){.context = call->on->targets, .task.run = on_answer};
    return schema_cache_await(call->on->api->schemas, registry, schema_id, &s->wait, call->error)
               ?: 1;
}

static int reach_glue(struct decoding *s, struct registry *registry) {
    struct call *call = s->call;
    if (registry->connection_arn.data)
        return call_refuse(call, "ConfluentPublicRegistryConfiguration is not for a Glue registry");
    g_autoptr(Endpoint) e = endpoints_find(call->on->api->endpoints, registry->uri, call->account);
    if (!e)
        return call_refuse(call, "RegistryUri is not mapped to an endpoint for this account. The "
                                 "operator maps it in the file that --targets names");
    registry->credential = arena_printf(&call->arena, "%.*s %.*s%.*s", SLICE_ARGS(e->access_key_id),
                                        SLICE_ARGS(e->authority), SLICE_ARGS(e->path));
    return 0;
}

static int reach_confluent(struct decoding *s, struct registry *registry) {
    struct call *call = s->call;
    struct api *api = call->on->api;
    struct slice arn = registry->connection_arn;
    if (!arn.data) {
        fail_pending(s, "A Confluent registry needs a ConnectionArn, in "
                        "ConfluentPublicRegistryConfiguration");
        return 0;
    }
    int r = call_authorize_credentials(call, arn);
    if (r < 0 && r != -FAULT_NOT_FOUND)
        return r;
    call->error->code = 0;
    g_autoptr(Resource) c =
        r < 0 ? NULL : catalog_find_owned(api->catalog, RESOURCE_CONNECTION, call->account, arn);
    if (c && connection_is_authorized(&c->record.connection)) {
        registry->credential = arena_printf(&call->arena, "%" PRIu64 " %" PRIu64, c->record.number,
                                            c->record.access_revision);
        return 0;
    }
    /* Another node may just have made it. */
    if (!s->is_caught_up && !committer_is_alone(api->committer)) {
        s->is_caught_up = true;
        committer_catch_up(api->committer, call_prepare(call, call_run));
        return 1;
    }
    fail_pending(s, c ? "The connection in ConnectionArn is not authorized"
                      : "The connection in ConnectionArn does not exist in this account");
    return 0;
}

int decoding_advance(struct call *call, size_t plain_bytes, struct decoding **state) {
    const struct registry_configuration *given = &((struct publish_request *)call->input)->registry;
    bool is_glue = slice_starts_with(given->uri, SLICE("arn:"));
    struct registry registry = {.type = is_glue ? REGISTRY_GLUE : REGISTRY_CONFLUENT,
                                .account = call->account,
                                .uri = given->uri,
                                .connection_arn = given->confluent.connection_arn};
    int r = call_reserve(call, DECODED_REQUEST_BYTES_MAX);
    if (r < 0)
        return r;
    struct decoding *s = *state = *state ?: begin(call, registry.type, plain_bytes);
    r = check_totals(s) ?: (is_glue ? reach_glue : reach_confluent)(s, &registry);
    for (size_t i = 0; r == 0 && i < s->count; i++) {
        if (!s->slots[i].is_pending)
            continue;
        const char *id = s->slots[i].frame.schema_id;
        struct schema_answer *answer = schema_cache_find(call->on->api->schemas, &registry, id);
        r = answer ? settle(s, id, answer) : await(s, &registry, id);
    }
    return r;
}

const struct decoded_entry *decoding_result(const struct decoding *state, size_t index) {
    return &state->slots[index].result;
}
