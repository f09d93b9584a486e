#include "tests/sim/world/fleet.h"

#include "base/clock.h"
#include "broker/broker.h"
#include "tests/sim/machine/dice.h"
#include "tests/sim/machine/record.h"
#include "tests/sim/world/keyrings.h"
#include "tests/sim/world/plan.h"

#define DESCRIBE_PATIENCE_US (300 * MS_US)
#define FROZEN_POLL_US (50 * MS_US)

struct site sites[HOSTS - 1];
bool fleet_is_frozen;

static int64_t latest_offset_us;

static void on_ready(const struct broker_options *options, const struct broker_status *status) {
    struct site *s = site_current();
    record_trace("ready at %s", status->url);
    record_sight(SIGHT_JOIN, !s->has_joined && !s->is_founder);
    s->has_joined = true;
}

static int run_daemon(void *argument) {
    const struct site *s = argument;
    g_autofree char *listen = g_strdup_printf("%s:%d", s->host->address, API_PORT);
    g_autofree char *peer_listen = g_strdup_printf("%s:%d", s->host->address, PEER_PORT);
    struct broker_options options = {
        .data_path = DATA_PATH,
        .listen = listen,
        .allows_plain_http = true,
        .region = REGION,
        .root_access_key_id = ROOT_KEY_ID,
        .root_secret_access_key = ROOT_SECRET,
        .threads = plan.threads,
        .idle_timeout_ms = MINUTE_MS,
        .request_timeout_ms = MINUTE_MS,
        .retention_grace_ms = RETENTION_GRACE_DAYS_DEFAULT * DAY_MS,
        .peer_listen = plan.nodes > 1 ? peer_listen : NULL,
        .join_token = s->token,
        .election_timeout_ms = plan.election_timeout_ms,
        .catch_up_bytes_max = plan.catch_up_bytes_max,
    };
    struct error error;
    if (broker_run(&options, &(struct broker_host){.on_ready = on_ready}, &error) == 0)
        return EXIT_SUCCESS;
    g_strlcpy(fiber_process()->last_words, error.text, sizeof fiber_process()->last_words);
    return EXIT_FAILURE;
}

bool site_blames_disk(const struct site *s) {
    const char *words = s->process->last_words;
    return (s->process->has_met_failed_sync &&
            (strstr(words, g_strerror(EIO)) || strstr(words, "MDB_PANIC"))) ||
           (s->had_full_disk && !s->has_joined && strstr(words, g_strerror(ENOSPC)));
}

static void judge_exit(struct site *s) {
    const struct process *p = s->process;
    record_trace("%s exits with status %d %s", s->host->name, p->status, p->last_words);
    if (p->status == 0) {
        REQUIRE(s->is_stopping || s->is_leaving, "%s stopped, though nobody asked", s->host->name);
    } else if (s->is_damaged && !site_blames_disk(s)) {
        record_sight(SIGHT_DAMAGE_STOP, 1);
        s->needs_wipe = true;
    } else if (plan_moves_clocks() && !s->has_joined && strstr(p->last_words, "expired")) {
        s->token = NULL;
    } else {
        REQUIRE(site_blames_disk(s) || (s->is_leaving && strstr(p->last_words, "removed")),
                "%s exited with no fault to explain it: %s", s->host->name, p->last_words);
    }
    s->down_until_us = MAX(s->down_until_us, fiber_now_us() + dice_scale(20 * MS_US, SECOND_US));
}

static void wipe(struct site *s) {
    record_trace("wiping %s", s->host->name);
    drive_wipe(s->host->drive);
    *s = (struct site){.host = s->host, .wipes = s->wipes + 1, .had_full_disk = s->had_full_disk};
    keyring_provide(s);
}

static void fetch_token(struct site *s, struct caller *c) {
    struct join_token_reply reply;
    struct question q = {
        .operation = &operation_create_join_token, &(struct join_token_request){0}, &reply};
    if (caller_ask_any(c, q) == ANSWER_DONE)
        s->token = g_strndup(reply.token.data, reply.token.size);
}

static void keep(void *argument) {
    struct site *s = argument;
    struct caller c = {0};
    for (;;) {
        int64_t start_us = MIN(s->down_until_us, plan.calm_at_us);
        if (fleet_is_frozen || fiber_now_us() < start_us) {
            fiber_wait(NULL, fleet_is_frozen ? fiber_now_us() + FROZEN_POLL_US : start_us);
        } else if (s->needs_wipe) {
            wipe(s);
        } else if (!s->is_founder && !s->token) {
            fetch_token(s, &c);
        } else {
            record_trace("starting %s", s->host->name);
            record_sight(SIGHT_START, 1);
            record_sight(SIGHT_SNAPSHOT_RESUMED,
                         !!drive_find(s->host->drive, DATA_PATH "/incoming/1"));
            s->is_stopping = false;
            s->process = process_start(s->host, run_daemon, s);
            const struct process *p = s->process;
            process_await(p, NEVER_US);
            if (p->ending == ENDING_EXIT && p == s->process)
                judge_exit(s);
        }
    }
}

void fleet_start(void) {
    for (size_t i = 0; i < plan.nodes; i++) {
        sites[i] = (struct site){.host = &hosts[i + 1], .is_founder = i == 0};
        keyring_provide(&sites[i]);
        if (i > 0)
            sites[i].down_until_us = SECOND_US + dice_between(0, plan.joins_us);
        site_set_clock(&sites[i], dice_between(0, CLOCK_SKEW_US_MAX - 2 * MS_US));
        fiber_start(fiber_process(), "operator", keep, &sites[i]);
    }
}

struct site *fleet_pick(void) {
    return &sites[dice_below(plan.nodes)];
}

bool site_describe(const struct site *s, struct caller *c, struct cluster_view *ret) {
    return caller_ask(c, s->host,
                      (struct question){&operation_describe_cluster, .output = ret,
                                        .patience_us = DESCRIBE_PATIENCE_US}) == ANSWER_DONE;
}

struct site *fleet_find_leader(struct caller *c) {
    for (size_t i = 0, first = dice_below(plan.nodes); i < plan.nodes; i++) {
        struct site *s = &sites[(first + i) % plan.nodes];
        struct cluster_view view;
        if (site_is_up(s) && site_describe(s, c, &view) && view.leader_id.set &&
            view.leader_id.value == view.node_id.value)
            return s;
    }
    return NULL;
}

size_t fleet_count_sound(void) {
    size_t count = 0;
    for (size_t i = 0; i < plan.nodes; i++)
        count += site_is_sound(&sites[i]);
    return count;
}

void site_crash(struct site *s, enum ending how, int64_t down_us) {
    record_trace("%s %s", how == ENDING_KILL ? "killing" : "cutting the power of", s->host->name);
    s->down_until_us = MAX(s->down_until_us, fiber_now_us() + down_us);
    if (how == ENDING_POWER_CUT)
        host_cut_power(s->host, s->process);
    else if (s->process)
        process_end(s->process, how, 0);
}

void site_reload(const struct site *s) {
    if (!site_is_up(s))
        return;
    record_trace("sending SIGHUP to %s", s->host->name);
    process_send_sighup(s->process);
}

void site_set_clock(struct site *s, int64_t offset_us) {
    s->host->wall_offset_us = offset_us;
    latest_offset_us = MAX(latest_offset_us, offset_us);
}

int64_t fleet_latest_wall_us(void) {
    return host_wall_us(&(struct host){.wall_offset_us = latest_offset_us});
}
