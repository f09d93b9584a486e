/* Rules. A change to one gives all its targets a new filter version, at one offset. */
#include "base/clock.h"
#include "broker/api/authority.h"
#include "broker/api/classic.h"
#include "broker/api/handlers.h"
#include "broker/api/paging.h"
#include "broker/api/resource_call.h"
#include "broker/language/filter.h"
#include "broker/language/schedule.h"
#include "broker/state/part.h"
#include "protocol/json.h"

struct rule_place {
    struct classic_bus bus;
    struct slice arn;
};

/* Sets `call->resource` to the rule, or NULL. It checks no permission. */
static int look_up(struct call *call, struct slice reference, struct slice name,
                   struct rule_place *ret) {
    int r = classic_look_up_bus(call, reference, &ret->bus);
    if (r < 0)
        return r;
    const struct classic_bus *bus = &ret->bus;
    struct arn arn = arn_split(bus->resource ? bus->resource->record.arn : bus->arn);
    bool is_default = slice_is(bus->name, DEFAULT_BUS_NAME);
    ret->arn = arena_printf(&call->arena, "arn:%.*s:events:%.*s:%.*s:rule/%.*s%s%.*s",
                            SLICE_ARGS(arn.partition), SLICE_ARGS(arn.region),
                            SLICE_ARGS(arn.account), is_default ? 0 : (int)bus->name.size,
                            bus->name.data, is_default ? "" : "/", SLICE_ARGS(name));
    g_autoptr(Resource) rule = catalog_find_any_arn(call->on->api->catalog, ret->arn);
    call_aim(call, rule);
    return 0;
}

static int check_bus(struct call *call, const struct classic_bus *bus) {
    return bus->resource ? 0 : classic_not_found(call, RESOURCE_CLASSIC_BUS, bus->name);
}

int classic_find_rule(struct call *call, struct slice bus, struct slice name) {
    struct rule_place place;
    int r = look_up(call, bus, name, &place)
                ?: call_authorize(call, place.arn, call->resource) ?: check_bus(call, &place.bus);
    if (r < 0 || call->resource)
        return r;
    return error_set(call->error, FAULT_NOT_FOUND, "Rule %.*s does not exist on EventBus %.*s.",
                     SLICE_ARGS(name), SLICE_ARGS(place.bus.name));
}

static int find(struct call *call) {
    const struct rule_view *in = call->input;
    return classic_find_rule(call, in->bus, in->name);
}

struct filter_configuration rule_filters(const struct resource_record *record,
                                         struct arena *arena) {
    const struct rule_record *rule = &record->rule;
    if (!rule_is_enabled(rule))
        return PART_FILTERS_OFF;
    if (!rule->schedule.data)
        return part_filters(rule->pattern, arena);
    return part_filters(
        arena_printf(
            arena, "[%.*s%s{\"source\":[\"" SCHEDULE_SOURCE "\"],\"resources\":[\"%.*s\"]}]",
            SLICE_ARGS(rule->pattern), rule->pattern.data ? "," : "", SLICE_ARGS(record->arn)),
        arena);
}

static void describe(struct call *call, const struct resource *r, void *ret) {
    const struct rule_record *rule = &r->record.rule;
    *(struct rule_view *)ret = (struct rule_view){
        .name = r->record.name,
        .bus = rule->bus_name,
        .arn = r->record.arn,
        .pattern = rule->pattern,
        .schedule = rule->schedule,
        .state = rule->state,
        .description = rule->description,
        .role_arn = rule->role_arn,
        .created_by = r->record.account,
    };
}

static void reply(struct call *call) {
    struct rule_view view;
    describe(call, call_latest(call), &view);
    call_reply(call, &view);
}

static int check_definition(struct call *call, const struct rule_record *rule) {
    if (!rule->pattern.data && !rule->schedule.data)
        return call_refuse(call,
                           "Parameter(s) EventPattern or ScheduleExpression must be specified.");
    if (rule->schedule.data && !slice_is(rule->bus_name, DEFAULT_BUS_NAME))
        return call_refuse(call, "ScheduleExpression is supported only on the default event bus.");
    if (rule->schedule.data && !schedule_parse(rule->schedule, &(struct schedule){0}))
        return call_refuse(call, "Parameter ScheduleExpression is not valid.");
    return rule->pattern.data ? classic_check_pattern(call, rule->pattern) : 0;
}

/* A pattern and the one for the rule's ticks must be within the limits together. */
static int check_filters(struct call *call, struct resource_record record) {
    record.rule.state = SLICE("ENABLED");
    struct filter_configuration filters = rule_filters(&record, &call->arena);
    struct filter_set *set;
    if (filter_set_compile(&filters, &set, call->error) < 0)
        return -(call->error->code = FAULT_INVALID_PATTERN);
    filter_set_free(set);
    return 0;
}

static int redefine(struct call *call, struct rule_record rule) {
    const struct rule_record *old = &call->resource->record.rule;
    bool keeps_schedule = slice_equal(old->schedule, rule.schedule);
    rule.scheduled_ms = keeps_schedule ? old->scheduled_ms : clock_wall_ms();
    rule.enabled_ms = keeps_schedule && rule_is_enabled(old) ? old->enabled_ms : clock_wall_ms();
    struct define_command d = {.change = call_replacement(call), .changes_filters = true};
    d.change.replacement.rule = rule;
    d.filters = rule_filters(&d.change.replacement, &call->arena);
    return call_commit(call, COMMAND_DEFINE, &d, reply);
}

static int put_rule(struct call *call) {
    const struct rule_view *in = call->input;
    struct rule_place place;
    struct list tags;
    int r = look_up(call, in->bus, in->name, &place) ?: classic_read_tags(call, in->tags, &tags);
    if (r < 0)
        return r;
    r = (call->resource ? call_authorize(call, place.arn, call->resource)
                        : call_authorize_new(call, place.arn, tags))
            ?: check_bus(call, &place.bus);
    if (r < 0)
        return r;
    const struct resource_record *bus = &place.bus.resource->record;
    struct resource_record record = {
        .arn = place.arn,
        .account = call->account,
        .region = bus->region,
        .name = in->name,
        .tags = tags,
        .rule = {true, bus->number, bus->name, slice_unless_empty(in->pattern),
                 slice_unless_empty(in->schedule), slice_or(in->state, SLICE("ENABLED")),
                 in->description, in->role_arn, clock_wall_ms(), clock_wall_ms()},
    };
    r = check_definition(call, &record.rule)
            ?: check_filters(call, record) ?: classic_check_role(call, in->role_arn);
    if (r < 0 || call->resource)
        return r ?: redefine(call, record.rule);
    call_aim(call, place.bus.resource); /* So the warrant lapses if the bus goes. */
    call->explain = call_mind_namesake;
    return call_commit(call, COMMAND_CREATE, &record, reply);
}

static int describe_rule(struct call *call) {
    int r = find(call);
    if (r == 0)
        reply(call);
    return r;
}

static int switch_rule(struct call *call) {
    int r = find(call);
    if (r < 0)
        return r;
    struct rule_record rule = call->resource->record.rule;
    if (call->operation == &operation_disable_rule)
        rule.state = SLICE("DISABLED");
    else if (!rule_is_enabled(&rule))
        rule.state = SLICE("ENABLED");
    return redefine(call, rule);
}

static int delete_rule(struct call *call) {
    const struct rule_view *in = call->input;
    struct rule_place place;
    int r = look_up(call, in->bus, in->name, &place)
                ?: call_authorize(call, place.arn, call->resource) ?: check_bus(call, &place.bus);
    if (r == 0 && !call->resource)
        call_reply_empty(call);
    else if (r == 0) {
        g_autoptr(GPtrArray) targets =
            catalog_list_parts(call->on->api->catalog, &call->resource->record);
        r = targets->len > 0 ? call_refuse(call, "Rule can't be deleted since it has targets.")
                             : call_delete_found(call, call_reply_empty);
    }
    return r;
}

static void tell_name(struct call *call, const struct resource *rule, void *ret) {
    *(struct slice *)ret = rule->record.name;
}

/* Another account's bus is as if it were not there. */
static int list_rules(struct call *call) {
    const struct list_request *in = call->input;
    struct classic_bus bus;
    int r = classic_look_up_bus(call, in->bus_arn, &bus);
    if (r < 0)
        return r;
    if (!bus.resource || !slice_equal(bus.resource->record.account, call->account))
        return classic_not_found(call, RESOURCE_CLASSIC_BUS, bus.name);
    struct catalog_query query = {RESOURCE_RULE, call->account,
                                  .parent = bus.resource->record.number,
                                  .target_arn = in->target_arn};
    return in->target_arn.data ? call_reply_page(call, query, sizeof(struct slice), tell_name)
                               : call_reply_page(call, query, sizeof(struct rule_view), describe);
}

static int test_pattern(struct call *call) {
    const struct rule_view *in = call->input;
    struct error cause;
    int r = classic_check_pattern(call, in->pattern);
    if (r < 0)
        return r;
    if (!slice_starts_with(slice_trim(in->event), SLICE("{")) ||
        json_check(in->event, &call->on->scratch, &cause) < 0)
        return call_refuse(call, "Parameter Event is not valid.");
    struct filter_configuration filters = part_filters(in->pattern, &call->arena);
    struct filter_set *set;
    r = filter_set_compile(&filters, &set, call->error);
    if (r < 0)
        return r;
    enum verdict verdict =
        filter_set_decide(set, &(struct event){.kind = EVENT_JSON, .data = in->event}, NULL);
    filter_set_free(set);
    if (verdict == VERDICT_UNDECIDED)
        return call_refuse(call,
                           "Parameter Event is not valid. Reason: It repeats keys in too many "
                           "arrays for the pattern to be decided.");
    call_reply(call, &(struct rule_view){.result = NUMBER(verdict == VERDICT_YES)});
    return 0;
}

const struct handler classic_rule_handlers[] = {
    {&operation_put_rule, put_rule, RUNS_CAUGHT_UP, FOR_OWNER},
    {&operation_describe_rule, describe_rule, RUNS_CAUGHT_UP, FOR_OWNER, DESCRIBES},
    {&operation_enable_rule, switch_rule, RUNS_CAUGHT_UP, FOR_OWNER},
    {&operation_disable_rule, switch_rule, RUNS_CAUGHT_UP, FOR_OWNER},
    {&operation_delete_rule, delete_rule, RUNS_CAUGHT_UP, FOR_OWNER},
    {&operation_list_rules, list_rules, RUNS_CAUGHT_UP, FOR_ACCOUNT, DESCRIBES},
    {&operation_list_rule_names, list_rules, RUNS_CAUGHT_UP, FOR_ACCOUNT, DESCRIBES},
    {&operation_test_event_pattern, test_pattern, RUNS_CAUGHT_UP, FOR_ACCOUNT, DESCRIBES},
    {0},
};
