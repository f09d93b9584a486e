#include "broker/api/classic.h"

#include "broker/api/authority.h"
#include "broker/api/resource_call.h"
#include "broker/api/subscriber_checks.h"
#include "broker/language/pattern.h"

static const struct wording {
    enum resource_kind kind;
    bool has_id; /* At the end of its ARN. */
    const char *noun;
    const char *type;
} wordings[] = {
    {RESOURCE_CLASSIC_BUS, false, "Event bus", "event-bus"},
    {RESOURCE_ARCHIVE, false, "Archive", "archive"},
    {RESOURCE_REPLAY, false, "Replay", "replay"},
    {RESOURCE_PARTNER_SOURCE, false, "Event source", "event-source"},
    {RESOURCE_PIPE, false, "Pipe", "pipe"},
    {RESOURCE_CONNECTION, true, "Connection", "connection"},
    {RESOURCE_DESTINATION, true, "API destination", "api-destination"},
};

static const struct wording *wording_of(enum resource_kind kind) {
    const struct wording *w = wordings;
    while (w->kind != kind)
        w++;
    return w;
}

static struct slice arn_of(struct call *call, enum resource_kind kind, struct slice name,
                           struct slice id) {
    const struct wording *w = wording_of(kind);
    return arena_printf(&call->arena, "arn:aws:%s:%.*s:%.*s:%s/%.*s%s%.*s",
                        kind == RESOURCE_PIPE ? PIPES_SIGNING_NAME : SIGNING_NAME,
                        SLICE_ARGS(call->on->api->region), SLICE_ARGS(call->account), w->type,
                        SLICE_ARGS(name), w->has_id ? "/" : "", w->has_id ? (int)id.size : 0,
                        id.data);
}

int classic_not_found(struct call *call, enum resource_kind kind, struct slice name) {
    return error_set(call->error, FAULT_NOT_FOUND, "%s %.*s does not exist.",
                     wording_of(kind)->noun, SLICE_ARGS(name));
}

int classic_find(struct call *call, enum resource_kind kind, struct slice name) {
    call->resource =
        call_keep(call, catalog_find_name(call->on->api->catalog, kind, call->account, name));
    return call_authorize(call, arn_of(call, kind, name, SLICE("*")), call->resource)
               ?: call->resource ? 0
                                 : classic_not_found(call, kind, name);
}

int classic_read_tags(struct call *call, struct list tags, struct list *ret) {
    struct pair *pairs = ARENA_NEW(&call->arena, struct pair, tags.count);
    for (size_t i = 0; i < tags.count; i++) {
        const struct tag *tag = (const struct tag *)tags.items + i;
        pairs[i] = (struct pair){tag->key, tag->value};
    }
    *ret = tags_merge(&(struct list){0}, &LIST(pairs, tags.count), &(struct list){0}, &call->arena);
    return call_check_tag_keys(call, ret, sizeof *pairs);
}

int classic_draft(struct call *call, enum resource_kind kind, struct slice name, struct list tags,
                  struct resource_record *ret) {
    return classic_read_tags(call, tags, &tags)
               ?: classic_draft_with_pairs(call, kind, name, tags, ret);
}

int classic_draft_with_pairs(struct call *call, enum resource_kind kind, struct slice name,
                             struct list tags, struct resource_record *ret) {
    int r = call_authorize_new(call, arn_of(call, kind, name, SLICE("*")), tags);
    if (r < 0)
        return r;
    g_autoptr(Resource) namesake =
        catalog_find_name(call->on->api->catalog, kind, call->account, name);
    if (namesake)
        return error_set(call->error, FAULT_ALREADY_EXISTS, "%s %.*s already exists.",
                         wording_of(kind)->noun, SLICE_ARGS(name));
    *ret = (struct resource_record){
        .set = true,
        .arn = arn_of(call, kind, name, random_uuid(&call->arena)),
        .account = call->account,
        .region = call->on->api->region,
        .name = name,
        .tags = tags,
    };
    call->explain = call_mind_namesake;
    return 0;
}

int classic_check_pattern(struct call *call, struct slice text) {
    g_autoptr(EventPattern) pattern = NULL;
    if (pattern_compile(text, PATTERN_STANDARD, &pattern, call->error) < 0)
        return -(call->error->code = FAULT_INVALID_PATTERN);
    return 0;
}

int classic_check_role(struct call *call, struct slice role_arn) {
    if (!role_arn.data)
        return 0;
    if (!shape_admits(&shape_role_arn, role_arn))
        return call_refuse(call, "Parameter RoleArn is not valid. Reason: It must be like "
                                 "arn:aws:iam::ACCOUNT:role/NAME.");
    return check_own_role(call, role_arn)
               ?: check_passed_role(call, &(struct invoke_configuration){.role_arn = role_arn});
}

int call_authorize_credentials(struct call *call, struct slice arn) {
    if (!slice_equal(arn_account(arn), call->account))
        return classic_not_found(call, RESOURCE_CONNECTION, arn);
    g_autoptr(Resource) connection =
        catalog_find_owned(call->on->api->catalog, RESOURCE_CONNECTION, call->account, arn);
    return call_authorize_also(call, "events:RetrieveConnectionCredentials", arn, connection,
                               FOR_OWNER)
               ?: connection ? 0
                             : classic_not_found(call, RESOURCE_CONNECTION, arn);
}
