#include "broker/broker.h"

#include <malloc.h>
#include <sodium.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "broker/worker.h"
#include "protocol/http_listener.h"

/* How long a stop waits for slow clients and targets. */
#define DRAIN_MS (10 * SECOND_MS)
#define DRAIN_POLL_US 2000

#define SUBSCRIBER_LOG_BYTES (32 * MiB)
#define LOOP_CALLS_MAX 8192

struct broker {
    struct node *node;
    struct api api;
    struct worker *workers;
    size_t worker_count;
    size_t next_worker;
    struct log_file *subscriber_log;
    /* The main thread's loop only accepts, and waits for signals. */
    uv_loop_t loop;
    struct http_listener listener;
    uv_signal_t signals[2];
};

static void prepare_process(struct broker *b) {
    (void)signal(SIGPIPE, SIG_IGN);
    (void)signal(SIGXFSZ, SIG_IGN);
    if (sodium_init() < 0 || curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK)
        log_fatal("cannot initialise libsodium and libcurl");
    /* Blocks and request bodies come and go too fast to map each one. */
    mallopt(M_MMAP_THRESHOLD, (int)MiB);
    mallopt(M_TRIM_THRESHOLD, (int)(2 * MiB));

    /* Clients get half the descriptors and calls to targets a quarter, so files always have some.
     */
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
    b->listener.connections_max = files.rlim_cur / 2;
}

static void on_subscriber_added(void *api, struct resource *subscriber, struct slice cursor) {
    courier_add(api_courier_of(api, subscriber), subscriber, cursor);
}

static void on_subscriber_changed(void *api, struct resource *subscriber) {
    courier_update(api_courier_of(api, subscriber), subscriber);
}

static void on_subscriber_removed(void *api, struct resource *subscriber) {
    courier_remove(api_courier_of(api, subscriber), subscriber);
}

static void on_redrive(void *api, struct resource *subscriber, uint64_t first, uint64_t end) {
    courier_redrive(api_courier_of(api, subscriber), subscriber, first, end);
}

static void on_published(void *broker) {
    const struct broker *b = broker;
    for (size_t i = 0; i < b->worker_count; i++)
        courier_wake(b->workers[i].courier);
}

static void on_accept(struct http_listener *listener, int fd) {
    struct broker *b = CONTAINER_OF(listener, struct broker, listener);
    worker_adopt(&b->workers[b->next_worker++ % b->worker_count], fd);
}

static void start_threads(struct broker *b, const struct broker_options *options) {
    b->api = (struct api){
        .identity = &b->node->identity,
        .catalog = b->node->state->catalog,
        .region = slice_from_string(options->region),
        .guard.own_port = address_port((const struct sockaddr *)&b->listener.address),
        .is_ready = true,
    };
    b->worker_count = options->threads;
    b->workers = g_new0(struct worker, b->worker_count);
    b->api.couriers = g_new(struct courier *, b->worker_count);
    b->api.courier_count = b->worker_count;
    g_autofree char *log_path =
        g_build_filename(b->node->home.folder->path, "logs", "subscribers.jsonl", NULL);
    b->subscriber_log = log_file_new(log_path, SUBSCRIBER_LOG_BYTES);
    struct worker_options each = {
        options->idle_timeout_ms, options->request_timeout_ms,
        MIN(b->listener.connections_max / 2 / b->worker_count, LOOP_CALLS_MAX), b->subscriber_log};
    for (size_t i = 0; i < b->worker_count; i++) {
        worker_init(&b->workers[i], &b->api, &each);
        b->api.couriers[i] = b->workers[i].courier;
    }
    state_observe(b->node->state,
                  &(struct state_observer){on_subscriber_added, on_subscriber_changed,
                                           on_subscriber_removed, on_redrive, &b->api});
    b->api.committer = committer_start(
        b->node, &(struct committer_options){options->deduplication_bytes_max, on_published, b});
    for (size_t i = 0; i < b->worker_count; i++)
        worker_start(&b->workers[i]);
}

static void stop_threads(struct broker *b) {
    b->api.is_ready = false;
    for (size_t i = 0; i < b->worker_count; i++)
        worker_drain(&b->workers[i]);
    int64_t deadline_ms = clock_steady_ms() + DRAIN_MS;
    for (size_t i = 0; i < b->worker_count; i++) {
        while (!worker_is_drained(&b->workers[i], clock_steady_ms() > deadline_ms))
            g_usleep(DRAIN_POLL_US);
    }
    committer_stop(b->api.committer);
    for (size_t i = 0; i < b->worker_count; i++)
        worker_finish(&b->workers[i]);
    g_free(b->workers);
    g_free(b->api.couriers);
    log_file_free(b->subscriber_log);
}

/* The handlers stay on, so that a second signal does not cut the drain short. */
static void on_signal(uv_signal_t *handle, int number) {
    uv_stop(handle->loop);
}

static void serve(struct broker *b, const struct broker_options *options,
                  void (*on_ready)(const struct broker_options *, const struct broker_status *)) {
    const int numbers[] = {SIGTERM, SIGINT};
    for (size_t i = 0; i < G_N_ELEMENTS(b->signals); i++) {
        uv_signal_init(&b->loop, &b->signals[i]);
        uv_signal_start(&b->signals[i], on_signal, numbers[i]);
    }
    start_threads(b, options);
    g_autofree char *url = http_listener_url(&b->listener);
    bool generated_key = b->node->is_new && !options->root_access_key_id;
    on_ready(options, &(struct broker_status){
                          url, generated_key ? b->node->home.folder->credentials_path : NULL});
    uv_run(&b->loop, UV_RUN_DEFAULT);

    log_info("draining");
    http_listener_close(&b->listener);
    stop_threads(b);
    for (size_t i = 0; i < G_N_ELEMENTS(b->signals); i++)
        uv_close((uv_handle_t *)&b->signals[i], NULL);
    uv_run(&b->loop, UV_RUN_DEFAULT);
    log_info("stopped");
}

int broker_run(const struct broker_options *options,
               void (*on_ready)(const struct broker_options *options,
                                const struct broker_status *status),
               struct error *error) {
    struct broker b = {.listener.on_accept = on_accept};
    struct access_key root = {slice_from_string(options->root_access_key_id),
                              slice_from_string(options->root_secret_access_key)};
    prepare_process(&b);
    uv_loop_init(&b.loop);

    /* The folder's lock comes first, as the likelier cause when both are taken. The port comes
     * before the folder's contents, so that a first start cannot fail after making its key. */
    struct folder *folder;
    int r = folder_open(options->data_path, &folder, error);
    if (r == 0) {
        r = http_listener_bind(&b.listener, options->listen, error);
        if (r == 0)
            r = node_open(folder, &root, &b.node, error);
        if (r == 0)
            r = http_listener_start(&b.listener, &b.loop, error);
        if (r == 0)
            serve(&b, options, on_ready);
        g_clear_pointer(&b.node, node_close);
        folder_close(folder);
    }
    uv_loop_close(&b.loop);
    curl_global_cleanup();
    return r;
}
