#include "broker/model/read.h"

#include "base/clock.h"
#include "base/log.h"
#include "broker/api/classic.h"
#include "broker/api/handlers.h"
#include "broker/api/read_search.h"
#include "broker/state/part.h"
#include "broker/state/publish_writer.h"
#include "storage/log_keys.h"

static int find_range(struct call *call, struct search_place *ret) {
    const struct read_request *in = call->input;
    struct bus_log *log = call->resource->log;
    int64_t from_ms = bus_retention_start_ms(&call->resource->record, clock_wall_ms());
    uint64_t first = 0;
    int r =
        log_offset_at(log, MAX(from_ms, number_or(in->from_time_ms, from_ms)), &first, call->error);
    if (r < 0)
        return r;
    uint64_t end = ret->end_offset = log->end_offset;
    if (in->next_token.data) {
        if (!search_place_parse(in->next_token, end, ret) ||
            (ret->waypoint_count > 0) != (in->group_id.data != NULL))
            return refuse_next_token(call->error);
    } else {
        if (in->to_time_ms.set && in->to_time_ms.value < INT64_MAX)
            r = log_offset_at(log, in->to_time_ms.value + 1, &ret->end_offset, call->error);
        if (text_parse_decimal(in->from_sequence_number, &ret->first_offset))
            ret->first_offset -= SEQUENCE_NUMBER_BASE;
        else if (in->last.set)
            ret->first_offset = ret->end_offset - MIN(ret->end_offset, (uint64_t)in->last.value);
    }
    ret->first_offset = MAX(ret->first_offset, first);
    return r;
}

static int compile_pattern(struct call *call, struct filter_set **ret) {
    struct filter_configuration filters =
        part_filters(((const struct read_request *)call->input)->pattern, &call->arena);
    return filters.set ? filter_set_compile(&filters, ret, call->error) : 0;
}

static void search_and_reply(struct call *call) {
    struct search *s = call->notes;
    const struct search_place *place = &s->place;
    uint64_t follow_offset = MAX(place->first_offset, place->end_offset);
    int r = compile_pattern(call, &s->filters) ?: search_step(s, call->error);
    filter_set_free(s->filters);
    if (r < 0) {
        if (r != -ENOKEY && r != -FAULT_INVALID_INPUT)
            log_error("%s", call->error->text);
        call_fail(call);
        return;
    }
    uint64_t remaining = search_is_finished(s) ? 0 : place->end_offset - place->first_offset;
    struct read_reply reply = {
        .events = LIST(s->events, s->count),
        .next_sequence_number = sequence_number_text(
            s->is_backward ? follow_offset : place->first_offset, &call->arena),
        .next_token = remaining > 0 ? search_place_text(place, &call->arena) : (struct slice){0},
        .scanned_count = NUMBER((int64_t)s->scanned_count),
        .remaining_count = NUMBER((int64_t)remaining),
    };
    call_reply(call, &reply);
}

static void find_group(struct proposal *query, struct state *state) {
    const struct call *call = call_of(query);
    struct search *s = call->notes;
    uint8_t key[GROUP_KEY_BYTES];
    publish_group_key(call->on->api->identity->hash_key, s->group_account, s->group_id, key);
    const struct bus_state *bus = state_find_bus(state, s->log->bus);
    if (!bus) {
        resource_not_found(call->resource->record.arn, call->error);
        return;
    }
    struct group_place last = group_table_find(&bus->groups, key);
    s->place.waypoints[0] = last.last_offset;
    s->place.waypoint_count = last.sequence > 0;
}

static int check_request(struct call *call, const struct read_request *in) {
    if (!!in->from_sequence_number.data + in->from_time_ms.set + in->last.set > 1)
        return call_refuse(call, "Give at most one of FromSequenceNumber, FromTime and Last");
    if (in->from_time_ms.set && in->from_time_ms.value > number_or(in->to_time_ms, INT64_MAX))
        return call_refuse(call, "FromTime must not be after ToTime");
    if (in->group_account.data && !in->group_id.data)
        return call_refuse(call, "GroupAccount needs an EventGroupId");
    return 0;
}

static int read_events(struct call *call) {
    const struct read_request *in = call->input;
    int r = check_request(call, in) ?: classic_prepare_arn(call, in->bus_arn) ?: call_find(call, in->bus_arn) ?: bus_log_check_unlocked(call->resource->log, call->error);
    if (r < 0)
        return r;

    const struct resource_record *bus = &call->resource->record;
    size_t count_max = number_or(in->max_results, READ_EVENTS_DEFAULT);
    struct search *s = call->notes = ARENA_NEW(&call->arena, struct search, 1);
    *s = (struct search){
        .log = call->resource->log,
        .view = {call->on->ids, bus->number, bus->region, 0},
        .is_backward = slice_is(in->order, READ_NEWEST_FIRST),
        .group_id = in->group_id,
        .group_account = slice_or(in->group_account, call->account),
        .count_max = count_max,
        .text = &call->on->scratch,
        .events = ARENA_NEW(&call->arena, struct slice, count_max),
    };
    r = find_range(call, &s->place);
    if (r < 0 && r != -ENOKEY && r != -FAULT_INVALID_INPUT)
        log_error("%s", call->error->text);
    if (r < 0)
        return r;
    if (in->group_id.data && !in->next_token.data)
        call_query(call, find_group, search_and_reply);
    else
        search_and_reply(call);
    return 0;
}

const struct handler read_handlers[] = {
    {&operation_read_events, read_events, RUNS_CAUGHT_UP, FOR_OWNER, REVEALS},
    {0},
};
