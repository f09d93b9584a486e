#include "bench/report.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <yyjson.h>

#include "bench/fail.h"
#include "bench/workloads.h"

#define LABEL_COLUMNS 26
#define VALUE_COLUMNS 18

static const struct {
    const char *key;
    const char *label;
    int decimals;
    enum better better;
} metrics[METRIC_COUNT] = {
#define X(code, key, label, decimals, better) [code] = {key, label, decimals, better},
    METRICS(X)
#undef X
};

struct report {
    const struct settings *settings;
    const struct outcome *outcomes;
    char *versions[SYSTEMS_MAX];
};

struct comparison {
    const char *peer; /* NULL if there is nothing to compare. */
    double figure;
    double ratio; /* Above 1 where the subject is better. */
};

static const char *system_name(const struct report *r, size_t system) {
    return r->settings->systems[system].driver->name;
}

/* Empty if the program does not tell. */
static char *ask_version(const char *program) {
    if (!program)
        return g_strdup("");
    const char *arguments[] = {program, "--version", NULL};
    g_autofree char *output = NULL;
    g_autoptr(GRegex) pattern = g_regex_new("\\d+\\.\\d+\\.\\d+", 0, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (g_spawn_sync(NULL, (char **)arguments, NULL, G_SPAWN_STDERR_TO_DEV_NULL, NULL, NULL,
                     &output, NULL, NULL, NULL) &&
        g_regex_match(pattern, output, 0, &match))
        return g_match_info_fetch(match, 0);
    return g_strdup("");
}

/* The best figure that a peer has for the metric, or NAN if it does not compete there. */
static double peer_figure(const struct report *r, const struct outcome *peer, enum metric metric) {
    const double *figures = peer->metrics;
    switch (metric) {
    case METRIC_RATE:
    case METRIC_SERVER_CPU:
    case METRIC_P50:
    case METRIC_P99:
    case METRIC_P999:
        return peer->synced || r->settings->no_sync ? figures[metric] : NAN;
    case METRIC_DISK:
        return fmin(figures[metric], figures[METRIC_COMPACTED_DISK]);
    case METRIC_RESTART:
        return fmin(figures[metric], figures[METRIC_COMPACTED_RESTART]);
    default:
        return figures[metric];
    }
}

static struct comparison compare(const struct report *r, enum metric metric) {
    struct comparison best = {.ratio = INFINITY};
    double own = r->outcomes[0].metrics[metric];
    for (size_t i = 1; i < r->settings->system_count && metrics[metric].better != UNRANKED; i++) {
        double theirs = peer_figure(r, &r->outcomes[i], metric);
        double ratio = metrics[metric].better == HIGHER ? own / theirs : theirs / own;
        if (own > 0 && theirs > 0 && ratio < best.ratio)
            best = (struct comparison){system_name(r, i), theirs, ratio};
    }
    return best;
}

static double rounded(double value, int decimals) {
    double scale = pow(10, decimals);
    return round(value * scale) / scale;
}

static void add_findings(yyjson_mut_doc *doc, yyjson_mut_val *checks, const char *key,
                         const struct findings *f) {
    yyjson_mut_val *object = yyjson_mut_obj_add_obj(doc, checks, key);
    yyjson_mut_obj_add_uint(doc, object, "events", f->found);
    yyjson_mut_obj_add_uint(doc, object, "lost", f->lost);
    yyjson_mut_obj_add_uint(doc, object, "duplicated", f->duplicated);
    yyjson_mut_obj_add_uint(doc, object, "out_of_order", f->out_of_order);
    yyjson_mut_obj_add_uint(doc, object, "damaged", f->damaged);
    yyjson_mut_obj_add_uint(doc, object, "misdirected", f->misdirected);
}

static void add_system(yyjson_mut_doc *doc, yyjson_mut_val *object, const struct report *r,
                       size_t system) {
    const struct outcome *outcome = &r->outcomes[system];
    yyjson_mut_obj_add_str(doc, object, "system", system_name(r, system));
    yyjson_mut_obj_add_str(doc, object, "version", r->versions[system]);
    yyjson_mut_obj_add_bool(doc, object, "synced", outcome->synced);
    if (r->settings->rate)
        yyjson_mut_obj_add_bool(doc, object, "kept_rate", !outcome->fell_behind);
    for (enum metric m = 0; m < METRIC_COUNT; m++) {
        if (!isnan(outcome->metrics[m]))
            yyjson_mut_obj_add_real(doc, object, metrics[m].key,
                                    rounded(outcome->metrics[m], metrics[m].decimals));
    }
    yyjson_mut_val *checks = yyjson_mut_obj_add_obj(doc, object, "checks");
    yyjson_mut_obj_add_uint(doc, checks, "acknowledged", outcome->checks.acknowledged);
    yyjson_mut_obj_add_uint(doc, checks, "resent", outcome->checks.resent);
    yyjson_mut_obj_add_uint(doc, checks, "duplicates", outcome->checks.duplicates);
    yyjson_mut_obj_add_uint(doc, checks, "copies", outcome->checks.copies);
    if (outcome->checks.copies)
        add_findings(doc, checks, "stored", &outcome->checks.stored);
    if (outcome->checks.delivered.found)
        add_findings(doc, checks, "delivered", &outcome->checks.delivered);
}

static void add_if_set(yyjson_mut_doc *doc, yyjson_mut_val *object, const char *key,
                       uint64_t value) {
    if (value)
        yyjson_mut_obj_add_uint(doc, object, key, value);
}

static void add_settings(yyjson_mut_doc *doc, yyjson_mut_val *object, const struct settings *s) {
    yyjson_mut_obj_add_uint(doc, object, "connections", s->connections);
    yyjson_mut_obj_add_uint(doc, object, "batch", s->batch_size);
    add_if_set(doc, object, "size", s->events.size_bytes);
    yyjson_mut_obj_add_bool(doc, object, "orders", s->events.orders);
    yyjson_mut_obj_add_uint(doc, object, "groups", s->events.groups);
    if (s->events.skew > 0)
        yyjson_mut_obj_add_real(doc, object, "skew", s->events.skew);
    yyjson_mut_obj_add_bool(doc, object, "by_content", s->by_content);
    add_if_set(doc, object, "duplicate_percent", s->duplicate_percent);
    add_if_set(doc, object, "rate", s->rate);
    if (s->count)
        yyjson_mut_obj_add_uint(doc, object, "count", s->count);
    else
        yyjson_mut_obj_add_real(doc, object, "seconds", s->seconds);
    add_if_set(doc, object, "call_size", s->call_size);
    add_if_set(doc, object, "call_window_seconds", s->call_window_s);
    add_if_set(doc, object, "lead", s->lead);
    add_if_set(doc, object, "backlog", s->backlog);
    add_if_set(doc, object, "subscribers", s->subscribers + s->consumers);
    const GPtrArray *samples = s->events.samples ? s->events.samples : s->expression_samples;
    add_if_set(doc, object, "events_in_file", samples ? samples->len : 0);
    add_if_set(doc, object, "rounds", s->rounds);
    add_if_set(doc, object, "wait_seconds", s->wait_s);
    if (s->workload->is_queue)
        yyjson_mut_obj_add_bool(doc, object, "fifo", s->fifo);
    if (s->rounds)
        yyjson_mut_obj_add_bool(doc, object, "silent", s->silent);
    else if (s->workload->is_clustered)
        yyjson_mut_obj_add_bool(doc, object, "spread", s->spread);
    if (s->workload->offers_tls && !s->remote.count)
        yyjson_mut_obj_add_bool(doc, object, "tls", s->tls);
    yyjson_mut_obj_add_uint(doc, object, "repeats", s->repeats);
    yyjson_mut_obj_add_bool(doc, object, "put_events", s->put_events);
    if (s->remote.count)
        yyjson_mut_obj_add_uint(doc, object, "endpoints", s->remote.count);
    else
        yyjson_mut_obj_add_bool(doc, object, "tmpfs", s->folder_in_memory);
}

static void add_peers(yyjson_mut_doc *doc, yyjson_mut_val *root, const struct report *r) {
    yyjson_mut_val *peers = yyjson_mut_obj_add_arr(doc, root, "peers");
    for (size_t i = 1; i < r->settings->system_count; i++)
        add_system(doc, yyjson_mut_arr_add_obj(doc, peers), r, i);
    yyjson_mut_val *ratios = yyjson_mut_obj_add_obj(doc, root, "against_best_peer");
    for (enum metric m = 0; m < METRIC_COUNT; m++) {
        struct comparison c = compare(r, m);
        if (!c.peer)
            continue;
        yyjson_mut_val *entry = yyjson_mut_obj_add_obj(doc, ratios, metrics[m].key);
        yyjson_mut_obj_add_str(doc, entry, "peer", c.peer);
        yyjson_mut_obj_add_real(doc, entry, "figure", rounded(c.figure, metrics[m].decimals));
        yyjson_mut_obj_add_real(doc, entry, "ratio", rounded(c.ratio, 3));
    }
}

static void write_json(const struct report *r, struct buffer *out) {
    yyjson_mut_doc *doc = yyjson_mut_doc_new(NULL);
    yyjson_mut_val *root = yyjson_mut_obj(doc);
    yyjson_mut_doc_set_root(doc, root);
    yyjson_mut_obj_add_str(doc, root, "workload", r->settings->workload->name);
    add_system(doc, root, r, 0);
    add_settings(doc, yyjson_mut_obj_add_obj(doc, root, "settings"), r->settings);
    if (r->settings->system_count > 1)
        add_peers(doc, root, r);

    char *text = yyjson_mut_write(doc, 0, NULL);
    ASSERT(text);
    buffer_printf(out, "%s\n", text);
    free(text);
    yyjson_mut_doc_free(doc);
}

static void describe_load(const struct settings *s, struct buffer *out) {
    buffer_printf(out, "%u connections, batches of %u, ", s->connections, s->batch_size);
    if (s->events.samples)
        buffer_printf(out, "%u events from a file, ", s->events.samples->len);
    else if (s->events.orders)
        buffer_printf(out, "orders, ");
    else
        buffer_printf(out, "%u-byte events, ", s->events.size_bytes);
    if (!s->workload->is_queue || s->fifo)
        buffer_printf(out, "%u groups, ", s->events.groups);
    if (s->events.skew > 0)
        buffer_printf(out, "a skew of %g, ", s->events.skew);
    if (s->by_content)
        buffer_printf(out, "deduplicated by content, ");
    if (s->duplicate_percent)
        buffer_printf(out, "%u%% duplicates, ", s->duplicate_percent);
    if (s->rate)
        buffer_printf(out, "%" PRIu64 " a second, ", s->rate);
    if (s->count)
        buffer_printf(out, "%" PRIu64 " events", s->count);
    else
        buffer_printf(out, "%g s", s->seconds);
}

static void write_heading(const struct report *r, struct buffer *out) {
    const struct settings *s = r->settings;
    buffer_printf(out, "%s: ", s->workload->name);
    describe_load(s, out);
    if (s->call_size && s->systems[0].driver == &driver_trestle)
        buffer_printf(out, ", calls of up to %u", s->call_size);
    if (s->call_window_s)
        buffer_printf(out, " that wait up to %u s", s->call_window_s);
    if (s->lead)
        buffer_printf(out, ", a lead of %" PRIu64, s->lead);
    if (s->backlog)
        buffer_printf(out, ", a backlog of %" PRIu64, s->backlog);
    if (s->subscribers || s->consumers > 1)
        buffer_printf(out, ", %u %s", s->subscribers + s->consumers,
                      s->workload->is_classic ? "rules" : "subscribers");
    if (s->rounds)
        buffer_printf(out, ", the leader %s %u times", s->silent ? "stopped" : "killed", s->rounds);
    if (s->spread)
        buffer_printf(out, ", through all of trestle's nodes");
    if (s->remote.count)
        buffer_printf(out, ", at %s%s", s->remote.addresses->authority,
                      s->remote.count > 1 ? " and others" : "");
    if (s->put_events)
        buffer_printf(out, ", PutEvents");
    if (s->tls)
        buffer_printf(out, ", over TLS");
    if (s->fifo)
        buffer_printf(out, ", FIFO in trestle");
    if (s->repeats > 1)
        buffer_printf(out, ", median of %u", s->repeats);
    buffer_printf(out, "%s\n\n%*s", s->folder_in_memory ? ", on tmpfs" : "", LABEL_COLUMNS, "");
    for (size_t i = 0; i < s->system_count; i++) {
        g_autofree char *title = g_strdup_printf("%s %s", system_name(r, i), r->versions[i]);
        buffer_printf(out, "%*s", VALUE_COLUMNS, g_strchomp(title));
    }
    buffer_printf(out, "%s\n", s->system_count > 1 ? "   against the best peer" : "");
}

/* Writes nothing if no system has the metric. */
static void write_row(const struct report *r, enum metric m, struct buffer *out) {
    size_t start = out->size;
    bool measured = false;
    buffer_printf(out, "%-*s", LABEL_COLUMNS, metrics[m].label);
    for (size_t i = 0; i < r->settings->system_count; i++) {
        double value = r->outcomes[i].metrics[m];
        measured |= !isnan(value);
        if (isnan(value))
            buffer_printf(out, "%*s", VALUE_COLUMNS, "-");
        else
            buffer_printf(out, "%*.*f", VALUE_COLUMNS, metrics[m].decimals, value);
    }
    struct comparison c = compare(r, m);
    if (c.peer)
        buffer_printf(out, "%9.2fx %s", c.ratio, c.peer);
    buffer_add_byte(out, '\n');
    if (!measured)
        out->size = start;
}

static void write_caveats(const struct report *r, size_t system, struct buffer *out) {
    const struct outcome *outcome = &r->outcomes[system];
    if (!outcome->synced)
        buffer_printf(out, "%s %s.\n", system_name(r, system),
                      r->settings->no_sync
                          ? "did not sync"
                          : "was filled without syncing, so its speed is not compared");
    if (outcome->fell_behind)
        buffer_printf(out, "%s cannot keep the rate of %" PRIu64 " a second, so %s.\n",
                      system_name(r, system), r->settings->rate,
                      isnan(outcome->metrics[METRIC_P50])
                          ? "it has no latency there"
                          : "its latency grows with the length of the run");
}

static void write_table(const struct report *r, struct buffer *out) {
    write_heading(r, out);
    for (enum metric m = 0; m < METRIC_COUNT; m++)
        write_row(r, m, out);
    buffer_printf(out, "%-*s", LABEL_COLUMNS, "events checked");
    for (size_t i = 0; i < r->settings->system_count; i++)
        buffer_printf(out, "%*" PRIu64, VALUE_COLUMNS, r->outcomes[i].checks.acknowledged);
    if (r->settings->workload->is_queue)
        buffer_printf(out, "\n\nEach was received once and intact, and the queue ended empty.\n");
    else
        buffer_printf(out,
                      "\n\nNone was lost, duplicated, damaged, misdirected or out of order.\n");
    if (r->settings->duplicate_percent)
        buffer_printf(out, "Rates and CPU count the duplicates, which were all dropped.\n");
    if (r->settings->fifo)
        buffer_printf(out, "Trestle kept each group in order.\n");
    if (r->outcomes[0].checks.copies > 1)
        buffer_printf(out, "Each of the %" PRIu64 " nodes was read back.\n",
                      r->outcomes[0].checks.copies);
    if (r->settings->system_count > 1)
        buffer_printf(out, "A ratio above 1 is in %s's favour.\n", system_name(r, 0));
    for (size_t i = 0; i < r->settings->system_count; i++)
        write_caveats(r, i, out);
}

void report_print(const struct settings *settings, const struct outcome *outcomes) {
    struct report r = {.settings = settings, .outcomes = outcomes};
    for (size_t i = 0; i < settings->system_count; i++)
        r.versions[i] = ask_version(settings->systems[i].program);
    AUTO_BUFFER out = {0};
    (settings->json ? write_json : write_table)(&r, &out);
    if (fputs(buffer_string(&out), stdout) < 0 || fflush(stdout) != 0)
        fail("cannot print the report: %s", g_strerror(errno));
    for (size_t i = 0; i < settings->system_count; i++)
        g_free(r.versions[i]);
}
