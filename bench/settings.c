#include "bench/settings.h"

#include <errno.h>
#include <linux/magic.h>
#include <sys/vfs.h>

#include "bench/endpoints.h"
#include "bench/fail.h"
#include "bench/lineup.h"
#include "bench/samples.h"
#include "bench/workloads.h"
#include "broker/model/classic.h"
#include "broker/model/queue.h"

#define CONNECTIONS_MAX 10000
#define CONSUMERS_MAX 1000
#define CALL_SIZE_MAX 500
#define REPEATS_MAX 1000
#define ROUNDS_MAX 100
#define SKEW_MAX 5
#define RATE_MAX 1000000000
#define DISK_WAIT_SECONDS_MAX 600
#define COUNT_MAX 10000000000ULL
/* Later, the first ids would have left the deduplication window before they are checked. */
#define SECONDS_MAX (DEDUPLICATION_WINDOW_SECONDS / 2)

/* The most that one event may have, and all of a batch's with what each adds. */
static size_t entry_bytes_max(const struct settings *s, uint32_t batch_size) {
    bool is_classic = s->workload->is_classic;
    return (PUBLISH_BYTES_MAX - is_classic) / batch_size -
           (s->put_events || is_classic ? ENVELOPE_BYTES : 0);
}

static void choose_length(struct settings *s, const struct options *o) {
    if (o->seconds && o->count)
        refuse("give --seconds or --count, not both");
    options_confine(o, "seconds", o->seconds, !s->workload->needs_count);
    s->count = options_whole("count", o->count, 1, COUNT_MAX, o->seconds ? 0 : s->workload->count);
    s->seconds = options_positive("seconds", o->seconds, (int)SECONDS_MAX,
                                  s->count ? 0 : s->workload->seconds);
    s->repeats = options_whole("repeats", o->repeats, 1, REPEATS_MAX, 1);
}

static void choose_events(struct settings *s, const struct options *o) {
    const struct workload *w = s->workload;
    bool publishes_file = o->events && !w->evaluates;
    if (!!o->size + !!o->orders + publishes_file > 1)
        refuse("give only one of --size, --orders and --events");
    /* These workloads' filters and expressions name members of the events. */
    options_confine(o, "events", o->events, !w->subscribers);
    options_confine(o, "orders", o->orders, !w->evaluates);
    s->events = (struct event_plan){
        .groups = options_whole("groups", o->groups, 1, EVENT_GROUPS_MAX, 1000),
        .skew = options_positive("skew", o->skew, SKEW_MAX, 0),
        .size_bytes = options_whole("size", o->size, EVENT_BYTES_MIN, entry_bytes_max(s, 1),
                                    o->orders || publishes_file ? 0 : 256),
        .orders = o->orders,
    };
}

static void choose_load(struct settings *s, const struct options *o) {
    const struct workload *w = s->workload;
    s->connections =
        options_whole("connections", o->connections, 1, CONNECTIONS_MAX, w->connections);
    s->batch_size = options_whole("batch", o->batch, 1,
                                  w->is_queue     ? QUEUE_BATCH_MAX
                                  : w->is_classic ? CLASSIC_ENTRIES_MAX
                                                  : PUBLISH_ENTRIES_MAX,
                                  w->batch_size);
    for (; s->events.size_bytes > entry_bytes_max(s, s->batch_size); s->batch_size--) {
        if (o->batch)
            refuse("--batch times --size may be at most %zu, the limit of a publish",
                   entry_bytes_max(s, s->batch_size) * s->batch_size);
    }
    options_confine(o, "tls", o->tls, w->offers_tls);
    options_confine(o, "rate", o->rate, w->offers_rate);
    options_confine(o, "no-sync", o->no_sync, !w->is_clustered);
    s->rate = options_whole("rate", o->rate, 1, RATE_MAX, 0);
    if (s->rate && s->count / s->rate > SECONDS_MAX)
        refuse("--count over --rate may be at most %d seconds", SECONDS_MAX);
}

static void choose_deduplication(struct settings *s, const struct options *o) {
    const struct workload *w = s->workload;
    bool deduplicates = !w->is_queue && !w->is_classic;
    options_confine(o, "by-content", o->by_content, deduplicates);
    options_confine(o, "duplicates", o->duplicates, deduplicates && !w->rounds);
    s->duplicate_percent = options_whole("duplicates", o->duplicates, 0, 99, 0);
}

/* For an option that only some workloads have: those that give it a default. */
static uint64_t own_number(const struct options *o, const char *option, const char *text,
                           uint64_t max, uint64_t fallback) {
    options_confine(o, option, text, fallback);
    return options_whole(option, text, 1, max, fallback);
}

static void choose_delivery(struct settings *s, const struct options *o) {
    const struct workload *w = s->workload;
    s->call_size = own_number(o, "call-size", o->call_size, CALL_SIZE_MAX,
                              w->batches_calls ? CALL_SIZE_MAX : 0);
    options_confine(o, "call-window", o->call_window, w->batches_calls);
    s->call_window_s = options_whole("call-window", o->call_window, 0, 10, 0);
    s->lead = own_number(o, "lead", o->lead, COUNT_MAX, w->is_end_to_end ? CONSUMER_LEAD_MAX : 0);
    s->backlog = own_number(o, "backlog", o->backlog, COUNT_MAX, w->backlog);
    if (!w->subscribers) {
        s->consumers = own_number(o, "subscribers", o->subscribers, CONSUMERS_MAX, w->consumers);
        return;
    }
    if (o->groups)
        refuse("--groups does not apply to %s, which has one for each subscriber", w->name);
    s->events.groups = s->subscribers =
        options_whole("subscribers", o->subscribers, 1, SUBSCRIBERS_PER_BUS_MAX, w->subscribers);
}

static void choose_cluster(struct settings *s, const struct options *o) {
    const struct workload *w = s->workload;
    s->rounds = own_number(o, "rounds", o->rounds, ROUNDS_MAX, w->rounds);
    options_confine(o, "spread", o->spread, w->is_clustered && !s->rounds);
    options_confine(o, "silent", o->silent, s->rounds);
    options_confine(o, "count", o->count, !s->rounds);
    if (s->rounds * s->seconds > (int)SECONDS_MAX)
        refuse("--rounds times --seconds may be at most %d", SECONDS_MAX);
}

static void choose_queue(struct settings *s, const struct options *o) {
    const struct workload *w = s->workload;
    s->wait_s = own_number(o, "wait", o->wait, DISK_WAIT_SECONDS_MAX, w->wait_s);
    options_confine(o, "fifo", o->fifo, w->is_queue);
    options_confine(o, "put-events", o->put_events, !w->is_queue && !w->is_classic);
    if ((o->groups || o->skew) && w->is_queue && !s->fifo)
        refuse("--%s applies to %s only with --fifo", o->groups ? "groups" : "skew", w->name);
    if (o->skew && s->events.groups <= s->connections)
        refuse("--skew needs more groups than connections, since each has groups of its own");
}

static void read_samples(struct settings *s, const struct options *o) {
    if (o->events && s->workload->evaluates)
        s->expression_samples = samples_read(o->events, SIZE_MAX);
    else if (o->events)
        s->events.samples = samples_read(o->events, entry_bytes_max(s, 1) - SAMPLE_EXTRA_BYTES);
}

static void choose_folder(struct settings *s, const struct options *o) {
    /* Unlike /tmp, it is on a disk almost everywhere. */
    s->folder = g_strdup(o->folder ? o->folder : "/var/tmp");
    struct statfs status;
    if (statfs(s->folder, &status) < 0)
        fail("cannot use %s: %s", s->folder, g_strerror(errno));
    s->folder_in_memory = status.f_type == TMPFS_MAGIC || status.f_type == RAMFS_MAGIC;
    if (s->folder_in_memory)
        remark("%s is in memory (tmpfs), where syncing means nothing; name a folder on a disk "
               "with --dir",
               s->folder);
}

void settings_parse(struct settings *ret, char **arguments) {
    struct options o;
    options_read(&o, arguments);
    *ret = (struct settings){
        .workload = workloads,
        .by_content = o.by_content,
        .no_sync = o.no_sync,
        .spread = o.spread,
        .silent = o.silent,
        .put_events = o.put_events,
        .fifo = o.fifo,
        .tls = o.tls,
        .json = o.json,
    };
    while (ret->workload->name && !g_str_equal(ret->workload->name, o.workload))
        ret->workload++;
    if (!ret->workload->name)
        refuse("there is no workload \"%s\"; see --help", o.workload);
    choose_length(ret, &o);
    choose_events(ret, &o);
    choose_load(ret, &o);
    choose_deduplication(ret, &o);
    choose_delivery(ret, &o);
    choose_cluster(ret, &o);
    choose_queue(ret, &o);
    endpoints_choose(ret, &o);
    lineup_choose(ret, &o);
    read_samples(ret, &o);
    if (!ret->remote.count)
        choose_folder(ret, &o);
    options_free(&o);
}

void settings_free(struct settings *s) {
    for (size_t i = 0; i < s->system_count; i++)
        g_free(s->systems[i].program);
    g_clear_pointer(&s->events.samples, g_ptr_array_unref);
    g_clear_pointer(&s->expression_samples, g_ptr_array_unref);
    for (uint32_t i = 0; i < s->remote.count; i++)
        address_free(&s->remote.addresses[i]);
    g_free(s->remote.webhook_address);
    g_free(s->remote.webhook_url);
    g_free(s->jsonata_peer);
    g_free(s->folder);
}
