#include "broker/api/schema_call.h"

#include <inttypes.h>

#include "broker/api/authority.h"
#include "broker/api/resource_call.h"

static const char *noun_of(enum resource_kind kind) {
    return kind == RESOURCE_REGISTRY ? "registry"
           : kind == RESOURCE_SCHEMA ? "schema"
                                     : "discoverer";
}

static struct slice arn_of(struct call *call, enum resource_kind kind, struct slice path) {
    return schemas_arn(&call->arena, call->on->api->region, call->account, noun_of(kind), path);
}

static struct slice path_of(struct call *call, struct slice registry, struct slice name) {
    return arena_printf(&call->arena, "%.*s/%.*s", SLICE_ARGS(registry), SLICE_ARGS(name));
}

static int find(struct call *call, enum resource_kind kind, struct slice path) {
    struct slice arn = arn_of(call, kind, path);
    g_autoptr(Resource) r = catalog_find_owned(call->on->api->catalog, kind, call->account, arn);
    call_aim(call, r);
    return call_authorize(call, arn, r)
               ?: r ? 0
                    : error_set(call->error, FAULT_NOT_FOUND, "The %s %.*s does not exist.",
                                noun_of(kind), SLICE_ARGS(path));
}

int call_find_registry(struct call *call, struct slice name) {
    return find(call, RESOURCE_REGISTRY, name);
}

int call_find_schema(struct call *call, struct slice registry, struct slice name) {
    return find(call, RESOURCE_SCHEMA, path_of(call, registry, name));
}

int call_find_discoverer(struct call *call, struct slice id) {
    return find(call, RESOURCE_DISCOVERER, id);
}

int schemas_draft(struct call *call, enum resource_kind kind, struct slice name,
                  struct resource_record *ret) {
    const struct schema_view *in = call->input;
    struct slice path = kind == RESOURCE_SCHEMA ? path_of(call, in->registry, name) : name;
    *ret = (struct resource_record){
        .set = true,
        .arn = arn_of(call, kind, path),
        .account = call->account,
        .region = call->on->api->region,
        .name = name,
        .tags = in->tags,
        .schema = {true, kind, .description = in->description},
    };
    call_aim(call, NULL);
    call->explain = call_mind_namesake;
    g_autoptr(Resource) namesake = catalog_find_any_arn(call->on->api->catalog, ret->arn);
    return call_check_tag_keys(call, &in->tags, sizeof(struct pair))
               ?: call_authorize_new(call, ret->arn, in->tags)
               ?: namesake ? error_set(call->error, FAULT_ALREADY_EXISTS,
                                       "The %s %.*s already exists.", noun_of(kind), SLICE_ARGS(path))
                           : 0;
}

static struct slice time_text(struct call *call, int64_t time_ms) {
    AUTO_BUFFER text = {0};
    text_add_time(&text, time_ms, TIME_SECONDS);
    return arena_copy(&call->arena, buffer_slice(&text));
}

struct schema_view schemas_view(struct call *call, const struct resource *r) {
    const struct resource_record *record = &r->record;
    const struct schema_record *s = &record->schema;
    return (struct schema_view){
        .set = true,
        .arn = schema_arn_of(record),
        .name = r->kind == RESOURCE_SCHEMA_VERSION ? schema_name_of(record) : record->name,
        .description = s->description,
        .tags = LIST(record->tags.items, record->tags.count),
        .version = arena_printf(&call->arena, "%" PRIu64, s->version),
        .type = s->type,
        .content = s->content,
        .modified = time_text(call, record->modified_ms),
        .version_created = time_text(call, record->created_ms),
        .version_count = NUMBER((int64_t)s->version_count),
        .bus_arn = s->bus_arn,
        .state = s->is_stopped ? SLICE("STOPPED") : SLICE("STARTED"),
        .is_cross_account = NUMBER(!s->skips_other_accounts),
    };
}

void schemas_summarize(struct call *call, const struct resource *r, void *ret) {
    *(struct schema_view *)ret = schemas_view(call, r);
}

static int reply_with(struct call *call, const struct resource *r) {
    struct schema_view v = schemas_view(call, r);
    call_reply(call, &v);
    return 0;
}

void schemas_reply(struct call *call) {
    reply_with(call, call->proposal.outcome.resource);
}

int schemas_describe(struct call *call) {
    return reply_with(call, call->resource);
}
