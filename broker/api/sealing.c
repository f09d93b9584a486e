#include "broker/api/sealing.h"

#include "broker/api/handlers.h"
#include "broker/model/keys.h"
#include "broker/state/audit_log.h"
#include "broker/state/data_keys.h"

#define REWRAPS_PER_CALL 100

static struct keyring *keyring_of(const struct call *call) {
    return call->on->api->folder->keyring;
}

/* The audit log, which is the last, has no data keys. */
static GPtrArray *list_keyed_logs(const struct call *call) {
    GPtrArray *logs = catalog_list_logs(call->on->api->catalog);
    if (logs->len > 0 && is_audit_log(logs->pdata[logs->len - 1]))
        g_ptr_array_remove_index(logs, logs->len - 1);
    return logs;
}

static struct slice key_name_of(struct slice identifier) {
    bool is_arn = slice_starts_with(identifier, SLICE("arn:"));
    for (int part = 0; is_arn && part < 5; part++)
        slice_split(&identifier, ':');
    if (is_arn && !identifier.size)
        return SLICE("");
    if (identifier.size == 0 || slice_is(identifier, "alias/aws/events") ||
        slice_is(identifier, "alias/aws/sqs"))
        return SLICE(CLUSTER_KEY_NAME);
    if (slice_starts_with(identifier, SLICE("alias/")) ||
        slice_starts_with(identifier, SLICE("key/")))
        slice_split(&identifier, '/');
    return identifier;
}

int call_choose_key(struct call *call, struct slice identifier, struct slice arn,
                    const struct resource *old, struct sealing *ret) {
    struct slice name = key_name_of(identifier);
    if (old && slice_equal(name, old->record.sealing.key_name))
        return 0;
    bool is_queue = wire_is_for_queues(call->wire);
    if (keyring_newest(keyring_of(call), name, &(struct seal_key){0}))
        return data_keys_renew(keyring_of(call), arn, old, name, &call->arena, ret, call->error);
    error_format(call->error, is_queue ? FAULT_ATTRIBUTE_VALUE : FAULT_INVALID_INPUT,
                 "%s '%.*s' names no key in the broker's keyring",
                 is_queue ? "KmsMasterKeyId" : "KmsKeyIdentifier", SLICE_ARGS(identifier));
    return -call->error->code;
}

struct slice call_key_arn(struct call *call, const struct resource_record *record) {
    if (slice_is(record->sealing.key_name, CLUSTER_KEY_NAME))
        return (struct slice){0};
    return arena_printf(&call->arena, "arn:aws:kms:%.*s:%.*s:key/%.*s", SLICE_ARGS(record->region),
                        SLICE_ARGS(record->account), SLICE_ARGS(record->sealing.key_name));
}

static int renew(struct call *call, const struct resource *r, struct change_command *ret) {
    *ret = (struct change_command){.arn = r->record.arn};
    return data_keys_renew(keyring_of(call), r->record.arn, r, r->record.sealing.key_name,
                           &call->arena, &ret->sealing, call->error);
}

static int rotate_data_key(struct call *call) {
    const struct arn_request *in = call->input;
    struct change_command change;
    int r = call_find(call, in->arn);
    if (r == 0 && !resource_owns_log(call->resource))
        return call_refuse(call, "ResourceArn must be that of an event bus or a queue");
    if (r == 0)
        r = renew(call, call->resource, &change);
    if (r == 0 && change.sealing.key_id == call->resource->record.sealing.key_id)
        return error_set(call->error, FAULT_LIMIT_EXCEEDED,
                         "There can be at most %d data keys within the retention period",
                         DATA_KEYS_MAX);
    return r ?: call_commit(call, COMMAND_CHANGE, &change, call_reply_empty);
}

struct rewrapping {
    struct rewrap_reply reply;
    uint64_t numbers[REWRAPS_PER_CALL];
    size_t count;
    size_t next;
};

static void rewrap_next(struct call *call) {
    struct rewrapping *w = call->notes;
    g_clear_pointer(&call->proposal.outcome.resource, resource_unref);
    while (w->next < w->count) {
        call->resource =
            call_keep(call, catalog_find_number(call->on->api->catalog, w->numbers[w->next++]));
        struct change_command change;
        if (call->resource && renew(call, call->resource, &change) == 0) {
            w->reply.count.value++;
            call_commit(call, COMMAND_CHANGE, &change, rewrap_next);
            return;
        }
        w->reply.locked.value += call->resource != NULL;
    }
    call_reply(call, &w->reply);
}

static int rewrap_data_keys(struct call *call) {
    struct rewrapping *w = call->notes = ARENA_NEW(&call->arena, struct rewrapping, 1);
    w->reply = (struct rewrap_reply){true, NUMBER(0), NUMBER(0), NUMBER(0)};
    g_autoptr(GPtrArray) logs = list_keyed_logs(call);
    for (guint i = 0; i < logs->len; i++) {
        const struct resource *r = logs->pdata[i];
        const struct sealing *sealing = &r->record.sealing;
        struct seal_key newest;
        if (r->log->is_locked || !keyring_newest(keyring_of(call), sealing->key_name, &newest))
            w->reply.locked.value++;
        else if (newest.id != sealed_key_id(sealing->wrapped) && w->count < REWRAPS_PER_CALL)
            w->numbers[w->count++] = r->record.number;
        else
            w->reply.remaining.value += newest.id != sealed_key_id(sealing->wrapped);
    }
    rewrap_next(call);
    return 0;
}

/* Adds the version if it is not there yet. */
static struct master_key_view *note_version(struct call *call, GArray *views, struct slice name,
                                            uint32_t id, struct slice state) {
    char version[2 * sizeof id + 1];
    g_snprintf(version, sizeof version, "%08x", id);
    for (guint i = 0; i < views->len; i++) {
        struct master_key_view *view = &g_array_index(views, struct master_key_view, i);
        if (slice_equal(view->name, name) && slice_is(view->version, version))
            return view;
    }
    struct master_key_view view = {true, arena_copy(&call->arena, name),
                                   arena_copy(&call->arena, slice_from_string(version)), state,
                                   NUMBER(0)};
    g_array_append_val(views, view);
    return &g_array_index(views, struct master_key_view, views->len - 1);
}

static int describe_keyring(struct call *call) {
    g_autoptr(GArray) views = g_array_new(false, false, sizeof(struct master_key_view));
    g_autoptr(GArray) versions = keyring_list(keyring_of(call));
    const struct master_key *all = (const void *)versions->data;
    for (guint i = 0; i < versions->len; i++) {
        bool is_newest = i + 1 == versions->len || !g_str_equal(all[i].name, all[i + 1].name);
        struct slice state = is_newest ? SLICE("NEWEST") : SLICE("OLDER");
        note_version(call, views, slice_from_string(all[i].name), all[i].key.id, state)->state =
            state;
    }
    g_autoptr(GPtrArray) logs = list_keyed_logs(call);
    for (guint i = 0; i < logs->len; i++) {
        const struct sealing *sealing = &((const struct resource *)logs->pdata[i])->record.sealing;
        note_version(call, views, sealing->key_name, sealed_key_id(sealing->wrapped),
                     SLICE("MISSING"))
            ->resource_count.value++;
    }
    /* Sealing it anew can fail, and without that version the node would not start again. */
    struct master_key_view *own =
        note_version(call, views, SLICE(CLUSTER_KEY_NAME),
                     keyring_identity_version(keyring_of(call)), SLICE("MISSING"));
    own->resource_count.value += !slice_is(own->state, "NEWEST");
    call_reply(call, &(struct page){.items = LIST(views->data, views->len)});
    return 0;
}

const struct handler sealing_handlers[] = {
    {&operation_rotate_data_key, rotate_data_key, RUNS_CAUGHT_UP, FOR_OWNER},
    {&operation_rewrap_data_keys, rewrap_data_keys, RUNS_CAUGHT_UP, FOR_ROOT},
    {&operation_describe_keyring, describe_keyring, RUNS_CAUGHT_UP, FOR_ROOT, DESCRIBES},
    {0},
};
