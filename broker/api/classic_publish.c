/* The classic API's PutEvents. Its entries can name several buses, and then each bus's are one
 * command, in turn. */
#include "broker/api/classic_publish.h"

#include "base/limits.h"
#include "broker/api/authority.h"
#include "broker/api/call_screening.h"
#include "broker/api/classic.h"
#include "broker/api/handlers.h"
#include "broker/state/account.h"
#include "protocol/json.h"

#define ENTRIES_MAX MAX(CLASSIC_ENTRIES_MAX, PARTNER_ENTRIES_MAX)

struct entry_state {
    struct resource *bus; /* NULL once it has its result. */
    char id[UUID_CHARS];
};

struct publish {
    struct call_screening check; /* Its reasons are for the items. */
    const struct classic_entry *entries;
    size_t count;
    bool stops_at_failure;
    bool has_several_buses;
    bool has_stored; /* From then on the call cannot fail as a whole, or it would be sent again. */
    struct entry_state states[ENTRIES_MAX];
    struct publish_result results[ENTRIES_MAX];
    struct item_result items[ENTRIES_MAX];
    struct publish_writer writer;
};

static bool has_result(const struct publish *p, size_t i) {
    return p->results[i].event_id.data || p->results[i].error_code.data;
}

static void fail_entry(struct publish *p, size_t i, const char *code, struct slice message) {
    p->results[i] =
        (struct publish_result){.error_code = slice_from_string(code), .error_message = message};
    if (p->states[i].bus)
        p->states[i].bus->log->refused_count++;
    p->states[i].bus = NULL;
}

/* Whether it has failed the entry, since the one before it has failed. */
static bool hold_back(struct publish *p, size_t i) {
    bool is_held = p->stops_at_failure && i > 0 && p->results[i - 1].error_code.data;
    if (is_held)
        fail_entry(p, i, NOT_ATTEMPTED_CODE, SLICE(NOT_ATTEMPTED_MESSAGE));
    return is_held;
}

/* False if that has failed the entry. */
static bool check_members(struct call *call, struct publish *p, size_t i) {
    const struct envelope_entry *entry = &p->entries[i].envelope;
    const char *missing = entry->source.size == 0        ? "Source"
                          : entry->detail_type.size == 0 ? "DetailType"
                          : entry->detail.size == 0      ? "Detail"
                                                         : NULL;
    if (missing)
        fail_entry(p, i, "InvalidArgument",
                   arena_printf(&call->arena,
                                "Parameter %s is not valid. Reason: %s is a required argument.",
                                missing, missing));
    return !missing;
}

static void check_entry(struct call *call, struct publish *p, size_t i) {
    const struct envelope_entry *entry = &p->entries[i].envelope;
    struct error cause;
    if (!check_members(call, p, i))
        return;
    if (!slice_starts_with(slice_trim(entry->detail), SLICE("{")) ||
        json_check(entry->detail, &call->on->scratch, &cause) < 0)
        fail_entry(p, i, "MalformedDetail", SLICE("Detail is malformed."));
    else if (!may_publish_source(call->account, &p->states[i].bus->record, entry->source))
        fail_entry(p, i, "NotAuthorizedForSourceException",
                   SLICE("Not authorized for the source. Only root may publish an aws. source, and "
                         "only to a default bus."));
}

/* One denied entry fails them all. */
static int find_buses(struct call *call, struct publish *p) {
    struct classic_bus bus = {0};
    struct slice reference = {0};
    call->facts.publishes = true;
    for (size_t i = 0; i < p->count; i++) {
        const struct classic_entry *entry = &p->entries[i];
        if (has_result(p, i))
            continue;
        call->facts.event.source = entry->envelope.source;
        call->facts.event.detail_type = entry->envelope.detail_type;
        int r = 0;
        if (!bus.arn.data || !slice_equal(entry->bus, reference)) {
            p->has_several_buses |= bus.arn.data != NULL;
            reference = entry->bus;
            r = classic_look_up_bus(call, reference, &bus)
                    ?: call_authorize(call, bus.arn, bus.resource);
        } else if (permit_depends_on_event(&call->permit)) {
            r = permit_check_again(&call->permit, call->error);
        }
        if (r == 0 && !bus.resource && call->may_lag)
            r = classic_not_found(call, RESOURCE_CLASSIC_BUS, bus.name);
        if (r < 0)
            return r;
        p->states[i].bus = bus.resource;
    }
    return 0;
}

static int route_entries(struct call *call, struct publish *p, entry_router *router) {
    const struct resource *last = NULL;
    for (size_t i = 0; i < p->count; i++) {
        if (has_result(p, i))
            continue;
        struct resource *bus = NULL;
        struct error refusal;
        int r = router(call, &p->entries[i], &bus, &refusal);
        if (r < 0)
            return r;
        p->states[i].bus = bus;
        p->has_several_buses |= bus && last && bus != last;
        last = bus ?: last;
        if (!bus && check_members(call, p, i))
            fail_entry(p, i, fault_name(refusal.code),
                       arena_copy(&call->arena, slice_from_string(refusal.text)));
    }
    return 0;
}

static void check_entries(struct call *call, struct publish *p) {
    for (size_t i = 0; i < p->count; i++) {
        if (hold_back(p, i))
            continue;
        if (p->states[i].bus)
            check_entry(call, p, i);
        else if (!has_result(p, i))
            fail_entry(p, i, fault_name(FAULT_NOT_FOUND),
                       arena_printf(&call->arena, "Event bus %.*s does not exist.",
                                    SLICE_ARGS(slice_or(p->entries[i].bus, SLICE("default")))));
    }
}

/* Fails the entries for that bus, or with NULL all that are left, with the call's error. */
static void fail_entries(struct call *call, struct publish *p, const struct resource *bus) {
    int code = call->error->code == ENOKEY ? FAULT_ACCESS_DENIED : call->error->code;
    struct slice message = arena_copy(&call->arena, slice_from_string(call->error->text));
    for (size_t i = 0; i < p->count; i++) {
        if (!has_result(p, i) && (!bus || p->states[i].bus == bus))
            fail_entry(p, i, fault_name(code), message);
    }
    call->error->code = 0;
}

static int go_on(struct call *call);

static void finish(struct call *call) {
    struct publish *p = call->notes;
    uint64_t offsets[ENTRIES_MAX];
    char ids[ENTRIES_MAX][UUID_CHARS];
    size_t count = 0;
    for (size_t i = 0; i < p->count; i++)
        offsets[i] = p->items[i].offset;
    event_ids_write(call->on->ids, ID_EVENT, call->resource->record.number, offsets, p->count, ids);
    for (size_t i = 0; i < p->count; i++) {
        struct entry_state *state = &p->states[i];
        if (state->bus != call->resource)
            continue;
        size_t item = count++;
        if (hold_back(p, i))
            continue;
        if (p->check.screening.reasons && p->check.screening.reasons[item].data) {
            fail_entry(p, i, CONTRACT_VIOLATION_CODE, p->check.screening.reasons[item]);
            contract_count_rejection(call->resource->contract);
            continue;
        }
        p->results[i].event_id = slice_make(memcpy(state->id, ids[item], UUID_CHARS), UUID_CHARS);
        state->bus = NULL;
        p->has_stored = true;
    }
    if (go_on(call) < 0)
        call_fail(call);
}

static void explain(struct call *call) {
    struct publish *p = call->notes;
    if (p->has_several_buses && call->error->code != ESTALE)
        fail_entries(call, p, call->resource);
}

static void write_command(struct call *call, struct publish *p) {
    p->writer = (struct publish_writer){
        .command = &call->proposal.command,
        .bodies = &call->proposal.outcome.bodies,
        .hash_key = call->on->api->identity->hash_key,
        .publisher = {call->account, call->access_key_id, call->address},
    };
    size_t count = 0, bytes = 0;
    for (size_t i = 0; i < p->count; i++) {
        count += p->states[i].bus == call->resource;
        bytes += envelope_entry_bytes(&p->entries[i].envelope);
    }
    publish_reserve(&p->writer, bytes, count);
    publish_begin(&p->writer, COMMAND_PUBLISH, call->resource->record.number, count);
    for (size_t i = 0; i < p->count; i++) {
        if (p->states[i].bus != call->resource)
            continue;
        struct envelope_entry entry = p->entries[i].envelope;
        struct event_history history = {.trace_header = p->entries[i].trace_header};
        entry.detail = json_compact(entry.detail, &call->on->scratch);
        publish_add_envelope(&p->writer, &entry, NULL, history.trace_header.data ? &history : NULL);
    }
}

static int send_on(struct call *call) {
    struct publish *p = call->notes;
    if (!call_screen(call, &p->writer, send_on))
        return 0;
    if (p->stops_at_failure)
        publish_stop_at_refusal(&p->writer);
    int r = publish_end(&p->writer, call->resource->log, call->error);
    call->proposal.outcome.items = p->items;
    call->explain = explain;
    if (r == 0)
        call_propose(call, finish);
    if (r == 0 || !p->has_several_buses)
        return r;
    fail_entries(call, p, call->resource);
    return go_on(call);
}

/* Proposes the next bus's entries, or replies. */
static int go_on(struct call *call) {
    struct publish *p = call->notes;
    struct publish_reply reply = {.failed_count = NUMBER(0), .results = LIST(p->results, p->count)};
    for (size_t i = 0; i < p->count; i++) {
        if (p->states[i].bus) {
            call_aim(call, p->states[i].bus);
            write_command(call, p);
            return send_on(call);
        }
        reply.failed_count.value += p->results[i].error_code.data != NULL;
    }
    call_reply(call, &reply);
    return 0;
}

int classic_publish(struct call *call, entry_router *router) {
    const struct classic_publish_request *in = call->input;
    const struct classic_entry *entries = in->entries.items;
    if (in->endpoint_id.data)
        return call_refuse(call, "EndpointId is not supported: there are no global endpoints.");
    size_t bytes = 0;
    for (size_t i = 0; i < in->entries.count; i++)
        bytes += envelope_entry_bytes(&entries[i].envelope);
    if (bytes >= PUBLISH_BYTES_MAX)
        return call_refuse(call, "Total size of the entries in the request is over the limit.");

    /* There are notes already if the handler is running again. */
    struct publish *p = call->notes = call->notes ?: ARENA_NEW(&call->arena, struct publish, 1);
    p->entries = entries;
    p->count = in->entries.count;
    p->stops_at_failure = in->stops_at_failure.value;
    int r = router ? route_entries(call, p, router) : find_buses(call, p);
    if (r == CALL_GOES_ON || (r < 0 && !p->has_stored))
        return r;
    if (p->stops_at_failure && p->has_several_buses)
        return call_refuse(call, "With " STOP_AT_FAILURE_MEMBER ", all entries must name one bus.");
    if (r < 0) {
        fail_entries(call, p, NULL);
        call->is_authorized = true; /* For what it has stored. */
    }
    check_entries(call, p);
    return go_on(call);
}

static int put_events(struct call *call) {
    return classic_publish(call, NULL);
}

const struct handler classic_publish_handlers[] = {
    {&operation_put_classic_events, put_events, RUNS_AT_ONCE, FOR_GRANTEE, CARRIES_EVENTS},
    {0},
};
