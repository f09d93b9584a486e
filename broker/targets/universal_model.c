#include "broker/targets/universal_model.h"

#include <stdlib.h>

#include "base/buffer.h"
#include "protocol/json.h"

#define FIND(text, names) find_name(text, names, G_N_ELEMENTS(names))

struct compiler {
    struct sdk_operation *operation;
    yyjson_val *shapes;
    GHashTable *compiled; /* By their place in the model. */
    const char *obstacle; /* Why the operation cannot be called. */
};

static const char DAMAGED[] = "its model is damaged";

static struct slice text_at(yyjson_val *object, const char *key) {
    return json_string(yyjson_obj_get(object, key));
}

static bool flag_at(yyjson_val *object, const char *key) {
    return yyjson_is_true(yyjson_obj_get(object, key));
}

/* -1 if it is not there. */
static int find_name(struct slice text, const char *const *names, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (slice_is(text, names[i]))
            return (int)i;
    }
    return -1;
}

static struct slice keep(struct compiler *c, struct slice text) {
    if (!text.data)
        c->obstacle = DAMAGED;
    c->operation->bytes += ROUND_UP(text.size + 1, sizeof(void *));
    return arena_copy(&c->operation->arena, slice_or(text, SLICE("")));
}

static void *allocate(struct compiler *c, size_t size) {
    c->operation->bytes += size;
    return arena_alloc(&c->operation->arena, size);
}

static yyjson_val *shape_of(const struct compiler *c, yyjson_val *reference) {
    return yyjson_obj_get(c->shapes, text_at(reference, "shape").data);
}

/* What a reference does not say, its shape may. */
static yyjson_val *trait(yyjson_val *reference, yyjson_val *shape, const char *key) {
    return yyjson_obj_get(reference, key) ?: yyjson_obj_get(shape, key);
}

static const struct sdk_shape *compile_shape(struct compiler *c, yyjson_val *source);

static struct sdk_member compile_member(struct compiler *c, struct slice name,
                                        yyjson_val *reference) {
    static const char *const places[] = {"", "uri", "querystring", "header", "headers"};
    static const char *const formats[] = {"", "iso8601", "unixTimestamp", "rfc822"};
    yyjson_val *shape = shape_of(c, reference);
    int place = FIND(json_string(trait(reference, shape, "location")), places);
    int format = FIND(json_string(trait(reference, shape, "timestampFormat")), formats);
    if (place < 0 || format < 0)
        c->obstacle = "its model has an unknown location or time format";
    struct slice wire_name = json_string(trait(reference, shape, "locationName"));
    struct sdk_member m = {
        .name = keep(c, name),
        .wire_name = keep(c, slice_or(wire_name, place == IN_HEADERS ? SLICE("") : name)),
        .shape = compile_shape(c, shape),
        .place = MAX(place, 0),
        .time_format = MAX(format, 0),
        .is_renamed = wire_name.data != NULL,
        .is_flattened = yyjson_is_true(trait(reference, shape, "flattened")),
        .is_token = yyjson_is_true(trait(reference, shape, "idempotencyToken")),
        .is_json = yyjson_is_true(trait(reference, shape, "jsonvalue")),
    };
    *(char *)m.name.data = g_ascii_toupper(m.name.data[0]);
    return m;
}

static bool has_text(yyjson_val *array, struct slice text) {
    yyjson_arr_iter items = yyjson_arr_iter_with(array);
    for (yyjson_val *item; (item = yyjson_arr_iter_next(&items));) {
        if (slice_equal(json_string(item), text))
            return true;
    }
    return false;
}

static void compile_members(struct compiler *c, yyjson_val *source, struct sdk_shape *shape) {
    yyjson_val *members = yyjson_obj_get(source, "members");
    shape->members = allocate(c, yyjson_obj_size(members) * sizeof *shape->members);
    yyjson_obj_iter keys = yyjson_obj_iter_with(members);
    for (yyjson_val *key; (key = yyjson_obj_iter_next(&keys));) {
        struct sdk_member m = compile_member(c, json_string(key), yyjson_obj_iter_get_val(key));
        m.is_required = has_text(yyjson_obj_get(source, "required"), json_string(key));
        m.is_payload = slice_equal(text_at(source, "payload"), json_string(key));
        shape->members[shape->member_count++] = m;
    }
    if (shape->member_count > 1)
        qsort(shape->members, shape->member_count, sizeof *shape->members, compare_slices);
}

static const struct sdk_shape *compile_shape(struct compiler *c, yyjson_val *source) {
    static const char *const types[] = {"structure", "list",  "map",      "document",
                                        "string",    "blob",  "boolean",  "integer",
                                        "long",      "float", "timestamp"};
    struct sdk_shape *shape = g_hash_table_lookup(c->compiled, source);
    if (shape)
        return shape;
    shape = allocate(c, sizeof *shape);
    g_hash_table_insert(c->compiled, source, shape);

    struct slice name = text_at(source, "type");
    int type = flag_at(source, "document") ? SDK_DOCUMENT
               : slice_is(name, "double")  ? SDK_FLOAT
                                           : FIND(name, types);
    if (type < 0)
        c->obstacle = source ? "its model has an unknown type" : DAMAGED;
    if (flag_at(source, "eventstream"))
        c->obstacle = "it takes a stream of events";
    shape->type = MAX(type, 0);
    shape->is_union = flag_at(source, "union");
    shape->is_sparse = flag_at(source, "sparse");
    if (type == SDK_STRUCTURE)
        compile_members(c, source, shape);
    if (type == SDK_LIST)
        shape->item = compile_member(c, SLICE("member"), yyjson_obj_get(source, "member"));
    if (type == SDK_MAP) {
        shape->key = compile_member(c, SLICE("key"), yyjson_obj_get(source, "key"));
        shape->item = compile_member(c, SLICE("value"), yyjson_obj_get(source, "value"));
    }
    return shape;
}

/* Models do not mark such members, but AWS names them alike. */
static bool lists_failures(const char *name) {
    static const char *const patterns[] = {"failed*",   "unprocessed*",     "unsuccessful*",
                                           "*errors",   "*errorentries",    "errorlist",
                                           "*failures", "*failurestatuses", "*failedfolderarns"};
    g_autofree char *folded = g_ascii_strdown(name, -1);
    for (size_t i = 0; i < G_N_ELEMENTS(patterns); i++) {
        if (g_pattern_match_simple(patterns[i], folded))
            return true;
    }
    return false;
}

static const char *find_error_member(yyjson_val *entry) {
    static const char *const names[] = {"Error", "error", "ErrorCode", "errorCode"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        if (yyjson_obj_get(yyjson_obj_get(entry, "members"), names[i]))
            return names[i];
    }
    return NULL;
}

static void compile_sign(struct compiler *c, const char *name, yyjson_val *reference) {
    static const char *const countable[] = {"list", "map", "integer", "long"};
    struct sdk_operation *o = c->operation;
    yyjson_val *shape = shape_of(c, reference);
    yyjson_val *item = yyjson_obj_get(shape, "member");
    bool is_bulk = strstr(o->name, "Batch") || strstr(o->name, "Bulk");
    struct sdk_sign sign = {.next = o->signs};
    if (flag_at(shape, "eventstream"))
        c->obstacle = "it answers with a stream of events";

    if (g_str_equal(name, "FunctionError")) {
        sign.kind = SIGN_HEADER;
    } else if (g_str_equal(o->name, "StartSyncExecution") && g_str_equal(name, "status")) {
        sign.kind = SIGN_STATUS;
        sign.detail = "SUCCEEDED";
    } else if (g_str_equal(name, "rejectedLogEventsInfo") ||
               (lists_failures(name) && FIND(text_at(shape, "type"), countable) >= 0)) {
        sign.kind = SIGN_FILLED;
    } else if (is_bulk && (sign.detail = find_error_member(shape_of(c, item)))) {
        sign.kind = SIGN_ENTRY;
    } else {
        return;
    }
    struct slice wire_name = slice_or(text_at(reference, "locationName"), slice_from_string(name));
    if (o->protocol == SDK_QUERY && flag_at(shape, "flattened"))
        wire_name = slice_or(text_at(item, "locationName"), wire_name);
    sign.name = keep(c, wire_name).data;
    o->signs = memcpy(allocate(c, sizeof sign), &sign, sizeof sign);
}

static void compile_address(struct compiler *c, yyjson_val *metadata, yyjson_val *source) {
    struct sdk_operation *o = c->operation;
    struct slice endpoint = keep(c, text_at(metadata, "endpointPrefix"));
    struct slice label = text_at(yyjson_obj_get(source, "endpoint"), "hostPrefix");
    o->host_prefix = arena_printf(&o->arena, "%.*s%s", SLICE_ARGS(label), endpoint.data).data;
    o->signing_name = keep(c, slice_or(text_at(metadata, "signingName"), endpoint)).data;
    o->version = keep(c, text_at(metadata, "apiVersion")).data;
    o->method = keep(c, text_at(yyjson_obj_get(source, "http"), "method")).data;
    o->uri = keep(c, text_at(yyjson_obj_get(source, "http"), "requestUri")).data;
    if (o->protocol == SDK_JSON) {
        const char *prefix = keep(c, text_at(metadata, "targetPrefix")).data;
        const char *version = keep(c, text_at(metadata, "jsonVersion")).data;
        o->target = arena_printf(&o->arena, "%s.%s", prefix, o->name).data;
        o->content_type = arena_printf(&o->arena, "application/x-amz-json-%s", version).data;
        o->is_query_compatible = yyjson_obj_get(metadata, "awsQueryCompatible") != NULL;
    }
    if (strchr(o->host_prefix, '{'))
        c->obstacle = "its request would choose the host";
    if (!slice_is(text_at(metadata, "signatureVersion"), "v4"))
        c->obstacle = "its service does not use Signature Version 4";
}

static void compile_messages(struct compiler *c, yyjson_val *source) {
    static const struct sdk_shape no_members = {.type = SDK_STRUCTURE};
    yyjson_val *input = yyjson_obj_get(source, "input");
    c->operation->input.shape = input ? compile_shape(c, shape_of(c, input)) : &no_members;
    if (c->operation->input.shape->type != SDK_STRUCTURE)
        c->obstacle = DAMAGED;
    yyjson_val *output = shape_of(c, yyjson_obj_get(source, "output"));
    yyjson_val *members = yyjson_obj_get(output, "members");
    yyjson_val *payload = shape_of(c, yyjson_obj_get(members, text_at(output, "payload").data));
    c->operation->has_raw_output = payload && (!slice_is(text_at(payload, "type"), "structure") ||
                                               flag_at(payload, "document"));
    yyjson_obj_iter keys = yyjson_obj_iter_with(members);
    for (yyjson_val *key; (key = yyjson_obj_iter_next(&keys));)
        compile_sign(c, yyjson_get_str(key), yyjson_obj_iter_get_val(key));
}

/* The first that is served, or -1. Older models name only one. */
static int choose_protocol(yyjson_val *metadata) {
    static const char *const names[] = {"json", "query", "rest-json"};
    yyjson_arr_iter items = yyjson_arr_iter_with(yyjson_obj_get(metadata, "protocols"));
    for (yyjson_val *item; (item = yyjson_arr_iter_next(&items));) {
        if (FIND(json_string(item), names) >= 0)
            return FIND(json_string(item), names);
    }
    return FIND(text_at(metadata, "protocol"), names);
}

static void add_service_id(struct buffer *out, const char *name) {
    for (; *name; name++) {
        if (g_ascii_isalnum(*name))
            buffer_add_byte(out, g_ascii_tolower(*name));
    }
}

bool sdk_names_service(const char *name, const char *service) {
    AUTO_BUFFER id = {0};
    add_service_id(&id, name);
    return slice_is(buffer_slice(&id), service);
}

int sdk_operation_compile(yyjson_val *model, const char *service, const char *action,
                          struct sdk_operation **ret, struct error *error) {
    yyjson_val *metadata = yyjson_obj_get(model, "metadata");
    /* With a second name, a service would escape its section of the map. */
    AUTO_BUFFER id = {0};
    add_service_id(&id, text_at(metadata, "serviceId").data ?: "");
    if (id.size == 0)
        return error_set(error, FAULT_INVALID_INPUT, "The model of %s has no serviceId", service);
    if (!slice_is(buffer_slice(&id), service))
        return error_set(error, FAULT_INVALID_INPUT, "The SDK id of the service %s is %s", service,
                         buffer_string(&id));
    int protocol = choose_protocol(metadata);
    if (protocol < 0)
        return error_set(error, FAULT_INVALID_INPUT,
                         "The service %s is not supported: its protocol is %.*s, and universal "
                         "targets speak json, query and rest-json",
                         service, SLICE_ARGS(text_at(metadata, "protocol")));
    g_autofree char *name = g_strdup(action);
    name[0] = g_ascii_toupper(name[0]);
    yyjson_val *source = yyjson_obj_get(yyjson_obj_get(model, "operations"), name);
    if (!source || !g_ascii_islower(action[0]))
        return error_set(error, FAULT_INVALID_INPUT, "The api %s is not valid for the service %s%s",
                         action, service, source ? ": it must start in lower case" : "");

    g_autoptr(SdkOperation) o = g_atomic_rc_box_new0(struct sdk_operation);
    g_autoptr(GHashTable) compiled = g_hash_table_new(NULL, NULL);
    struct compiler c = {o, yyjson_obj_get(model, "shapes"), compiled, NULL};
    o->protocol = protocol;
    o->name = keep(&c, slice_from_string(name)).data;
    compile_address(&c, metadata, source);
    compile_messages(&c, source);
    if (c.obstacle)
        return error_set(error, FAULT_INVALID_INPUT, "The api %s of %s is not supported: %s",
                         action, service, c.obstacle);
    *ret = g_steal_pointer(&o);
    return 0;
}

static void clear_operation(void *operation) {
    arena_free(&((struct sdk_operation *)operation)->arena);
}

void sdk_operation_unref(struct sdk_operation *operation) {
    g_atomic_rc_box_release_full(operation, clear_operation);
}
