/* The main thread: it answers signals, and takes the node through joining, catching up and
 * serving. */
#include "broker/broker.h"

#include <pthread.h>
#include <sodium.h>
#include <unistd.h>

#include "base/budget.h"
#include "base/clock.h"
#include "base/descriptors.h"
#include "base/log.h"
#include "broker/cluster/catch_up.h"
#include "broker/cluster/join.h"
#include "broker/memory_watch.h"
#include "broker/ports.h"
#include "broker/service.h"
#include "storage/format.h"
#include "storage/incoming.h"
#include "storage/keyring.h"

#define THREAD_STACK_BYTES (8 * MiB)
#define CATCH_UP_MEMORY_BYTES_MAX (16 * MiB)
#define CATCH_UP_MEMORY_SHARE 4
#define CATCH_UP_SHARE_OF_DISK 16
#define CATCH_UP_RETRY_MS_MIN 250
#define CATCH_UP_RETRY_MS_MAX 4000
#define MISSED_PULSES_PER_WARNING 10

struct broker {
    const struct broker_options *options;
    const struct broker_host *host;
    struct access_key root;
    struct network network;
    struct ports ports;
    struct folder *folder;
    bool has_generated_key;
    bool has_been_ready;

    uv_loop_t loop;
    uv_signal_t signals[3];
    uv_async_t change;
    uv_timer_t tls_poll;
    uv_timer_t pulse;
    int64_t missed_pulses;
    struct memory_watch memory;
    atomic_bool is_stopping;
    struct dialogue dialogue;

    /* Clients go to one of these two. The second only tells them that the node is catching up. */
    struct service *service;
    struct http_server *waiting_room;
    struct api absent_api;
    struct api_loop absent_loop;

    bool is_behind;
    struct snapshot_need need;
    int64_t retry_ms;
};

static void prepare_process(struct broker *b) {
    (void)signal(SIGHUP, SIG_IGN); /* Until there is something to reload. */
    (void)signal(SIGPIPE, SIG_IGN);
    (void)signal(SIGXFSZ, SIG_IGN);
    if (sodium_init() < 0 || curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK)
        log_fatal("cannot initialise libsodium and libcurl");

    /* Expressions count on it, and the default follows the limit on the stack. */
    pthread_attr_t threads;
    pthread_attr_init(&threads);
    pthread_attr_setstacksize(&threads, THREAD_STACK_BYTES);
    pthread_setattr_default_np(&threads);
    pthread_attr_destroy(&threads);

    if (b->options->memory_bytes_max)
        budget_set(b->options->memory_bytes_max);
    memory_tune_allocator();
    descriptors_claim(b->options->threads);
    size_t each_bytes = http_connection_bytes(b->options->tls_certificate_path);
    b->ports.clients.connections_max =
        MIN(descriptors_share(), budget_size(BUDGET_CONNECTIONS) / each_bytes);
}

static void enter(const struct broker *b, enum broker_phase phase) {
    if (b->host->pulse_ms)
        b->host->on_phase(phase);
}

static void on_accept(struct tcp_listener *listener, int fd) {
    struct broker *b = CONTAINER_OF(listener, struct broker, ports.clients);
    if (b->service)
        service_adopt(b->service, fd);
    else
        http_server_adopt(b->waiting_room, fd);
}

static int set_up_folder(struct broker *b, struct error *error) {
    const struct broker_options *o = b->options;
    struct tcp_listener peers = {.fd = -1};
    int r = o->join_token ? ports_accept_clients(&b->ports, &b->loop, error) : 0;
    if (r == 0 && o->peer_listen)
        r = ports_listen_for_peers(&b->ports, &peers, error);
    if (r == 0 && o->join_token) {
        close(peers.fd); /* It is free, which is best known before the cluster counts on it. */
        enter(b, BROKER_JOINING);
        return join_cluster(b->folder, o->join_token, slice_from_string(b->ports.peer_address),
                            &b->root, &b->dialogue, error);
    }
    if (r == 0 && o->peer_listen)
        r = join_check_unexpected(&peers, &b->dialogue, error);
    b->has_generated_key = !b->root.id.data;
    return r < 0 ? r : genesis_found(b->folder, &b->root, o->region ?: REGION_DEFAULT, error);
}

static int removed(const struct broker *b, struct error *error) {
    return error_set(error, EIDRM,
                     "this node was removed from its cluster. To add it again, move %s away and "
                     "start it with --join and a new token.",
                     b->folder->path);
}

/* After a failure a node that has state serves again, since its vote may be what is missing. */
static int fetch_snapshot(struct broker *b, struct node *node, struct error *error) {
    int r = ports_accept_clients(&b->ports, &b->loop, error);
    if (r < 0)
        return r;
    enter(b, BROKER_FETCHING);
    r = catch_up(node, &b->need, &b->dialogue, error);
    b->is_behind = false;
    if (r == -EIDRM)
        return removed(b, error);
    b->retry_ms = r == 0 ? 0 : CLAMP(2 * b->retry_ms, CATCH_UP_RETRY_MS_MIN, CATCH_UP_RETRY_MS_MAX);
    if (r == 0 || b->is_stopping)
        return 0;
    log_warning("%s; trying again", error->text);
    struct tcp_listener peers = {0};
    if (!node_has_state(node) && b->ports.peer_listen &&
        ports_listen_for_peers(&b->ports, &peers, error) == 0)
        catch_up_await_donors(node, &peers, &b->dialogue, b->retry_ms, &b->need);
    else
        dialogue_pause(&b->dialogue, b->retry_ms);
    return 0;
}

static size_t catch_up_memory_bytes(const struct broker *b) {
    size_t bytes = MIN(CATCH_UP_MEMORY_BYTES_MAX, budget_size(BUDGET_HISTORY));
    return MIN(bytes, b->options->catch_up_bytes_max / CATCH_UP_MEMORY_SHARE);
}

static void announce(struct broker *b, const struct node *node) {
    incoming_remove(b->folder);
    if (b->has_been_ready)
        return;
    b->has_been_ready = true;
    const char *credentials = b->folder->credentials_path;
    bool is_exposed = b->options->keyring_path && access(credentials, F_OK) == 0;
    enter(b, service_phase(b->service));
    b->host->on_ready(b->options, &(struct broker_status){
                                      b->ports.url, b->has_generated_key ? credentials : NULL,
                                      is_exposed ? credentials : NULL, node->identity.region.data});
}

static void withdraw(struct broker *b) {
    int64_t delay_ms = b->options->drain_delay_ms;
    if (delay_ms == 0 || !service_withdraw(b->service))
        return;
    log_info("serving for %d ms more, while the load balancer turns away", (int)delay_ms);
    atomic_bool never = false;
    dialogue_pause(&(struct dialogue){.loop = &b->loop, .is_cancelled = &never}, delay_ms);
}

static int serve(struct broker *b, struct node *node, struct error *error) {
    struct tcp_listener peers = {0};
    int r = ports_accept_clients(&b->ports, &b->loop, error);
    if (r == 0 && b->ports.peer_listen)
        r = ports_listen_for_peers(&b->ports, &peers, error);
    if (r == 0)
        r = service_start(
            node,
            &(struct service_options){b->options, &b->network, &b->ports.clients,
                                      b->ports.peer_listen ? &peers : NULL,
                                      slice_from_string(b->ports.peer_address),
                                      slice_from_string(b->options->public_url ?: b->ports.url),
                                      catch_up_memory_bytes(b), &b->change},
            &b->service, error);
    if (r < 0)
        return r;
    http_server_abort(b->waiting_room);
    enter(b, service_phase(b->service));
    struct replica_view view = {0};
    while (!b->is_stopping && !view.fate) {
        uv_run(&b->loop, UV_RUN_DEFAULT);
        view = service_view(b->service);
        if (view.has_been_ready)
            announce(b, node);
    }
    enter(b, view.fate == FATE_BEHIND ? BROKER_FETCHING : BROKER_DRAINING);
    if (!view.fate)
        withdraw(b);
    if (view.fate != FATE_BEHIND) {
        log_info("draining");
        ports_refuse_clients(&b->ports);
    }
    service_stop(g_steal_pointer(&b->service));
    b->is_behind = view.fate == FATE_BEHIND;
    b->need = view.need;
    return view.fate == FATE_REMOVED ? removed(b, error) : 0;
}

static int prepare_node(const struct broker *b, struct node *node, struct error *error) {
    const struct broker_options *o = b->options;
    bool has_peers = node->history->latest->members.count > 1;
    bool moves = o->region && !slice_is(node->identity.region, o->region);
    if (has_peers && !o->peer_listen)
        return error_set(error, EINVAL,
                         "%s belongs to a cluster of several nodes; add --peer-listen",
                         b->folder->path);
    if (has_peers && moves)
        return error_set(error, EINVAL, "the cluster's region is %s; leave --region out",
                         node->identity.region.data);
    int r = o->join_token ? join_check_token(node, o->join_token, error) : 0;
    if (r == 0)
        r = node_recover(node, error)
                ?: identity_follow_keyring(b->folder, node->home.store, &node->identity, error);
    if (r < 0 || !moves)
        return r;
    node->identity.region = arena_copy(&node->arena, slice_from_string(o->region));
    return identity_save(b->folder, node->home.store, &node->identity, error);
}

static int open_node(struct broker *b, struct node **ret, struct error *error) {
    const struct broker_options *o = b->options;
    uint64_t overflow_bytes = MIN(o->catch_up_bytes_max - catch_up_memory_bytes(b),
                                  b->folder->disk_bytes / CATCH_UP_SHARE_OF_DISK);
    int r = node_open(b->folder, &b->root, overflow_bytes, ret, error);
    if (r == 0 && (r = prepare_node(b, *ret, error)) < 0)
        node_close(*ret);
    if (o->peer_listen && (r == -EBADMSG || r == -EIO || r == -ENODATA || r == -ENOENT)) {
        g_strlcat(error->text, g_str_has_suffix(error->text, ".") ? " " : ". ", sizeof error->text);
        g_strlcat(error->text, REJOIN_ADVICE, sizeof error->text);
    }
    return r;
}

/* A snapshot is installed by opening the node anew, as after a restart. */
static int live(struct broker *b, struct error *error) {
    int r = genesis_is_due(b->folder) ? set_up_folder(b, error) : 0;
    while (r == 0 && !b->is_stopping) {
        struct node *node;
        enter(b, BROKER_RECOVERING);
        r = open_node(b, &node, error);
        if (r < 0)
            break;
        r = b->is_behind || !node_has_state(node) ? fetch_snapshot(b, node, error)
                                                  : serve(b, node, error);
        node_close(node);
    }
    if (r == -EIDRM && b->has_been_ready)
        log_info("%s", error->text);
    else if (r < 0 && r != -ECANCELED)
        return r;
    log_info("stopped");
    return 0;
}

static void reload_keyring(const struct broker *b) {
    struct error error;
    if (keyring_reload(b->folder->keyring, &error) < 0) {
        log_error("the keyring stays as it was: %s", error.text);
        return;
    }
    if (b->service)
        service_follow_keyring(b->service);
    log_info("reloaded the keyring%s",
             keyring_is_credential(b->options->keyring_path)
                 ? " from systemd's copy; changes to its folder need a restart"
                 : "");
}

static void reload(struct broker *b) {
    log_info("reloading on SIGHUP");
    if (b->host->begin_reload)
        b->host->begin_reload(b->host);
    http_server_set_timeouts(b->waiting_room, b->options->idle_timeout_ms,
                             b->options->request_timeout_ms);
    if (b->service)
        service_follow_options(b->service, b->options);
    reload_keyring(b);
    network_reload(&b->network);
    if (b->host->end_reload)
        b->host->end_reload();
}

/* The handlers stay on, so that a second signal does not cut the drain short. */
static void on_signal(uv_signal_t *handle, int number) {
    struct broker *b = handle->data;
    if (number == SIGHUP) {
        reload(b);
        return;
    }
    b->is_stopping = true;
    uv_stop(handle->loop);
}

static void on_change(uv_async_t *change) {
    uv_stop(change->loop);
}

static void on_tls_poll(uv_timer_t *timer) {
    tls_identity_poll(CONTAINER_OF(timer, struct broker, tls_poll)->network.tls);
}

static void on_pulse(uv_timer_t *timer) {
    struct broker *b = CONTAINER_OF(timer, struct broker, pulse);
    if (!b->service)
        return;
    if (!b->is_stopping)
        enter(b, service_phase(b->service));
    const char *still = service_find_still_loop(b->service);
    b->missed_pulses = still ? b->missed_pulses + 1 : 0;
    if (!still)
        b->host->on_pulse();
    else if (b->missed_pulses % MISSED_PULSES_PER_WARNING == 0)
        log_warning("%s has stood still for %.1f s", still,
                    (double)(b->missed_pulses * b->host->pulse_ms) / SECOND_MS);
}

static void open_loop(struct broker *b) {
    const int numbers[] = {SIGTERM, SIGINT, SIGHUP};
    if (uv_loop_init(&b->loop) < 0 || uv_async_init(&b->loop, &b->change, on_change) < 0)
        log_fatal("cannot create an event loop");
    for (size_t i = 0; i < G_N_ELEMENTS(b->signals); i++) {
        uv_signal_init(&b->loop, &b->signals[i]);
        b->signals[i].data = b;
        uv_signal_start(&b->signals[i], on_signal, numbers[i]);
    }
    if (b->options->memory_bytes_max)
        memory_watch_start(&b->memory, &b->loop);
    uv_timer_init(&b->loop, &b->tls_poll);
    if (b->network.tls)
        uv_timer_start(&b->tls_poll, on_tls_poll, TLS_IDENTITY_POLL_MS, TLS_IDENTITY_POLL_MS);
    uv_timer_init(&b->loop, &b->pulse);
    if (b->host->pulse_ms)
        uv_timer_start(&b->pulse, on_pulse, b->host->pulse_ms, b->host->pulse_ms);
    b->dialogue = (struct dialogue){.loop = &b->loop, .is_cancelled = &b->is_stopping};
    b->absent_api.scrape_token = b->network.scrape_token;
    api_loop_init(&b->absent_loop, &b->absent_api, NULL, NULL);
    b->waiting_room = http_server_new(
        &b->loop,
        &(struct http_server_options){api_on_request, api_on_refusal, &b->absent_loop,
                                      b->options->idle_timeout_ms, b->options->request_timeout_ms,
                                      b->network.tls, b->ports.clients.connections_max});
}

static void close_loop(struct broker *b) {
    http_server_abort(b->waiting_room);
    while (!http_server_is_idle(b->waiting_room))
        uv_run(&b->loop, UV_RUN_NOWAIT);
    http_server_free(b->waiting_room);
    for (size_t i = 0; i < G_N_ELEMENTS(b->signals); i++)
        uv_close((uv_handle_t *)&b->signals[i], NULL);
    uv_close((uv_handle_t *)&b->change, NULL);
    uv_close((uv_handle_t *)&b->tls_poll, NULL);
    uv_close((uv_handle_t *)&b->pulse, NULL);
    memory_watch_stop(&b->memory);
    while (uv_loop_close(&b->loop) < 0)
        uv_run(&b->loop, UV_RUN_DEFAULT);
    api_loop_free(&b->absent_loop);
}

/* The folder's lock comes first, as the likelier cause when both are taken. The ports come before
 * the folder's contents, so that a first start cannot fail after making its key. */
static int run_in_folder(struct broker *b, struct error *error) {
    int r = ports_open(&b->ports, b->options, error);
    if (r < 0)
        return r;
    open_loop(b);
    r = live(b, error);
    ports_refuse_clients(&b->ports);
    close_loop(b);
    ports_free(&b->ports);
    return r;
}

int broker_run(const struct broker_options *options, const struct broker_host *host,
               struct error *error) {
    ASSERT(options->peer_listen || !options->join_token);
    struct broker b = {.options = options,
                       .host = host,
                       .root = {slice_from_string(options->root_access_key_id),
                                slice_from_string(options->root_secret_access_key)},
                       .ports.clients.on_accept = on_accept};
    prepare_process(&b);
    int r = network_open(&b.network, options, error);
    if (r == 0)
        r = folder_open(options->data_path, &b.folder, error);
    if (r == 0) {
        b.folder->journal_bytes_max = options->journal_bytes_max;
        r = folder_open_keyring(b.folder, options->keyring_path, error) ?: run_in_folder(&b, error);
        folder_close(b.folder);
    }
    network_close(&b.network);
    curl_global_cleanup();
    return r;
}
