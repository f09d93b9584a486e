/* A rule's targets, each of which is a part of it. A call changes all that it names, or none. */
#include "base/limits.h"
#include "broker/api/classic.h"
#include "broker/api/handlers.h"
#include "broker/api/paging.h"
#include "broker/api/resource_call.h"
#include "broker/api/subscriber_checks.h"
#include "broker/state/part.h"
#include "broker/targets/rule_target.h"

static void reply(struct call *call) {
    call_reply(call, &(struct publish_reply){.failed_count = NUMBER(0), .results.set = true});
}

static int check_payload(struct call *call, const struct resource_record *part) {
    struct recipe recipe;
    int r = rule_target_recipe(&recipe, part, call->error);
    recipe_free(&recipe);
    return r;
}

/* The checks that it shares with a subscriber do not say which target they mean. */
static int check_as_subscriber(struct call *call, const struct subscriber_record *record,
                               const struct resource *old) {
    const struct subscriber_view *definition = &record->definition;
    int r = !shape_admits(&shape_target_arn, definition->invoke.target_arn)
                ? call_refuse(call, "Arn must be an ARN, or an http:// or https:// URL")
                : check_dead_letter_arn(call, definition->on_failure.arn)
                      ?: check_target(call, definition, record->is_remote,
                                      old ? old->record.subscriber.signing_secret : SLICE(""));
    if (r == 0)
        return 0;
    struct error cause = *call->error;
    return error_set(call->error, cause.code, "Target %.*s is not valid. Reason: %s",
                     SLICE_ARGS(record->part.target.id), cause.text);
}

/* 1 if it is new. */
static int draft(struct call *call, const struct resource *bus, const struct rule_target *given,
                 struct resource_record *ret) {
    const struct resource_record *rule = &call->resource->record;
    int r = classic_prepare_arn(call, given->arn);
    if (r < 0)
        return r;
    g_autoptr(Resource) old = catalog_find_part(call->on->api->catalog, rule, given->id);
    *ret = part_draft(rule, given->id, bus, given->arn, &call->arena);
    struct subscriber_record *record = &ret->subscriber;
    record->part.target = *given;
    record->is_remote = target_is_remote(call, given->arn);
    record->definition.filters = rule_filters(rule, &call->arena);
    return rule_target_define(given, &call->arena, &record->definition, call->error)
               ?: check_payload(call, ret)
               ?: check_as_subscriber(call, record, old)
               ?: classic_check_role(call, given->role_arn) ?: !old;
}

static bool is_superseded(const struct list *targets, size_t at) {
    const struct rule_target *items = targets->items;
    for (size_t i = at + 1; i < targets->count; i++) {
        if (slice_equal(items[i].id, items[at].id))
            return true;
    }
    return false;
}

static int put_targets(struct call *call) {
    const struct rule_view *in = call->input;
    int r = classic_find_rule(call, in->bus, in->name);
    if (r < 0)
        return r;
    struct catalog *catalog = call->on->api->catalog;
    g_autoptr(Resource) bus = catalog_find_number(catalog, call->resource->record.rule.bus);
    if (!bus)
        return classic_not_found(call, RESOURCE_CLASSIC_BUS, call->resource->record.rule.bus_name);
    g_autoptr(GPtrArray) present = catalog_list_parts(catalog, &call->resource->record);
    size_t total = present->len;
    struct resource_record *parts =
        ARENA_NEW(&call->arena, struct resource_record, in->targets.count);
    struct define_command d = {.change = call_replacement(call), .parts = LIST(parts, 0)};
    for (size_t i = 0; i < in->targets.count; i++) {
        if (is_superseded(&in->targets, i))
            continue;
        r = draft(call, bus, (struct rule_target *)in->targets.items + i, &parts[d.parts.count++]);
        if (r < 0)
            return r;
        total += r;
    }
    if (total > TARGETS_PER_RULE_MAX)
        return error_set(call->error, FAULT_LIMIT_EXCEEDED,
                         "The requested resource exceeds the maximum number allowed. A rule can "
                         "have %d targets.",
                         TARGETS_PER_RULE_MAX);
    return call_commit(call, COMMAND_DEFINE, &d, reply);
}

static int remove_targets(struct call *call) {
    const struct rule_view *in = call->input;
    int r = classic_find_rule(call, in->bus, in->name);
    if (r < 0)
        return r;
    struct define_command d = {.change = call_replacement(call), .dropped_ids = in->ids};
    return call_commit(call, COMMAND_DEFINE, &d, reply);
}

static void describe(struct call *call, const struct resource *part, void *ret) {
    *(struct rule_target *)ret = part->record.subscriber.part.target;
}

static int list_targets(struct call *call) {
    const struct list_request *in = call->input;
    return classic_find_rule(call, in->bus_arn, in->rule)
               ?: call_reply_page(call,
                                  (struct catalog_query){RESOURCE_PART, call->account,
                                                         .parent = call->resource->record.number},
                                  sizeof(struct rule_target), describe);
}

const struct handler classic_target_handlers[] = {
    {&operation_put_targets, put_targets, RUNS_CAUGHT_UP, FOR_OWNER},
    {&operation_remove_targets, remove_targets, RUNS_CAUGHT_UP, FOR_OWNER},
    {&operation_list_targets, list_targets, RUNS_CAUGHT_UP, FOR_OWNER, DESCRIBES},
    {0},
};
