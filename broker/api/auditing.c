#include "broker/api/auditing.h"

#include <yyjson.h>

#include "broker/commit/audit_tray.h"

#define HIDDEN "HIDDEN_DUE_TO_SECURITY_REASONS"
#define CHANGE_PARAMETERS_BYTES_MAX (32 * KiB)
#define PARAMETERS_BYTES_MAX KiB
#define TEXT_BYTES_MAX 512
#define USER_AGENT_BYTES_MAX 128
#define KEY_ID_CHARS 20

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

static const enum audit_class classes[] = {
    [CHANGES] = AUDIT_CHANGE,
    [REVEALS] = AUDIT_LOOK_UP,
    [DESCRIBES] = AUDIT_DESCRIPTION,
    [CARRIES_EVENTS] = AUDIT_TRAFFIC,
};

static bool ends_with_any(const char *name, const char *const *words) {
    while (*words && !g_str_has_suffix(name, *words))
        words++;
    return *words != NULL;
}

/* Text is hidden unless its member is known to hold a name or a policy. A URL can hold a secret. */
static bool may_show(const struct shape *shape, const char *name, struct slice text) {
    if (shape->choices || g_str_equal(name, "QueueUrl"))
        return true;
    return !g_strstr_len(text.data, (gssize)text.size, "://") &&
           ends_with_any(name,
                         WORDS("Name", "Arn", "ARN", "Id", "Ids", "Rule", "Policy",
                               "PolicyDocument", "Principal", "Action", "Actions", "Account",
                               "ScheduleExpression", "SequenceNumber", "TagKeys", "Attributes"));
}

static yyjson_mut_val *redact(const struct shape *shape, const char *name, const void *value,
                              yyjson_mut_doc *doc) {
    if (shape->sensitive || shape->kind == SHAPE_BLOB ||
        (shape->kind == SHAPE_STRING && !may_show(shape, name, *(const struct slice *)value)))
        return yyjson_mut_str(doc, HIDDEN);
    if (shape->kind < SHAPE_LIST)
        return shape_to_json(shape, value, doc);

    yyjson_mut_val *whole = shape->kind == SHAPE_LIST ? yyjson_mut_arr(doc) : yyjson_mut_obj(doc);
    for (const struct field *f = shape->fields; f && f->shape; f++) {
        const void *member = (const char *)value + f->offset;
        if (!shape_is_set(f->shape, member))
            continue;
        g_autofree char *key = g_strdup(f->name.data);
        key[0] = g_ascii_tolower(key[0]);
        yyjson_mut_obj_add(whole, yyjson_mut_strcpy(doc, key),
                           redact(f->shape, f->name.data, member, doc));
    }
    for (size_t i = 0; shape->element && i < ((const struct list *)value)->count; i++) {
        struct item item = shape_item(shape, value, i);
        yyjson_mut_val *shown = redact(shape->element, name, item.value, doc);
        if (item.key)
            yyjson_mut_obj_add(whole, yyjson_mut_strn(doc, item.key->data, item.key->size), shown);
        else
            yyjson_mut_arr_append(whole, shown);
    }
    return whole;
}

static struct slice parameters_of(struct call *call, size_t bytes_max) {
    yyjson_mut_doc *doc = yyjson_mut_doc_new(NULL);
    yyjson_mut_doc_set_root(doc, redact(call->operation->input, "", call->input, doc));
    size_t size = 0;
    g_autofree char *text = yyjson_mut_write(doc, 0, &size);
    yyjson_mut_doc_free(doc);
    return text && size <= bytes_max ? arena_copy(&call->arena, slice_make(text, size))
                                     : SLICE("{\"omitted\":true}");
}

static struct slice clip(struct call *call, struct slice text, size_t bytes_max) {
    if (!text.data)
        return text;
    char *copy =
        (char *)arena_printf(&call->arena, "%.*s", (int)MIN(text.size, bytes_max), text.data).data;
    text_mend_utf8(copy);
    return slice_from_string(copy);
}

/* An id that no key has is kept only if it cannot be a secret that was put in the wrong place. */
static struct slice claimed_key_id(const struct call *call) {
    struct slice id = call->access_key_id;
    bool is_plausible = id.size <= KEY_ID_CHARS;
    for (size_t i = 0; is_plausible && i < id.size; i++)
        is_plausible = g_ascii_isupper(id.data[i]) || g_ascii_isdigit(id.data[i]);
    return call->key || is_plausible ? id : SLICE(HIDDEN);
}

static struct audit_record record_of(struct call *call, enum audit_class class) {
    struct audit_record record = {
        .set = true,
        .class = class,
        .service = slice_from_string(wire_signing_name(call->wire)),
        .operation = call->wire == WIRE_WEBHOOK ? SLICE("PutWebhookEvents")
                     : call->operation          ? slice_from_string(call->operation->name)
                                                : SLICE("Authenticate"),
        .account = call->key ? call->key->record.account : (struct slice){0},
        .access_key_id = call->wire == WIRE_WEBHOOK ? (struct slice){0} : claimed_key_id(call),
        .address = clip(call, call->address, TEXT_BYTES_MAX),
        .request_id = call->relay ? (struct slice){0} : call_request_id(call),
        .resources = LIST(ARENA_NEW(&call->arena, struct audit_resource, AUDIT_RESOURCES_MAX), 0),
        .count = 1,
    };
    if (call->wire == WIRE_WEBHOOK)
        audit_record_involve(&record, call->key);
    if (class == AUDIT_STRANGER)
        return record;
    record.principal_arn = call->caller.arn;
    if (call->request)
        record.user_agent =
            clip(call, http_find_header(call->request, "user-agent"), USER_AGENT_BYTES_MAX);
    audit_record_involve(&record, call->resource);
    if (call->permit.arn.size > 1)
        audit_record_add_resource(&record, clip(call, call->permit.arn, TEXT_BYTES_MAX),
                                  call->permit.owner);
    return record;
}

void call_attach_record(struct call *call) {
    struct audit_record record =
        record_of(call, call_is_recorded_first(call) ? AUDIT_REQUEST : AUDIT_CHANGE);
    record.parameters = parameters_of(call, CHANGE_PARAMETERS_BYTES_MAX);
    audit_wrap_command(&call->proposal.command, LIST(&record, 1));
    call->is_recorded = true;
}

void call_leave_record(struct call *call) {
    int code = call->error->code;
    bool is_denied = code && fault_status(code) == 403;
    bool is_known = call->handler && call->wire != WIRE_WEBHOOK;
    enum audit_class class = is_known ? classes[call->handler->effect] : AUDIT_STRANGER;
    bool is_wanted =
        is_denied || (class == AUDIT_LOOK_UP && !code) ||
        (class == AUDIT_CHANGE && call->is_authorized && (code || call_is_recorded_first(call)));
    if (!is_wanted || !call->on->api->committer)
        return;

    struct audit_record record = record_of(call, class);
    record.is_denied = is_denied;
    if (code)
        record.error_code = slice_from_string(wire_fault_name(call->wire, code));
    else
        record.parameters = parameters_of(call, PARAMETERS_BYTES_MAX);
    /* Other messages can quote the request. */
    if (is_known && code == FAULT_ACCESS_DENIED)
        record.error_message = clip(call, slice_from_string(call->error->text), TEXT_BYTES_MAX);
    audit_tray_add(call->on->api->committer, &record);
}
