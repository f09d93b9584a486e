#include "broker/service.h"
#include "base/budget.h"
#include "base/descriptors.h"
#include "broker/census/violations.h"

#include "base/clock.h"
#include "base/log.h"
#include "broker/api/dispatch.h"
#include "broker/census/census.h"
#include "broker/cluster/donor.h"
#include "broker/cluster/scrubber.h"
#include "broker/formats/schema_cache.h"
#include "broker/pulse.h"
#include "broker/queue/keeper.h"

/* How long a stop waits for slow clients and targets. */
#define DRAIN_MS (10 * SECOND_MS)
/* No subscriber is served until the lead has moved, so one slow target must not hold that up. */
#define HAND_OVER_DRAIN_MS (SECOND_MS / 2)
#define DRAIN_POLL_US 2000
#define PROBE_INTERVAL_MS_MAX MINUTE_MS

#define SUBSCRIBER_LOG_BYTES (32 * MiB)
#define LOOP_CALLS_MAX 8192

struct service {
    struct node *node;
    struct api api;
    struct worker *workers;
    size_t worker_count;
    size_t next_worker;
    struct log_file *subscriber_log;
    struct workshop *workshop;
    struct donor *donor;
    struct scrubber *scrubber;
    struct keeper *keeper;
    uv_async_t *change;
    struct pulse pulse;
    atomic_bool leads;
};

static void on_subscriber_added(void *api, struct resource *subscriber, struct slice cursor) {
    courier_add(api_courier_of(api, subscriber), subscriber, cursor);
    census_note_subscriber(((struct api *)api)->census, subscriber, false);
}

static void on_subscriber_changed(void *api, struct resource *subscriber) {
    courier_update(api_courier_of(api, subscriber), subscriber);
    census_note_subscriber(((struct api *)api)->census, subscriber, false);
}

static void on_subscriber_removed(void *api, struct resource *subscriber) {
    courier_remove(api_courier_of(api, subscriber), subscriber);
    census_note_subscriber(((struct api *)api)->census, subscriber, true);
}

static void on_redrive(void *api, struct resource *subscriber, uint64_t first, uint64_t end) {
    courier_redrive(api_courier_of(api, subscriber), subscriber, first, end);
}

static void on_pipe_changed(void *api, struct resource *pipe, bool is_deleted) {
    const struct service *s = CONTAINER_OF(api, struct service, api);
    pipeworks_update(s->workers[pipe->record.number % s->worker_count].pipes, pipe, is_deleted);
}

static void on_log_changed(void *api, const struct resource *owner) {
    const struct service *s = CONTAINER_OF(api, struct service, api);
    census_note_log(s->api.census, owner);
    for (size_t i = 0; owner->kind != RESOURCE_QUEUE && i < s->worker_count; i++)
        courier_note_bus(s->workers[i].courier, owner->record.number);
}

/* Only the leader delivers, and each new one starts from the journaled cursors. */
static void on_lead(void *service, uint64_t term) {
    struct service *s = service;
    s->leads = term != 0;
    for (size_t i = 0; i < s->worker_count; i++) {
        courier_lead(s->workers[i].courier, term);
        pipeworks_lead(s->workers[i].pipes);
    }
    struct state_observer observer = {on_subscriber_added,
                                      on_subscriber_changed,
                                      on_subscriber_removed,
                                      on_redrive,
                                      on_pipe_changed,
                                      on_log_changed,
                                      &s->api};
    census_resign(s->api.census);
    state_observe(s->node->state, term ? &observer : NULL);
    if (term)
        census_lead(s->api.census, s->node->state, term);
    keeper_lead(s->keeper, term);
}

static void on_published(void *service) {
    const struct service *s = service;
    for (size_t i = 0; i < s->worker_count; i++)
        courier_wake(s->workers[i].courier);
}

static void on_chores(void *service) {
    keeper_wake(((const struct service *)service)->keeper);
}

static void on_change(void *service) {
    uv_async_send(((const struct service *)service)->change);
}

static void on_relay(void *service, struct relay *relay) {
    const struct service *s = service;
    dispatch_relay(&s->workers[relay->id % s->worker_count].api, relay);
}

static void on_visitor(void *service, struct link *link) {
    donor_welcome(((const struct service *)service)->donor, link);
}

static void init_workers(struct service *s, const struct service_options *options) {
    const struct broker_options *broker = options->broker;
    s->worker_count = s->api.courier_count = broker->threads;
    s->workers = g_new0(struct worker, s->worker_count);
    s->api.couriers = g_new(struct courier *, s->worker_count);
    s->api.loops = g_new(struct api_loop *, s->worker_count);
    g_autofree char *log_path =
        g_build_filename(s->node->home.folder->path, "logs", "subscribers.jsonl", NULL);
    s->subscriber_log = s->api.subscriber_log = log_file_new(log_path, SUBSCRIBER_LOG_BYTES);
    s->workshop = workshop_new();
    struct worker_options each = {
        broker->idle_timeout_ms,
        broker->request_timeout_ms,
        CLAMP(descriptors_share() / 2 / s->worker_count, 1, LOOP_CALLS_MAX),
        s->subscriber_log,
        s->workshop,
        options->network->tls,
        options->listener->connections_max};
    for (size_t i = 0; i < s->worker_count; i++) {
        worker_init(&s->workers[i], &s->api, &each);
        s->api.couriers[i] = s->workers[i].courier;
        s->api.loops[i] = &s->workers[i].api;
    }
}

int service_start(struct node *node, const struct service_options *options, struct service **ret,
                  struct error *error) {
    const struct broker_options *broker = options->broker;
    struct service *s = g_new0(struct service, 1);
    s->node = node;
    s->change = options->change;
    s->api = (struct api){
        .identity = &node->identity,
        .folder = node->home.folder,
        .catalog = node->state->catalog,
        .front = &options->network->front,
        .region = node->identity.region,
        .guard.own_port = address_port((const struct sockaddr *)&options->listener->address),
        .guard.allowed = &options->network->allowed_targets,
        .endpoints = options->network->endpoints,
        .node_id = node->membership.node_id,
        .scrape_token = options->network->scrape_token,
    };
    if (options->peer_listener)
        s->api.guard.peer_port =
            address_port((const struct sockaddr *)&options->peer_listener->address);
    struct committer_options committing = {
        .catch_up_memory_bytes = options->catch_up_memory_bytes,
        .election_timeout_ms = broker->election_timeout_ms,
        .retention_grace_ms = broker->retention_grace_ms,
        .peer_listener = options->peer_listener,
        .peer_address = options->peer_address,
        .url = options->url,
        .on_published = on_published,
        .on_lead = on_lead,
        .on_change = on_change,
        .on_chores = on_chores,
        .on_relay = on_relay,
        .on_visitor = on_visitor,
        .context = s,
    };
    int r = committer_new(node, &committing, &s->api.committer, error);
    if (r < 0) {
        g_free(s);
        return r;
    }
    s->api.schemas = schema_cache_new(budget_size(BUDGET_CACHES) / 2);
    s->api.log_groups = log_groups_new(broker->log_groups_path, broker->log_group_bytes_max);
    init_workers(s, options);
    s->keeper = keeper_start(node, s->api.committer);
    s->api.census = census_start(node, s->api.committer, s->worker_count, &violation_inspector);
    s->donor = donor_start(node, s->api.committer);
    node->home.context = s->scrubber = scrubber_start(node, s->api.committer);
    node->home.on_damage = scrubber_suspect;
    committer_start(s->api.committer);
    pulse_watch(&s->pulse, committer_loop(s->api.committer), "the commit loop");
    for (size_t i = 0; i < s->worker_count; i++) {
        worker_start(&s->workers[i]);
        pulse_watch(&s->pulse, &s->workers[i].loop, "an I/O loop");
    }
    *ret = s;
    return 0;
}

void service_adopt(struct service *s, int fd) {
    worker_adopt(&s->workers[s->next_worker++ % s->worker_count], fd);
}

struct replica_view service_view(struct service *s) {
    return committer_view(s->api.committer);
}

enum broker_phase service_phase(const struct service *s) {
    struct committer *committer = s->api.committer;
    struct roster *roster = committer_roster(committer);
    bool is_alone = roster->members.count == 1;
    bool votes = roster_has_voter(roster, s->api.node_id);
    roster_unref(roster);
    if (is_alone)
        return s->leads ? BROKER_ALONE : BROKER_REPLAYING;
    if (!committer_is_ready(committer))
        return votes ? BROKER_CUT_OFF : BROKER_LEARNING;
    return s->leads ? BROKER_LEADING : BROKER_FOLLOWING;
}

const char *service_find_still_loop(struct service *s) {
    return pulse_find_still(&s->pulse);
}

struct change {
    const struct broker_options *options;
    void *of;
};

static void change_committer(void *argument) {
    const struct change *c = argument;
    committer_set_retention_grace(c->of, c->options->retention_grace_ms);
}

static void change_server(void *argument) {
    const struct change *c = argument;
    http_server_set_timeouts(c->of, c->options->idle_timeout_ms, c->options->request_timeout_ms);
}

void service_follow_options(struct service *s, const struct broker_options *options) {
    struct committer *committer = s->api.committer;
    loop_call(committer_loop(committer), change_committer, &(struct change){options, committer});
    for (struct worker *w = s->workers; w < s->workers + s->worker_count; w++)
        loop_call(&w->loop, change_server, &(struct change){options, w->server});
}

static void follow_keyring(void *argument) {
    const struct node *n = argument;
    struct error error;
    state_follow_keyring(n->state);
    if (identity_follow_keyring(n->home.folder, n->home.store, &n->identity, &error) < 0)
        log_error("%s; keep the cluster key's older versions, and send SIGHUP again", error.text);
}

void service_follow_keyring(struct service *s) {
    loop_call(committer_loop(s->api.committer), follow_keyring, s->node);
}

static void shed_clients(void *server) {
    http_server_shed(server);
}

bool service_withdraw(struct service *s) {
    int64_t probed_ms = s->api.probed_ms;
    if (committer_is_alone(s->api.committer) || !probed_ms ||
        clock_steady_ms() - probed_ms > PROBE_INTERVAL_MS_MAX)
        return false;
    s->api.is_withdrawn = true;
    for (size_t i = 0; i < s->worker_count; i++)
        loop_call(&s->workers[i].loop, shed_clients, s->workers[i].server);
    return true;
}

static void await_drain(struct service *s, enum worker_part part, int64_t deadline_ms) {
    for (size_t i = 0; i < s->worker_count; i++) {
        while (!worker_is_drained(&s->workers[i], part, clock_steady_ms() > deadline_ms))
            g_usleep(DRAIN_POLL_US);
    }
}

void service_stop(struct service *s) {
    struct committer *committer = s->api.committer;
    s->api.is_draining = true;
    committer_begin_leaving(committer);
    for (size_t i = 0; i < s->worker_count; i++)
        worker_drain(&s->workers[i]);
    int64_t began_ms = clock_steady_ms();
    await_drain(s, WORKER_DELIVERY,
                began_ms + (committer_is_alone(committer) ? DRAIN_MS : HAND_OVER_DRAIN_MS));
    committer_hand_over(committer);
    await_drain(s, WORKER_CLIENTS, began_ms + DRAIN_MS);
    keeper_stop(s->keeper);
    census_stop(s->api.census);
    scrubber_stop(s->scrubber);
    donor_stop(s->donor);
    committer_stop(committer);
    for (size_t i = 0; i < s->worker_count; i++)
        worker_finish(&s->workers[i]);
    pulse_free(&s->pulse);
    workshop_free(s->workshop);
    log_groups_free(s->api.log_groups);
    s->node->home.on_damage = NULL;
    scrubber_free(s->scrubber);
    donor_free(s->donor);
    keeper_free(s->keeper);
    census_free(s->api.census);
    schema_cache_free(s->api.schemas);
    g_free(s->workers);
    g_free(s->api.couriers);
    g_free(s->api.loops);
    log_file_free(s->subscriber_log);
    g_free(s);
}
