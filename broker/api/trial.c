/* TestEvents. The work is done on the thread for runaway expressions, where accounts take turns, so
 * it holds up neither an I/O loop nor a healthy subscriber. */
#include "broker/model/trial.h"

#include "base/clock.h"
#include "broker/api/away.h"
#include "broker/api/handlers.h"
#include "broker/language/explain.h"
#include "broker/language/filter.h"
#include "broker/targets/parameters.h"
#include "broker/targets/recipe.h"
#include "protocol/json.h"

#define OUTPUT_BYTES_MAX (4 * MiB)
#define MISMATCHES_MAX 20

struct trial {
    struct call *call;
    const atomic_bool *is_abandoned;
    struct filter_set *filters;
    struct jsonata *expression;
    int64_t time_left_us; /* The events share both of these. */
    size_t bytes_left;
    int status;
    struct trial_reply reply;
};

static int compile(struct trial *t, const struct trial_request *in) {
    struct call *call = t->call;
    int r =
        in->filters.filters.count ? filter_set_compile(&in->filters, &t->filters, call->error) : 0;
    if (r < 0 || !in->expression.data)
        return r;
    struct jsonata_error cause;
    if (jsonata_compile(expression_unwrap(in->expression, &call->arena), &t->expression, &cause) <
        0)
        return call_refuse(call, "The expression is not valid: %s at position %zu: %s", cause.code,
                           cause.position, cause.text);
    return 0;
}

static void try_filters(struct trial *t, struct slice event, struct trial_result *result) {
    struct arena *arena = &t->call->arena;
    AUTO_ARENA scratch = {0};
    struct explanation why = t->filters ? filter_set_explain_json(t->filters, event, &scratch)
                                        : (struct explanation){.verdict = VERDICT_YES};
    size_t count = MIN(why.count, MISMATCHES_MAX);
    struct trial_mismatch *mismatches = ARENA_NEW(arena, struct trial_mismatch, count);
    for (size_t i = 0; i < count; i++)
        mismatches[i] = (struct trial_mismatch){true, arena_copy(arena, why.mismatches[i].field),
                                                arena_copy(arena, why.mismatches[i].text)};
    result->mismatches = LIST(mismatches, count);
    result->verdict = why.verdict == VERDICT_YES  ? SLICE("MATCHED")
                      : why.verdict == VERDICT_NO ? SLICE("FILTERED_OUT")
                                                  : SLICE("UNDECIDED");
}

static void give_up(struct trial_result *result, const char *reason) {
    result->error_code = SLICE("U1001");
    result->error_message = slice_from_string(reason);
}

static void keep_output(struct trial *t, struct jsonata_result value, struct trial_result *result) {
    AUTO_BUFFER quoted = {0};
    if (value.kind == JSONATA_STRING) {
        text_add_json_string(&quoted, value.text);
        value.text = buffer_slice(&quoted);
    }
    if (value.text.size > t->bytes_left) {
        give_up(result, "The outputs of one request may have 4 MiB in all");
    } else if (value.kind != JSONATA_NOTHING) {
        t->bytes_left -= value.text.size;
        result->output = arena_copy(&t->call->arena, value.text);
    }
}

static void try_expression(struct trial *t, struct slice event, struct trial_result *result) {
    if (t->time_left_us <= 0) {
        give_up(result, "Not tried: the events before it used up the request's time");
        return;
    }
    struct jsonata_machine *m = workshop_machine(call_workshop(t->call), TIER_RUNAWAY);
    struct jsonata_limits limits = JSONATA_LIMITS;
    limits.time_us = t->time_left_us;
    struct jsonata_error cause;
    struct jsonata_result value;
    const struct cooking timer = {.clock = CLOCK_THREAD_CPUTIME_ID};
    int64_t began_us = cooking_now_us(&timer);
    jsonata_reset(m, clock_wall_ms());
    int r = jsonata_bind(m, "events", event, &cause)
                ?: jsonata_evaluate(m, t->expression, limits, &value, &cause);
    t->time_left_us -= cooking_now_us(&timer) - began_us;
    if (r < 0) {
        result->error_code = arena_copy(&t->call->arena, slice_from_string(cause.code));
        result->error_message =
            arena_printf(&t->call->arena, "At position %zu: %s", cause.position, cause.text);
    } else {
        keep_output(t, value, result);
    }
    jsonata_reset(m, 0);
}

static bool has_data(struct slice event) {
    yyjson_doc *doc = yyjson_read(event.data, event.size, YYJSON_READ_NUMBER_AS_RAW);
    bool has = yyjson_obj_get(yyjson_doc_get_root(doc), "Data") != NULL;
    yyjson_doc_free(doc);
    return has;
}

static int try_event(struct trial *t, size_t index, struct slice text,
                     struct trial_result *result) {
    struct call *call = t->call;
    if (*t->is_abandoned || call->on->api->is_draining)
        return error_set(call->error, FAULT_UNAVAILABLE, "This node is stopping; try again");
    AUTO_BUFFER scratch = {0};
    struct error cause;
    if (json_check(text, &scratch, &cause) < 0)
        return call_refuse(call, "Event %zu is not valid JSON: %s", index + 1, cause.text);
    if (!has_data(text))
        return call_refuse(call, "Event %zu must be an object with its payload in Data", index + 1);
    result->set = true;
    try_filters(t, text, result);
    if (t->expression)
        try_expression(t, text, result);
    return 0;
}

static void answer(struct call *call) {
    struct trial *t = call->notes;
    if (t->status < 0)
        call_fail(t->call);
    else
        call_reply(t->call, &t->reply);
}

static void work(struct call *call) {
    struct trial *t = call->notes;
    const struct trial_request *in = t->call->input;
    const struct slice *events = in->events.items;
    struct trial_result *results =
        ARENA_NEW(&t->call->arena, struct trial_result, in->events.count);
    t->reply.results = LIST(results, in->events.count);
    t->status = compile(t, in);
    for (size_t i = 0; t->status == 0 && i < in->events.count; i++)
        t->status = try_event(t, i, events[i], &results[i]);
    g_clear_pointer(&t->filters, filter_set_free);
    g_clear_pointer(&t->expression, jsonata_free);
}

static int test_events(struct call *call) {
    int r = call_reserve(call, OUTPUT_BYTES_MAX);
    if (r < 0)
        return r;
    struct trial *t = call->notes = ARENA_NEW(&call->arena, struct trial, 1);
    *t = (struct trial){
        .call = call,
        .is_abandoned = http_client_is_gone(call->connection),
        .time_left_us = JSONATA_LIMITS.time_us,
        .bytes_left = OUTPUT_BYTES_MAX,
    };
    call_work_away(call, TIER_RUNAWAY, work, answer);
    return 0;
}

const struct handler trial_handlers[] = {
    {&operation_test_events, test_events, RUNS_CAUGHT_UP, FOR_ACCOUNT, DESCRIBES},
    {0},
};
