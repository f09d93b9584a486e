#include "broker/worker.h"

void worker_init(struct worker *w, struct api *api, const struct worker_options *options) {
    loop_init(&w->loop);
    identity_init_ids(api->identity, &w->ids);
    api_loop_init(&w->api, api, &w->loop, &w->ids);
    w->server = http_server_new(
        &w->loop.uv, &(struct http_server_options){
                         api_on_request, api_on_refusal, &w->api, options->idle_timeout_ms,
                         options->request_timeout_ms, options->tls, options->connections_max});
    w->courier = courier_new(&(struct courier_options){
        &w->loop, &w->ids, &api->guard, api->catalog, api->identity->hash_key,
        options->subscriber_log, options->calls_max, api->endpoints, options->workshop,
        api->log_groups});
    w->api.targets = courier_targets(w->courier);
    w->api.pipes = w->pipes = pipeworks_new(courier_context(w->courier), &w->ids);
}

void worker_start(struct worker *w) {
    courier_set_committer(w->courier, w->api.api->committer);
    loop_start(&w->loop, "io");
}

struct adoption {
    struct task task;
    struct worker *worker;
    int fd;
};

static void adopt(struct task *task) {
    g_autofree struct adoption *a = CONTAINER_OF(task, struct adoption, task);
    http_server_adopt(a->worker->server, a->fd);
    http_count_in_transit(-1);
}

void worker_adopt(struct worker *w, int fd) {
    struct adoption *a = g_new(struct adoption, 1);
    *a = (struct adoption){.task.run = adopt, .worker = w, .fd = fd};
    http_count_in_transit(1);
    loop_post(&w->loop, &a->task);
}

static void drain(void *argument) {
    struct worker *w = argument;
    http_server_drain(w->server);
    courier_drain(w->courier);
    pipeworks_drain(w->pipes);
}

void worker_drain(struct worker *w) {
    loop_call(&w->loop, drain, w);
}

struct inquiry {
    struct worker *worker;
    enum worker_part part;
    bool insist;
    bool is_drained;
};

static void inquire(void *argument) {
    struct inquiry *q = argument;
    struct worker *w = q->worker;
    if (q->insist && q->part == WORKER_DELIVERY) {
        courier_cancel_calls(w->courier);
        pipeworks_cancel_calls(w->pipes);
    } else if (q->insist) {
        http_server_abort(w->server);
    }
    q->is_drained =
        courier_reap(w->courier) && pipeworks_is_idle(w->pipes) &&
        (q->part == WORKER_DELIVERY || (http_server_is_idle(w->server) && w->api.relay_count == 0));
}

bool worker_is_drained(struct worker *w, enum worker_part part, bool insist) {
    struct inquiry q = {.worker = w, .part = part, .insist = insist};
    loop_call(&w->loop, inquire, &q);
    return q.is_drained;
}

static void close_handles(void *argument) {
    struct worker *w = argument;
    http_server_free(w->server);
    courier_free(w->courier);
}

void worker_finish(struct worker *w) {
    loop_call(&w->loop, close_handles, w);
    loop_finish(&w->loop);
    pipeworks_free(w->pipes);
    api_loop_free(&w->api);
    event_ids_free(&w->ids);
}
