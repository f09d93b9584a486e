/* How far subscribers and rules' targets are behind, why, and what to do about it. */
#include <inttypes.h>

#include "broker/model/delivery.h"
#include "cli/rules.h"
#include "cli/subscriber.h"

static int64_t lag_of(const struct subscriber_status *status) {
    return status->unread_events.value + status->pending_events.value;
}

/* In its two largest units. */
static struct slice age_text(struct session *s, struct number time_ms) {
    static const int64_t unit_ms[] = {DAY_MS, HOUR_MS, MINUTE_MS, SECOND_MS};
    static const char units[] = "dhms";
    if (!time_ms.set)
        return SLICE("-");
    int64_t age_ms = MAX(clock_wall_ms() - time_ms.value, 0);
    for (size_t i = 0; i + 1 < G_N_ELEMENTS(unit_ms); i++) {
        if (age_ms >= unit_ms[i])
            return arena_printf(&s->arena, "%" PRId64 "%c%" PRId64 "%c", age_ms / unit_ms[i],
                                units[i], age_ms % unit_ms[i] / unit_ms[i + 1], units[i + 1]);
    }
    return arena_printf(&s->arena, "%" PRId64 "s", age_ms / SECOND_MS);
}

static void print_summary(struct session *s, const struct subscriber_status *status) {
    report_print_line("State         %.*s", SLICE_ARGS(status->state));
    report_print_line("Target        %.*s", SLICE_ARGS(status->target_state));
    report_print_line("Lag           %" PRId64 " (%" PRId64 " pending, %" PRId64 " unread)",
                      lag_of(status), status->pending_events.value, status->unread_events.value);
    if (status->oldest_owed_ms.set)
        report_print_line("Oldest owed   %s old, sequence number %.*s",
                          age_text(s, status->oldest_owed_ms).data,
                          SLICE_ARGS(status->oldest_owed_sequence_number));
    report_print_line("Calls         %" PRId64 " in flight, of %" PRId64 " allowed now",
                      status->calls_in_flight.value, status->concurrency.value);
    report_print_line("Retrying      %" PRId64, status->retrying_events.value);
    report_print_line("Failure list  %" PRId64, status->failed_events.value);
    if (status->expired_events.value > 0)
        report_print_line("Expired       %" PRId64 ", never delivered",
                          status->expired_events.value);
    if (status->last_error.data)
        report_print_line("Last error    %s ago: %.*s", age_text(s, status->last_error_ms).data,
                          SLICE_ARGS(status->last_error));
}

static void print_retrying(struct session *s, const struct subscriber_status *status) {
    if (status->retrying.count == 0)
        return;
    AUTO_TABLE table = {0};
    REPORT_ROW(&table, SLICE("RETRYING"), SLICE("ATTEMPTS"), SLICE("HOLDS BACK"), SLICE("GROUP"));
    for (size_t i = 0; i < status->retrying.count; i++) {
        const struct retrying_event *e = (struct retrying_event *)status->retrying.items + i;
        REPORT_ROW(&table, e->event_id, report_count(&s->arena, e->attempts.value),
                   report_count(&s->arena, e->events_behind.value), e->group_id);
    }
    report_print_gap();
    report_print_table(&table);
    int64_t more = status->retrying_events.value - (int64_t)status->retrying.count;
    if (more > 0)
        report_print_line("and %" PRId64 " more", more);
}

/* `who` names the subscriber as the user did, so that the commands can be pasted. */
static void print_advice(const struct subscriber_status *status, const char *who, bool is_route) {
    bool is_paused = slice_is(status->state, "STOPPED");
    bool is_down = slice_is(status->target_state, "DOWN");
    bool is_stuck = status->retrying.count > 0;
    bool has_failures = status->failed_events.value > 0;
    if (is_paused || is_down || is_stuck || has_failures)
        report_print_gap();
    if (is_paused)
        report_print_line("It is paused. To deliver again: trestle subscriber resume %s", who);
    if (is_down) {
        report_print_line("The target is down. Delivery goes on by itself once it answers.");
        if (!is_route)
            report_print_line("If it has moved: trestle subscriber update %s --url URL", who);
    } else if (is_stuck) {
        const struct retrying_event *oldest = status->retrying.items;
        report_print_line("To give up on the oldest retry: trestle subscriber skip %s %.*s", who,
                          SLICE_ARGS(oldest->event_id));
    }
    if (has_failures) {
        report_print_line("To see the failures: trestle failures %s", who);
        report_print_line("To send them again: trestle redrive %s --all", who);
    }
}

static int get_status(struct session *s, struct slice arn, struct subscriber_status *ret) {
    return session_call(s, &operation_describe_subscriber_status, &(struct arn_request){.arn = arn},
                        ret);
}

static void print_json(const struct subscriber_view *view, const struct subscriber_status *status) {
    struct subscriber_view identity = {
        .arn = view->arn, .name = view->name, .bus_arn = view->bus_arn};
    AUTO_REPORT report = {0};
    report_add(&report, operation_describe_subscriber.output, &identity);
    report_add(&report, operation_describe_subscriber_status.output, status);
    report_print(&report, true);
}

/* `name` and `bus` are as the user gave them. */
static int show_one(struct session *s, struct slice arn, const char *name, const char *bus) {
    struct subscriber_view view = {.arn = arn, .name = resource_name(arn)};
    struct subscriber_status status = {0};
    int r = s->json && !rules_is_route(arn) ? session_call(s, &operation_describe_subscriber,
                                                           &(struct arn_request){.arn = arn}, &view)
                                            : 0;
    if (r == 0)
        r = get_status(s, arn, &status);
    if (r < 0)
        return r;
    if (s->json) {
        print_json(&view, &status);
        return 0;
    }
    print_summary(s, &status);
    print_retrying(s, &status);
    print_advice(&status, bus ? arena_printf(&s->arena, "%s --bus %s", name, bus).data : name,
                 rules_is_route(arn));
    return 0;
}

#define LAG_HEADINGS                                                                               \
    SLICE("TARGET"), SLICE("LAG"), SLICE("AGE"), SLICE("RETRYING"), SLICE("FAILURES")
#define LAG_CELLS(s, status)                                                                       \
    slice_or((status).target_state, SLICE("-")), report_count(&(s)->arena, lag_of(&(status))),     \
        age_text(s, (status).oldest_owed_ms),                                                      \
        report_count(&(s)->arena, (status).retrying_events.value),                                 \
        report_count(&(s)->arena, (status).failed_events.value)

static int show_all(struct session *s, const char *bus) {
    struct slice bus_arn = {0};
    struct list own = {0};
    int r = bus ? resource_open_bus(s, bus, &bus_arn) : session_open(s);
    if (r == 0)
        r = resource_list_own_subscribers(s, bus_arn, (struct slice){0}, &own);
    if (r < 0)
        return r;
    AUTO_TABLE table = {0};
    REPORT_ROW(&table, SLICE("NAME"), SLICE("BUS"), SLICE("STATE"), LAG_HEADINGS);
    for (size_t i = 0; i < own.count; i++) {
        const struct subscriber_view *v = (struct subscriber_view *)own.items + i;
        struct subscriber_status status = {.state = SLICE("REVOKED")};
        r = v->is_revoked.value ? 0 : get_status(s, v->arn, &status);
        if (r == -FAULT_NOT_FOUND) /* Deleted since it was listed. */
            continue;
        if (r < 0)
            return r;
        if (s->json)
            print_json(v, &status);
        else
            REPORT_ROW(&table, v->name, resource_name(v->bus_arn), status.state,
                       LAG_CELLS(s, status));
    }
    if (!s->json)
        report_print_table(&table);
    return 0;
}

int subscriber_lag(int argc, char **argv) {
    AUTO_SESSION s = {0};
    const char *bus = NULL;
    const struct option_row options[] = {
        OPTION_STRING("bus", &bus, "BUS", "Look only at this bus's subscribers"),
        SESSION_OPTIONS(s),
        {0},
    };
    const struct usage usage = {"[SUBSCRIBER]",
                                0,
                                1,
                                "Show how far a subscriber is behind, and what holds it up.\n"
                                "With no name, show a line for each subscriber.",
                                options,
                                WORDS("trestle subscriber lag", "trestle subscriber lag billing")};
    const char *name = options_parse(&usage, argc, argv)[0];
    if (!name)
        return session_status(&s, show_all(&s, bus));
    struct slice arn = {0};
    int r = resource_open_recipient(&s, name, bus, &arn);
    return session_status(&s, r ?: show_one(&s, arn, name, bus));
}

/* What --json prints for a rule's target, before its status. */
struct route_row {
    bool set;
    struct slice arn;
    struct slice name;
    struct rule_view rule;
    struct slice target_arn;
};

/* clang-format off */
static const struct shape shape_route_row = STRUCTURE_OF(struct route_row,
    OPTIONAL(arn, "SubscriberArn", shape_string),
    OPTIONAL(name, "Name", shape_string),
    OPTIONAL(rule.bus, "EventBusName", shape_string),
    OPTIONAL(rule.state, "RuleState", shape_string),
    OPTIONAL(target_arn, "TargetArn", shape_string));
/* clang-format on */

static int show_routes(struct session *s, const struct list *routes) {
    AUTO_TABLE table = {0};
    REPORT_ROW(&table, SLICE("NAME"), SLICE("BUS"), SLICE("STATE"), LAG_HEADINGS, SLICE("TO"));
    for (size_t i = 0; i < routes->count; i++) {
        const struct rule_route *route = (struct rule_route *)routes->items + i;
        struct route_row row = {true, route->arn, route->name, *route->rule, route->target_arn};
        struct subscriber_status status = {0};
        int r = route->arn.data ? get_status(s, route->arn, &status) : 0;
        if (r == -FAULT_NOT_FOUND)
            continue;
        if (r < 0)
            return r;
        if (s->json) {
            AUTO_REPORT report = {0};
            report_add(&report, &shape_route_row, &row);
            report_add(&report, operation_describe_subscriber_status.output, &status);
            report_print(&report, true);
        } else {
            REPORT_ROW(&table, row.name, row.rule.bus, row.rule.state, LAG_CELLS(s, status),
                       slice_or(row.target_arn, SLICE("-")));
        }
    }
    if (!s->json)
        report_print_table(&table);
    return 0;
}

static int run_on_rules(bool is_list, const char *summary, const char *const *examples, int argc,
                        char **argv) {
    AUTO_SESSION s = {0};
    const char *bus = NULL;
    const struct option_row options[] = {
        OPTION_STRING("bus", &bus, "BUS", "Look only at this classic bus's rules"),
        SESSION_OPTIONS(s),
        {0},
    };
    const struct usage usage = {"[RULE[:TARGET_ID]]", 0, 1, summary, options, examples};
    const char *name = options_parse(&usage, argc, argv)[0];
    struct slice bus_arn = {0};
    struct list routes = {0};
    int r = session_open(&s) ?: bus ? resource_find_classic_bus(&s, bus, &bus_arn) : 0;
    r = r ?: rules_list(&s, bus_arn, name, &routes);
    if (r < 0)
        return session_status(&s, r);
    const struct rule_route *first = routes.items;
    if (is_list || !name || routes.count != 1 || !first->arn.data)
        return session_status(&s, show_routes(&s, &routes));
    return session_status(&s, show_one(&s, first->arn, first->name.data, bus));
}

int rule_list(int argc, char **argv) {
    return run_on_rules(true,
                        "Show a line for each target of each rule, with its lag and failures.",
                        WORDS("trestle rule list", "trestle rule list --bus shop"), argc, argv);
}

int rule_lag(int argc, char **argv) {
    return run_on_rules(false,
                        "Show how far a rule's target is behind, and what holds it up.\n"
                        "For several, show a line for each.",
                        WORDS("trestle rule lag large:review"), argc, argv);
}
