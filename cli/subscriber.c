#include "cli/subscriber.h"

#include "broker/model/delivery.h"
#include "broker/model/tags.h"
#include "cli/accounts.h"
#include "cli/commands.h"
#include "cli/consent.h"

int subscriber_describe(struct session *s, struct slice arn, struct report *report) {
    const struct arn_request request = {.arn = arn};
    struct subscriber_view view = {0};
    struct subscriber_settings settings = {0};
    int r = session_call(s, &operation_describe_subscriber, &request, &view);
    if (r == 0)
        r = session_call(s, &operation_describe_subscriber_settings, &request, &settings);
    if (r < 0)
        return r;
    view.retry.set = settings.has_retry_policy.value; /* The API shows AWS's defaults regardless. */
    settings.target_arn = (struct slice){0};          /* The definition has it. */
    report_add(report, operation_describe_subscriber.output, &view);
    report_add(report, operation_describe_subscriber_settings.output, &settings);
    return resource_describe_if_allowed(s, &operation_list_tags, arn, report);
}

static int show(struct session *s, struct slice arn) {
    AUTO_REPORT report = {0};
    int r = subscriber_describe(s, arn, &report);
    if (r == 0)
        report_print(&report, s->json);
    return r;
}

int subscriber_run(int (*act)(struct session *s, struct slice arn), const char *summary,
                   const char *const *examples, int argc, char **argv) {
    AUTO_SESSION s = {0};
    const char *bus = NULL;
    const struct option_row options[] = {SUBSCRIBER_BUS_OPTION(bus), SESSION_OPTIONS(s), {0}};
    const struct usage usage = {"SUBSCRIBER", 1, 1, summary, options, examples};
    const char *name = options_parse(&usage, argc, argv)[0];
    struct slice arn;
    int r = resource_open_subscriber(&s, name, bus, &arn);
    return session_status(&s, r < 0 ? r : act(&s, arn));
}

static int command_describe(int argc, char **argv) {
    return subscriber_run(show, "Show a subscriber's filters, settings and tags.",
                          WORDS("trestle subscriber describe billing"), argc, argv);
}

static int command_delete(int argc, char **argv) {
    AUTO_SESSION s = {0};
    const char *bus = NULL;
    const struct option_row options[] = {
        SUBSCRIBER_BUS_OPTION(bus), CONSENT_OPTION(s), SESSION_OPTIONS(s), {0}};
    const struct usage usage = {"SUBSCRIBER",
                                1,
                                1,
                                "Delete a subscriber, with its backlog and its failure list.",
                                options,
                                WORDS("trestle subscriber delete billing --bus orders")};
    const char *name = options_parse(&usage, argc, argv)[0];
    struct slice arn = {0};
    int r = resource_open_subscriber(&s, name, bus, &arn)
                ?: consent_ask(&s, "Delete subscriber %s, with its backlog and failures", name);
    return session_status(
        &s, r ?: resource_delete(&s, &operation_delete_subscriber, "subscriber", arn));
}

/* With its account, unless that is also the bus's. */
static struct slice name_text(const struct subscriber_view *v, struct arena *arena) {
    if (slice_equal(v->account, accounts_id_in(v->bus_arn)))
        return v->name;
    return arena_printf(arena, "%.*s (%.*s)", SLICE_ARGS(v->name), SLICE_ARGS(v->account));
}

static void print_table(const struct list *subscribers) {
    AUTO_TABLE table = {0};
    AUTO_ARENA arena = {0};
    REPORT_ROW(&table, SLICE("NAME"), SLICE("BUS"), SLICE("TYPE"), SLICE("STATE"), SLICE("TARGET"));
    for (size_t i = 0; i < subscribers->count; i++) {
        const struct subscriber_view *v = (struct subscriber_view *)subscribers->items + i;
        REPORT_ROW(&table, name_text(v, &arena), resource_name(v->bus_arn), v->type,
                   v->is_revoked.value ? SLICE("REVOKED") : v->state, v->invoke.target_arn);
    }
    report_print_table(&table);
}

static int command_list(int argc, char **argv) {
    AUTO_SESSION s = {0};
    const char *bus = NULL;
    const struct option_row options[] = {
        OPTION_STRING("bus", &bus, "BUS",
                      "Only those of this bus; its owner then sees every account's"),
        SESSION_OPTIONS(s),
        {0},
    };
    const struct usage usage = {
        .summary = "List the subscribers.",
        .options = options,
        .examples = WORDS("trestle subscriber list", "trestle subscriber list --bus orders")};
    options_parse(&usage, argc, argv);
    struct list_request request = {0};
    int r = bus ? resource_open_bus(&s, bus, &request.bus_arn) : session_open(&s);
    if (r == 0)
        r = resource_print_list(&s, &operation_list_subscribers, request, print_table);
    return session_status(&s, r);
}

int command_subscriber(int argc, char **argv) {
    static const struct command commands[] = {
        {"create", subscriber_create, "Deliver a bus's events to a webhook, queue or bus"},
        {"list", command_list, "List the subscribers"},
        {"describe", command_describe, "Show a subscriber's filters, settings and tags"},
        {"update", subscriber_update, "Change a subscriber's target, filters or settings"},
        {"lag", subscriber_lag, "Show how far subscribers are behind, and why"},
        {"status", subscriber_lag, ALIAS_OF "lag"},
        {"logs", subscriber_logs, "Print what a subscriber has logged"},
        {"pause", subscriber_pause, "Stop delivering"},
        {"resume", subscriber_resume, "Deliver again"},
        {"seek", subscriber_seek, "Deliver afresh from another place"},
        {"skip", subscriber_skip, "Give up on events that are being retried"},
        {"revoke", subscriber_revoke, "Stop any account's subscriber on your bus, for good"},
        {"delete", command_delete, "Delete a subscriber"},
        {0},
    };
    return options_dispatch(commands, "A subscriber delivers one bus's events to one target.", argc,
                            argv);
}
