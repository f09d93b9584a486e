#include "cli/unmatched.h"

#include <inttypes.h>

#include "base/text.h"
#include "broker/model/unmatched.h"
#include "cli/commands.h"
#include "cli/interrupt.h"
#include "cli/resources.h"

/* The count is a moment behind, and what was just published is what people look for. */
#define PATIENCE_MS (2 * SECOND_MS)
#define POLL_MS 50

static struct slice time_cell(struct session *s, struct number time_ms) {
    AUTO_BUFFER text = {0};
    if (time_ms.set)
        text_add_time(&text, time_ms.value, TIME_SECONDS);
    return time_ms.set ? arena_copy(&s->arena, buffer_slice(&text)) : SLICE("-");
}

static const char *events(int64_t count) {
    return count == 1 ? "event" : "events";
}

/* Asks until the events that were there at first have been counted, or patience runs out. */
static int fetch(struct session *s, const struct operation *operation, struct slice bus_arn,
                 struct census_view *ret) {
    int64_t until_ms = clock_steady_ms() + PATIENCE_MS;
    for (uint64_t end = 0;; interrupt_wait(-1, POLL_MS)) {
        *ret = (struct census_view){0};
        uint64_t next;
        int r = session_call(s, operation, &(struct arn_request){.arn = bus_arn}, ret);
        if (r < 0 || !text_parse_decimal(ret->next_sequence_number, &next))
            return r;
        end = end ?: next + ret->uncounted.value;
        if (next >= end || clock_steady_ms() >= until_ms)
            return 0;
    }
}

static void print_types(struct session *s, const struct census_view *view) {
    const struct tally_view *types = view->types.items;
    AUTO_TABLE table = {0};
    REPORT_ROW(&table, SLICE("SOURCE"), SLICE("TYPE"), SLICE("EVENTS"), SLICE("FIRST"),
               SLICE("LAST"), SLICE("SAMPLE"));
    for (size_t i = 0; i < view->types.count; i++) {
        const struct list *samples = &types[i].sample_ids;
        REPORT_ROW(&table, report_or_dash(types[i].source), report_or_dash(types[i].type),
                   report_count(&s->arena, types[i].count.value), time_cell(s, types[i].first_ms),
                   time_cell(s, types[i].last_ms),
                   samples->count > 0 ? *(const struct slice *)samples->items : SLICE("-"));
    }
    report_print_gap();
    report_print_table(&table);
    if (view->other_count.value > 0)
        report_print_line("and %" PRId64 " of other sources and types", view->other_count.value);
    report_print_gap();
    for (size_t i = 0; i < view->types.count; i++) {
        if (types[i].reason.data)
            report_print_line("%.*s: %.*s", SLICE_ARGS(report_or_dash(types[i].type)),
                              SLICE_ARGS(types[i].reason));
    }
    if (types->sample_ids.count > 0)
        report_print_line("To follow one: trestle trace %.*s",
                          SLICE_ARGS(*(const struct slice *)types->sample_ids.items));
}

static int show_bus(struct session *s, const struct operation *operation, const char *bus,
                    const char *what) {
    struct census_view view;
    struct slice arn;
    int r = resource_open_any_bus(s, bus, &arn) ?: fetch(s, operation, arn, &view);
    if (r != 0)
        return r;
    if (s->json) {
        report_print_value(operation->output, &view);
        return 0;
    }
    report_print_line("%" PRId64 " %s on %.*s %s", view.count.value, events(view.count.value),
                      SLICE_ARGS(view.name), what);
    if (view.uncounted.value > 0)
        report_print_line("Still to be counted: the last %" PRId64 " %s", view.uncounted.value,
                          events(view.uncounted.value));
    if (view.types.count > 0)
        print_types(s, &view);
    return 0;
}

int unmatched_run_for_bus(const char *summary, const char *example,
                          const struct operation *operation, const char *what, int argc,
                          char **argv) {
    AUTO_SESSION s = {0};
    const struct option_row options[] = {SESSION_OPTIONS(s), {0}};
    const struct usage usage = {"BUS", 1, 1, summary, options, WORDS(example)};
    return session_status(&s, show_bus(&s, operation, options_parse(&usage, argc, argv)[0], what));
}

static int show_buses(struct session *s) {
    AUTO_BUFFER all = {0};
    struct count_unmatched_request request = {0};
    do {
        struct count_unmatched_reply page = {0};
        int r = session_call(s, &operation_count_unmatched, &request, &page);
        if (r < 0)
            return r;
        buffer_add(&all,
                   slice_make(page.buses.items, page.buses.count * sizeof(struct census_view)));
        request.next_token = page.next_token;
    } while (request.next_token.data);

    struct census_view *buses = (void *)all.data;
    size_t count = all.size / sizeof *buses;
    if (s->json) {
        report_print_value(operation_count_unmatched.output,
                           &(struct count_unmatched_reply){.buses = LIST(buses, count)});
        return 0;
    }
    AUTO_TABLE table = {0};
    REPORT_ROW(&table, SLICE("BUS"), SLICE("UNMATCHED"), SLICE("LAST"), SLICE("UNCOUNTED"));
    for (size_t i = 0; i < count; i++)
        REPORT_ROW(&table,
                   arena_printf(&s->arena, "%s%.*s",
                                resource_is_classic_bus(buses[i].bus_arn) ? "classic:" : "",
                                SLICE_ARGS(buses[i].name)),
                   report_count(&s->arena, buses[i].count.value), time_cell(s, buses[i].last_ms),
                   report_count(&s->arena, buses[i].uncounted.value));
    report_print_table(&table);
    return 0;
}

int command_unmatched(int argc, char **argv) {
    AUTO_SESSION s = {0};
    const struct option_row options[] = {SESSION_OPTIONS(s), {0}};
    const struct usage usage = {
        "[BUS]",
        0,
        1,
        "Count each bus's events that no subscriber or rule matched.\n"
        "With a BUS, list them by source and type, each with a sample to trace.",
        options,
        WORDS("trestle unmatched", "trestle unmatched orders")};
    const char *bus = options_parse(&usage, argc, argv)[0];
    if (!bus)
        return session_status(&s, session_open(&s) ?: show_buses(&s));
    return session_status(
        &s, show_bus(&s, &operation_list_unmatched, bus, "matched no subscriber or rule"));
}
