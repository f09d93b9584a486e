#include "bench/failover.h"

#include <signal.h>

#include "bench/statistics.h"

/* Like an SDK, a writer does not try again at once. */
#define RETRY_PAUSE_NS 10000000

enum phase {
    STEADY,
    STRUCK,   /* The leader is lost. */
    RESTORED, /* Every writer has written since. */
};

/* A lane on a follower, with one batch in flight, which it repeats until that is acknowledged. */
struct writer {
    struct round *round;
    const struct server *node;
    struct link *link;  /* NULL after a failed request. */
    struct batch batch; /* Its count is 0 once it is acknowledged. */
    uint32_t replies_due;
    bool is_probing; /* Only the batch's first event is being repeated. */
    enum phase sent_in;
    bool has_written;    /* With a request that was sent in this phase. */
    uint64_t sent_at_ns; /* Or when the request failed. */
    uint64_t acknowledged_at_ns;
};

struct round {
    struct trial *trial;
    struct writer *writers;
    uint32_t writer_count;
    enum phase phase;
    uint32_t writers_through; /* Those that `has_written`. */
    uint64_t progress_at_ns;
    uint64_t longest_gap_ns;
};

static void give_up(struct writer *w) {
    w->round->trial->outcome.metrics[METRIC_FAILED_REQUESTS]++;
    link_close(g_steal_pointer(&w->link));
    w->replies_due = 0;
    w->sent_at_ns = uv_hrtime();
    w->batch.repeated = true;
    /* A whole batch could meet the new leader halfway, and be stored with its end first. */
    w->is_probing = w->batch.count > 1;
}

static void note_acknowledgement(struct writer *w) {
    struct round *round = w->round;
    uint64_t now_ns = uv_hrtime();
    round->longest_gap_ns = MAX(round->longest_gap_ns, now_ns - w->acknowledged_at_ns);
    round->progress_at_ns = w->acknowledged_at_ns = now_ns;
    if (w->sent_in == round->phase && !w->has_written) {
        w->has_written = true;
        round->writers_through++;
    }
    if (!w->is_probing) {
        round->trial->outcome.checks.acknowledged += w->batch.count;
        w->batch.count = 0;
    }
    w->is_probing = false;
}

static void on_replies(struct link *link) {
    struct writer *w = link->owner;
    struct system *system = &w->round->trial->system;
    uint32_t replies = system->driver->take_replies(system, link);
    if (replies == REPLY_UNAVAILABLE)
        give_up(w);
    else if (load_count_replies(&w->replies_due, replies))
        note_acknowledgement(w);
}

static void connect_writer(struct writer *w) {
    w->link = w->round->trial->system.driver->connect(&w->node->address);
    w->link->owner = w;
    w->link->on_input = on_replies;
}

static void send_request(struct writer *w) {
    struct system *system = &w->round->trial->system;
    struct batch request = w->batch;
    if (w->is_probing)
        request.count = 1;
    w->replies_due = system->driver->write_batch(system, w->link, &request);
    w->sent_in = w->round->phase;
    w->sent_at_ns = uv_hrtime();
    link_flush(w->link);
}

static bool is_overdue(const struct writer *w) {
    uint64_t patience_ns = w->round->trial->system.driver->give_up_ms * 1000000ULL;
    return patience_ns && w->round->phase == STRUCK && !w->has_written &&
           uv_hrtime() - w->sent_at_ns > patience_ns;
}

/* Sends whatever is next. Returns whether the writer has a batch that is not acknowledged. */
static bool tend(struct writer *w, bool wants_more) {
    struct trial *t = w->round->trial;
    if (w->replies_due && is_overdue(w))
        give_up(w);
    if (!w->link && uv_hrtime() - w->sent_at_ns >= RETRY_PAUSE_NS)
        connect_writer(w);
    if (!w->batch.count && wants_more) {
        uint32_t lane = w - w->round->writers;
        w->batch = (struct batch){lane, t->sent[lane], .count = t->system.batch_size};
        system_fit_batch(&t->system, &w->batch);
        t->sent[lane] += w->batch.count;
    }
    if (w->link && w->batch.count && !w->replies_due)
        send_request(w);
    return w->batch.count > 0;
}

static bool tend_all(struct round *round, bool wants_more) {
    bool is_busy = false;
    for (uint32_t i = 0; i < round->writer_count; i++)
        is_busy |= tend(&round->writers[i], wants_more);
    return is_busy;
}

/* It lasts at least `seconds`, and until every writer has written in it. */
static void run_phase(struct round *round, enum phase phase, double seconds) {
    round->phase = phase;
    round->writers_through = 0;
    for (uint32_t i = 0; i < round->writer_count; i++)
        round->writers[i].has_written = false;
    uint64_t until_ns = uv_hrtime() + (uint64_t)(seconds * 1e9);
    while (round->writers_through < round->writer_count || uv_hrtime() < until_ns) {
        tend_all(round, true);
        links_turn(round->progress_at_ns, "an acknowledgement");
    }
}

/* What the rounds have measured. */
struct tally {
    GArray *gaps_ms;
    struct load_result steady;
};

static void run_round(struct trial *t, struct tally *tally) {
    const struct settings *settings = t->settings;
    struct system *system = &t->system;
    g_autofree struct writer *writers = g_new0(struct writer, settings->connections);
    struct round round = {t, writers, .writer_count = settings->connections};
    for (uint32_t i = 0; i < round.writer_count; i++) {
        uint32_t follower = (i + tally->gaps_ms->len) % (system->node_count - 1);
        writers[i] = (struct writer){&round, .node = system_node_after(system, 1 + follower)};
        connect_writer(&writers[i]);
    }
    struct cost before = cost_so_far(system);
    uint64_t start_ns = round.progress_at_ns = uv_hrtime();
    for (uint32_t i = 0; i < round.writer_count; i++)
        writers[i].acknowledged_at_ns = start_ns;

    uint64_t events_before = t->outcome.checks.acknowledged;
    run_phase(&round, STEADY, settings->seconds / 2);
    load_add(&tally->steady, (struct load_result){t->outcome.checks.acknowledged - events_before,
                                                  .cost = cost_since(system, before)});

    /* So that the leader is lost with requests on their way. */
    tend_all(&round, true);
    server_signal(system->server, settings->silent ? SIGSTOP : SIGKILL);
    run_phase(&round, STRUCK, 0);
    run_phase(&round, RESTORED, settings->seconds / 2);
    while (tend_all(&round, false))
        links_turn(round.progress_at_ns, "an acknowledgement");

    for (uint32_t i = 0; i < round.writer_count; i++)
        link_close(writers[i].link);
    double gap_ms = (double)round.longest_gap_ns / 1e6;
    g_array_append_val(tally->gaps_ms, gap_ms);
}

static void bring_back_old_leader(struct trial *t) {
    if (t->settings->silent) {
        server_signal(t->system.server, SIGCONT);
    } else {
        server_kill(t->system.server);
        t->system.driver->start(&t->system);
    }
}

void failover_run(struct trial *t) {
    double *metrics = t->outcome.metrics;
    g_autoptr(GArray) gaps_ms = statistics_new();
    struct tally tally = {.gaps_ms = gaps_ms};
    metrics[METRIC_FAILED_REQUESTS] = 0;
    double first_term = trial_settle(t);
    t->system.expects_outages = true;
    while (gaps_ms->len < t->settings->rounds) {
        run_round(t, &tally);
        bring_back_old_leader(t);
        trial_settle(t);
    }
    t->system.expects_outages = false;
    trial_resend(t, OLDEST);
    trial_resend(t, NEWEST);

    metrics[METRIC_ELECTIONS] = trial_settle(t) - first_term;
    trial_record_cost(t, tally.steady);
    statistics_sort(gaps_ms);
    metrics[METRIC_LONGEST_GAP] = statistics_quantile(gaps_ms, 1);
    metrics[METRIC_MEDIAN_GAP] = statistics_quantile(gaps_ms, 0.5);
}
