#include "broker/model/subscriber.h"
#include "broker/model/tags.h"
#include "cli/commands.h"
#include "cli/position.h"
#include "cli/resources.h"

#define ROLE_ARN_DEFAULT "arn:aws:iam::" ROOT_ACCOUNT ":role/trestle"

static int show(struct session *s, struct slice arn) {
    AUTO_REPORT report = {0};
    int r = resource_describe(s, &operation_describe_subscriber, arn, &report);
    if (r == 0)
        r = resource_describe(s, &operation_list_tags, arn, &report);
    if (r == 0)
        report_print(&report, s->json);
    return r;
}

static void set_start(struct subscriber_view *view, struct position from) {
    if (from.kind == POSITION_LATEST)
        return;
    bool timed = from.kind == POSITION_TIME;
    view->starting_position = SLICE("POINT_IN_TIME");
    view->point_in_time = (struct point_in_time_configuration){
        .set = true,
        .type = timed ? SLICE("TIMESTAMP") : SLICE("HORIZON"),
        .start_ms = {timed, from.time_ms},
    };
}

static int create(struct session *s, struct subscriber_view *view) {
    view->invoke.set = true;
    view->invoke.http.set = view->invoke.http.headers.set;
    view->batch.set = view->batch.size.set || view->batch.window_s.set;
    view->retry.set = view->retry.attempts.set || view->retry.age_s.set;
    view->client_token = session_new_token(s);
    struct subscriber_view created = {0};
    int r = session_call(s, &operation_create_subscriber, view, &created);
    if (r < 0)
        return r;
    if (s->json)
        return show(s, created.arn);
    report_print_line("Created subscriber %.*s on bus %.*s", SLICE_ARGS(view->name),
                      SLICE_ARGS(resource_name(view->bus_arn)));
    return 0;
}

static int command_create(int argc, char **argv) {
    AUTO_SESSION s = {0};
    struct subscriber_view view = {.invoke.role_arn = SLICE(ROLE_ARN_DEFAULT)};
    const char *bus = NULL;
    const char *from = "latest";
    bool fifo = false;
    bool with_metadata = false;
    const struct option_row options[] = {
        OPTION_STRING("bus", &bus, "BUS", "The bus to deliver from (required)"),
        OPTION_TEXT("url", &view.invoke.target_arn, "URL", "The webhook to POST to (required)"),
        OPTION_FLAG("fifo", &fifo, "Deliver each group's events in order"),
        OPTION_STRING("from", &from, "START", POSITION_HELP),
        OPTION_FLAG("with-metadata", &with_metadata, "Wrap each event with its metadata"),
        OPTION_NUMBER("batch-size", &view.batch.size, 1, 500, "N",
                      "The most events in a call (10); 1 sends no array"),
        OPTION_NUMBER("batch-window", &view.batch.window_s, 0, 300, "SECONDS",
                      "How long a batch may wait to fill (0)"),
        OPTION_PAIRS("header", &view.invoke.http.headers, "NAME=VALUE",
                     "A header for every call; may be repeated"),
        OPTION_NUMBER("max-retries", &view.retry.attempts, 0, 185, "N",
                      "Give up on an event after N retries"),
        OPTION_NUMBER("max-event-age", &view.retry.age_s, 60, 86400, "SECONDS",
                      "Give up on an event after this long"),
        OPTION_TEXT("description", &view.description, "TEXT", "What the subscriber is for"),
        OPTION_PAIRS("tag", &view.tags, "KEY=VALUE", "Set a tag; may be repeated"),
        OPTION_TEXT("role-arn", &view.invoke.role_arn, "ARN", "The RoleArn to store"),
        SESSION_OPTIONS(s),
        {0},
    };
    const struct usage usage = {
        "NAME", 1, 1,
        "Deliver a bus's events to a webhook, by default those published from now on.\n"
        "Retries never end unless a limit is given. With one limit, the other is AWS's\n"
        "default: 5 retries, or 300 seconds.",
        options};
    view.name = resource_check_name(options_parse(&usage, argc, argv)[0]);
    struct slice url = view.invoke.target_arn;
    if (!bus || !url.data)
        usage_error("%s is required", bus ? "--url" : "--bus");
    if (!slice_starts_with(url, SLICE("http://")) && !slice_starts_with(url, SLICE("https://")))
        usage_error("--url must start with http:// or https://");
    set_start(&view, position_parse(from));
    if (fifo)
        view.type = SLICE("FIFO");
    if (with_metadata)
        view.transformer = (struct transformer){.set = true, .type = SLICE("WITH_METADATA")};

    int r = resource_open_bus(&s, bus, &view.bus_arn);
    return session_status(&s, r < 0 ? r : create(&s, &view));
}

static int erase(struct session *s, struct slice arn) {
    return resource_delete(s, &operation_delete_subscriber, "subscriber", arn);
}

static int run_on_subscriber(int (*act)(struct session *, struct slice), const char *summary,
                             int argc, char **argv) {
    AUTO_SESSION s = {0};
    const char *bus = NULL;
    const struct option_row options[] = {
        OPTION_STRING("bus", &bus, "BUS", "Its bus, if several have a subscriber of that name"),
        SESSION_OPTIONS(s),
        {0},
    };
    const struct usage usage = {"SUBSCRIBER", 1, 1, summary, options};
    const char *name = options_parse(&usage, argc, argv)[0];
    struct slice arn = {0};
    int r = session_open(&s);
    if (r == 0)
        r = resource_find_subscriber(&s, name, bus, &arn);
    return session_status(&s, r < 0 ? r : act(&s, arn));
}

static int command_describe(int argc, char **argv) {
    return run_on_subscriber(show, "Show a subscriber's settings and tags.", argc, argv);
}

static int command_delete(int argc, char **argv) {
    return run_on_subscriber(erase, "Delete a subscriber, which ends its deliveries.", argc, argv);
}

static void print_table(const struct list *subscribers) {
    AUTO_TABLE table = {0};
    REPORT_ROW(&table, SLICE("NAME"), SLICE("BUS"), SLICE("TYPE"), SLICE("STATE"), SLICE("TARGET"));
    for (size_t i = 0; i < subscribers->count; i++) {
        const struct subscriber_view *v = (struct subscriber_view *)subscribers->items + i;
        REPORT_ROW(&table, v->name, resource_name(v->bus_arn), v->type, v->state,
                   v->invoke.target_arn);
    }
    report_print_table(&table);
}

static int command_list(int argc, char **argv) {
    AUTO_SESSION s = {0};
    const char *bus = NULL;
    const struct option_row options[] = {
        OPTION_STRING("bus", &bus, "BUS", "Only those of this bus"),
        SESSION_OPTIONS(s),
        {0},
    };
    const struct usage usage = {.summary = "List the subscribers.", .options = options};
    options_parse(&usage, argc, argv);
    struct list_request request = {0};
    int r = bus ? resource_open_bus(&s, bus, &request.bus_arn) : session_open(&s);
    if (r == 0)
        r = resource_print_list(&s, &operation_list_subscribers, request, print_table);
    return session_status(&s, r);
}

int command_subscriber(int argc, char **argv) {
    static const struct command commands[] = {
        {"create", command_create, "Deliver a bus's events to a webhook"},
        {"list", command_list, "List the subscribers"},
        {"describe", command_describe, "Show a subscriber's settings and tags"},
        {"delete", command_delete, "Delete a subscriber"},
        {0},
    };
    return options_dispatch(commands, "A subscriber delivers one bus's events to one target.", argc,
                            argv);
}
