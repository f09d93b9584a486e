/* Confluent's schema registry, with a connection's credentials. */
#include <inttypes.h>

#include "base/limits.h"
#include "broker/formats/protobuf_stock.h"
#include "broker/formats/registry.h"
#include "broker/targets/webhook.h"

struct reference {
    bool set;
    struct slice name; /* Of the type, or of the file. */
    struct slice subject;
    struct number version;
};

struct document {
    bool set;
    struct slice text;
    struct slice format;
    struct list references; /* Those that are yet to be followed. */
    struct slice name;      /* That it was referred to by. */
};

/* clang-format off */
static const struct shape reference_shape = STRUCTURE_OF(struct reference,
    REQUIRED(name, "name", shape_string),
    REQUIRED(subject, "subject", shape_string),
    REQUIRED(version, "version", shape_integer));
static const struct shape references_shape = LIST_OF(reference_shape);
static const struct shape document_shape = STRUCTURE_OF(struct document,
    REQUIRED(text, "schema", shape_string),
    OPTIONAL(format, "schemaType", shape_string),
    OPTIONAL(references, "references", references_shape));
/* clang-format on */

/* Depth first, so that each text comes after those that it refers to. */
struct confluent_walk {
    struct document open[SCHEMA_REFERENCES_MAX + 1];
    size_t depth;
    struct slice paths[SCHEMA_REFERENCES_MAX + 1]; /* Each that has been asked for. */
    struct slice names[SCHEMA_REFERENCES_MAX + 1]; /* That they were referred to by. */
    size_t path_count;
    bool has_retried;
};

static void on_reply(struct registry_call *call, const struct call_result *result);

/* The post borrows from the arena. */
static int address(struct registry_call *call, struct slice path) {
    struct arena *arena = &call->arena;
    struct slice url = arena_printf(arena, "%.*s%s", SLICE_ARGS(call->registry.uri), path.data);
    struct http_parameters http = {.headers = call->auth.headers, .query = call->auth.query};
    g_autoptr(Webhook) w = NULL;
    struct error cause;
    if (webhook_at("RegistryUri", url, &http, &w, &cause) < 0)
        return error_set(&call->error, ENOENT, "%s", cause.text);
    call->post = (struct http_post){
        .method = "GET",
        .url = arena_copy(arena, slice_from_string(w->url)).data,
        .destination = {arena_copy(arena, slice_from_string(w->host)).data, w->port,
                        slice_is(call->registry.account, ROOT_ACCOUNT)},
    };
    for (const struct curl_slist *from = w->headers; from; from = from->next) {
        struct curl_slist *link = ARENA_NEW(arena, struct curl_slist, 1);
        link->data = (char *)arena_copy(arena, slice_from_string(from->data)).data;
        link->next = call->post.headers;
        call->post.headers = link;
    }
    return 0;
}

static void ask_for_last_path(struct registry_call *call) {
    if (address(call, call->walk->paths[call->walk->path_count - 1]) < 0)
        call->on_done(call);
    else
        registry_call_send(call, on_reply);
}

/* Absent if there is no need to fetch it. */
static struct slice path_of(struct registry_call *call, const struct reference *reference) {
    if (call->format == FORMAT_PROTOBUF &&
        protobuf_stock_file(arena_copy(&call->arena, reference->name).data))
        return (struct slice){0};
    /* Parts of a schema may refer to different versions of a file. The schema's own choice wins. */
    const struct list *own = &call->walk->open[0].references;
    for (const struct reference *r = own->items; r < (struct reference *)own->items + own->count;
         r++)
        reference = slice_equal(r->name, reference->name) ? r : reference;
    AUTO_BUFFER path = {0};
    buffer_add(&path, SLICE("/subjects/"));
    text_add_percent_encoded(&path, reference->subject, "");
    /* A schema goes on working when one that it refers to is soft-deleted. */
    buffer_printf(&path, "/versions/%" PRId64 "?deleted=true", reference->version.value);
    for (size_t i = 0; i < call->walk->path_count; i++) {
        if (slice_equal(call->walk->paths[i], buffer_slice(&path)) ||
            slice_equal(call->walk->names[i], reference->name))
            return (struct slice){0};
    }
    return arena_copy(&call->arena, buffer_slice(&path));
}

/* 1 if it has added a path to ask for, and 0 if the walk is over. */
static int advance(struct registry_call *call) {
    struct confluent_walk *walk = call->walk;
    while (walk->depth > 0) {
        struct document *top = &walk->open[walk->depth - 1];
        if (top->references.count == 0) {
            registry_call_add_text(call, (struct schema_text){top->text, top->name});
            walk->depth--;
            continue;
        }
        struct reference *next = (struct reference *)top->references.items;
        top->references = LIST(next + 1, top->references.count - 1);
        struct slice path = path_of(call, next);
        if (!path.data)
            continue;
        if (walk->path_count > SCHEMA_REFERENCES_MAX)
            return error_set(&call->error, ENOENT, "Schema %s refers to more than %d others",
                             call->schema_id, SCHEMA_REFERENCES_MAX);
        walk->names[walk->path_count] = next->name;
        walk->paths[walk->path_count++] = path;
        return 1;
    }
    return 0;
}

static int read_document(struct registry_call *call, const struct call_result *result) {
    struct confluent_walk *walk = call->walk;
    bool is_first = walk->depth == 0;
    if (result->http_status == 404 && !is_first)
        return error_set(&call->error, ENOENT,
                         "Schema %s refers to one that is not in the registry", call->schema_id);
    if (result->http_status == 404)
        return registry_call_unknown(call);
    if (result->verdict != CALL_SUCCEEDED)
        return registry_call_fail(call, result);
    struct document *document = &walk->open[walk->depth++];
    *document = (struct document){0};
    int r = registry_call_read(call, &document_shape, document);
    document->name = walk->names[walk->path_count - 1];
    if (r == 0 && is_first)
        r = registry_call_set_format(call, slice_or(document->format, SLICE("AVRO")));
    return r ?: advance(call);
}

static void on_reply(struct registry_call *call, const struct call_result *result) {
    connection_auth_report(&call->auth, result->http_status);
    /* A token can be revoked before its time, and the entry's failure would be final. */
    if (result->http_status == 401 && call->auth.token.data && !call->walk->has_retried) {
        call->walk->has_retried = true;
        connection_auth_end(&call->auth);
        connection_auth_start(&call->auth);
    } else if (read_document(call, result) > 0) {
        ask_for_last_path(call);
    } else {
        call->on_done(call);
    }
}

static void on_authorized(struct connection_auth *auth, const struct call_result *failure) {
    struct registry_call *call = CONTAINER_OF(auth, struct registry_call, auth);
    if (!failure) {
        ask_for_last_path(call);
        return;
    }
    registry_call_fail(call, failure);
    call->on_done(call);
}

void confluent_start(struct registry_call *call) {
    struct confluent_walk *walk = call->walk = ARENA_NEW(&call->arena, struct confluent_walk, 1);
    walk->paths[walk->path_count++] =
        arena_printf(&call->arena, "/schemas/ids/%s", call->schema_id);
    call->auth = (struct connection_auth){.context = call->context,
                                          .account = call->registry.account,
                                          .arn = call->registry.connection_arn,
                                          .on_done = on_authorized};
    connection_auth_start(&call->auth);
}
