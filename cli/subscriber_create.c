#include "cli/accounts.h"
#include "cli/position.h"
#include "cli/subscriber.h"
#include "cli/subscriber_changes.h"

/* What only `create` can set. */
struct identity {
    struct slice name;
    struct slice bus_arn;
    struct point_in_time_configuration point_in_time;
    bool fifo;
    bool paused;
};

static struct point_in_time_configuration parse_span(const char *from, const char *until) {
    struct position start = position_parse("--from", from);
    if (until && start.kind == POSITION_LATEST)
        usage_error("--until ends a replay, so it needs --from with horizon, a time or an age");
    bool timed = start.kind == POSITION_TIME;
    return (struct point_in_time_configuration){
        .set = start.kind != POSITION_LATEST,
        .type = timed ? SLICE("TIMESTAMP") : SLICE("HORIZON"),
        .start_ms = {timed, start.time_ms},
        .end_ms = position_parse_time("--until", until),
    };
}

/* The subscriber exists, and is stopped so that no call goes out before its settings hold. */
static int configure_and_start(struct session *s, const struct subscriber_changes *c, bool paused) {
    int r = session_call(s, &operation_update_subscriber_settings, &c->settings, NULL);
    if (r < 0) {
        complain("the subscriber was created and is paused, but setting its concurrency, rate or "
                 "signing failed; delete it, or set them with 'trestle subscriber update' and "
                 "resume it");
        return r;
    }
    struct subscriber_view start = {.arn = c->settings.arn, .state = SLICE("RUNNING")};
    r = paused ? 0 : session_call(s, &operation_update_subscriber, &start, NULL);
    if (r < 0) {
        complain("the subscriber was created with all its settings, but starting it failed; use "
                 "'trestle subscriber resume'");
        changes_show_secret(s, c);
    }
    return r;
}

static int create(struct session *s, const struct identity *id, struct subscriber_changes *c) {
    struct subscriber_view blank = {0};
    int r = accounts_choose_role(s, &blank.invoke.role_arn);
    if (r < 0)
        return r;
    struct subscriber_view view;
    r = changes_merge(s, c, &blank, &view);
    if (r < 0)
        return r;
    c->settings.target_arn = (struct slice){0};
    bool has_settings = changes_have_settings(c);
    view.name = id->name;
    view.bus_arn = id->bus_arn;
    view.invoke.set = true;
    view.tags = c->view.tags;
    view.point_in_time = id->point_in_time;
    view.client_token = session_new_token(s);
    if (id->point_in_time.set)
        view.starting_position = SLICE("POINT_IN_TIME");
    if (id->fifo)
        view.type = SLICE("FIFO");
    if (id->paused || has_settings)
        view.state = SLICE("STOPPED");

    struct subscriber_view created = {0};
    r = session_call(s, &operation_create_subscriber, &view, &created);
    c->settings.arn = created.arn;
    if (r == 0 && has_settings)
        r = configure_and_start(s, c, id->paused);
    if (r < 0)
        return r;
    struct slice bus = resource_name(id->bus_arn);
    struct slice message =
        arena_printf(&s->arena, "Created subscriber %.*s on bus %.*s%s", SLICE_ARGS(id->name),
                     SLICE_ARGS(bus), id->paused ? ", paused" : "");
    return changes_show(s, c, message.data);
}

int subscriber_create(int argc, char **argv) {
    AUTO_SESSION s = {0};
    struct subscriber_changes c = {0};
    struct identity id = {0};
    const char *bus = NULL;
    const char *from = "latest";
    const char *until = NULL;
    const struct option_row options[] = {
        OPTION_STRING("bus", &bus, "BUS", "The bus to deliver from (required)"),
        OPTION_FLAG("fifo", &id.fifo, "Deliver each group's events in order"),
        OPTION_STRING("from", &from, "START", POSITION_HELP),
        OPTION_STRING("until", &until, "TIME", "Deliver nothing published after this time or age"),
        OPTION_FLAG("paused", &id.paused, "Keep the events until it is resumed"),
        SUBSCRIBER_CHANGE_OPTIONS(c),
        SESSION_OPTIONS(s),
        {0},
    };
    const struct usage usage = {
        "NAME",
        1,
        1,
        "Deliver a bus's events to a webhook, a queue or another bus, by default those\n"
        "published from now on. An event must match all the filters that are given.\n"
        "Retries go on while they can help, unless a limit or a dead-letter queue is given.\n"
        "Then any limit that is not given is AWS's default: 5 retries, or 300 seconds.",
        options,
        WORDS("trestle subscriber create billing --bus orders --url https://billing.example/hook "
              "--fifo",
              "# Large orders to a queue, from the oldest event on",
              "trestle subscriber create review --bus orders --target-queue review --from horizon "
              "\\\n"
              "    --filter '{\"total\": [{\"numeric\": [\">\", 500]}]}'")};
    id.name = resource_check_name(options_parse(&usage, argc, argv)[0]);
    if (!bus || !changes_target_option(&c))
        usage_error("%s is required",
                    bus ? "--target, --target-destination, --target-queue, --url or --target-bus"
                        : "--bus");
    changes_check(&c);
    id.point_in_time = parse_span(from, until);

    int r = resource_open_bus(&s, bus, &id.bus_arn);
    if (r == 0)
        r = changes_resolve(&s, &c);
    return session_status(&s, r < 0 ? r : create(&s, &id, &c));
}
