#include "broker/api/exposition.h"

#include <inttypes.h>

#include "base/budget.h"
#include "protocol/http_server.h"

enum family_trait {
    IN_MILLIS = 1, /* It is shown in seconds. */
    OF_EACH_NODE = 2,
    NAMES_QUEUE = 4, /* It has the label `queue` too. */
};

/* One whose name ends in _total is a counter. */
struct family {
    const char *name;
    size_t offset;
    unsigned traits;
    const char *help;
};

/* What a family can show of a resource. */
struct figures {
    struct resource_metrics metrics;
    struct number is_locked;
    struct number is_paused;
    struct number has_dead_letter_queue; /* In its own account. */
    struct number retention_used;        /* In thousandths. */
};

#define METRIC(member) offsetof(struct figures, metrics.member)
#define FIGURE(member) offsetof(struct figures, member)

/* clang-format off */
static const struct family families[] = {
    {"published_events_total", METRIC(events_in), 0, "Events or messages stored."},
    {"published_bytes_total", METRIC(bytes_in), 0, "Their bytes and duplicates', uncompressed."},
    {"duplicate_events_total", METRIC(duplicates), 0, "Entries dropped as duplicates."},
    {"refused_entries_total", METRIC(refused), OF_EACH_NODE, "Entries that this node failed."},
    {"rejected_entries_total", METRIC(rejected), OF_EACH_NODE, "Entries that a contract rejected."},
    {"unmatched_events_total", METRIC(unmatched), 0, "Events that no subscriber or rule matched."},
    {"stored_bytes", METRIC(stored_bytes), 0, "What a bus or queue takes on one node's disk."},
    {"key_missing", FIGURE(is_locked), OF_EACH_NODE, "Whether this node lacks its master key."},
    {"queue_visible_messages", METRIC(visible), 0, "Messages that can be received."},
    {"queue_in_flight_messages", METRIC(in_flight), 0, "Messages received and not yet deleted."},
    {"queue_delayed_messages", METRIC(delayed), 0, "Messages that are not due yet."},
    {"queue_oldest_age_seconds", METRIC(oldest_age_ms), IN_MILLIS, "The oldest message's age."},
    {"delivered_events_total", METRIC(delivered), 0, "Events that the target took."},
    {"delivery_attempts_total", METRIC(attempts), 0, "Attempts to deliver an event."},
    {"delivery_failures_total", METRIC(failures), 0, "Attempts that failed."},
    {"failure_list_events", METRIC(failed_events), 0, "Events on the failure list."},
    {"expired_events_total", METRIC(expired_events), 0, "Events that expired while owed."},
    {"lag_events", METRIC(lag_events), 0, "Events not yet read, or read and not yet delivered."},
    {"lag_seconds", METRIC(lag_ms), IN_MILLIS, "The age of the oldest of those."},
    {"retention_used_ratio", FIGURE(retention_used), IN_MILLIS,
     "The age of the oldest event that is owed, failed or queued, as a share of retention."},
    {"target_up", METRIC(is_target_up), 0, "0 while a target gets only probes, or a pipe fails."},
    {"paused", FIGURE(is_paused), 0, "Whether it has been stopped, or its rule disabled."},
    {"dead_letter_queue_info", FIGURE(has_dead_letter_queue), NAMES_QUEUE,
     "Which queue of its account takes its dead letters."},
};
/* clang-format on */

G_STATIC_ASSERT(G_N_ELEMENTS(families) <= RESOURCE_FAMILIES_MAX);

static void add_head(struct buffer *out, const char *name, const char *type, const char *help) {
    buffer_printf(out, "# HELP trestle_%s %s\n# TYPE trestle_%s %s\n", name, help, name, type);
}

static void add_gauge(struct buffer *out, const char *name, int64_t value, const char *help) {
    add_head(out, name, "gauge", help);
    buffer_printf(out, "trestle_%s %" PRId64 "\n", name, value);
}

static void add_histogram(struct buffer *out, const char *name, const struct histogram *h,
                          const char *help) {
    add_head(out, name, "histogram", help);
    uint64_t count = 0;
    for (size_t i = 0; i < HISTOGRAM_BOUNDS; i++) {
        count += h->counts[i];
        buffer_printf(out, "trestle_%s_bucket{le=\"%g\"} %" PRIu64 "\n", name,
                      (double)histogram_bounds_us[i] / G_USEC_PER_SEC, count);
    }
    count += h->counts[HISTOGRAM_BOUNDS];
    buffer_printf(out, "trestle_%s_bucket{le=\"+Inf\"} %" PRIu64 "\n", name, count);
    buffer_printf(out, "trestle_%s_sum %.6f\n", name, (double)h->sum_us / G_USEC_PER_SEC);
    buffer_printf(out, "trestle_%s_count %" PRIu64 "\n", name, count);
}

static void add_requests(struct buffer *out, const struct request_counts *counts) {
#define X(code, name) name,
    static const char *const apis[] = {REQUEST_APIS(X)};
    static const char *const outcomes[] = {REQUEST_OUTCOMES(X)};
#undef X
    add_head(out, "requests_total", "counter", "Requests that this node has answered.");
    for (size_t api = 0; api < G_N_ELEMENTS(apis); api++) {
        for (size_t outcome = 0; outcome < G_N_ELEMENTS(outcomes); outcome++)
            buffer_printf(out, "trestle_requests_total{api=\"%s\",outcome=\"%s\"} %" PRIu64 "\n",
                          apis[api], outcomes[outcome], counts->of[api][outcome]);
    }
}

static void add_shares(struct buffer *out, const char *name, const char *type,
                       uint64_t (*value_of)(enum budget_share share), const char *help) {
    add_head(out, name, type, help);
    for (enum budget_share share = 0; share < BUDGET_SHARE_COUNT; share++)
        buffer_printf(out, "trestle_%s{share=\"%s\"} %" PRIu64 "\n", name, budget_name(share),
                      value_of(share));
}

static void add_memory(struct buffer *out) {
    add_gauge(out, "memory_budget_bytes", (int64_t)budget_total(), "The setting memory.");
    add_gauge(out, "memory_resident_bytes", (int64_t)budget_resident(),
              "What the process holds, without pages of files.");
    add_shares(out, "memory_share_bytes", "gauge", budget_size, "Each share of the budget.");
    add_shares(out, "memory_used_bytes", "gauge", budget_used, "What counts against it.");
    add_shares(out, "memory_refusals_total", "counter", budget_refusals,
               "Requests that were refused for want of it.");
}

static void add_replicas(struct buffer *out, const struct cluster_node *nodes, size_t count,
                         const struct cluster_node *self) {
    add_head(out, "replica_up", "gauge", "Whether the leader reaches that node, and it is ready.");
    for (size_t i = 0; i < count; i++)
        buffer_printf(out, "trestle_replica_up{node=\"%" PRId64 "\"} %" PRId64 "\n",
                      nodes[i].id.value, nodes[i].is_ready.value);
    add_head(out, "replica_lag_entries", "gauge", "Journal entries that it has yet to apply.");
    for (size_t i = 0; i < count; i++) {
        if (nodes[i].is_reachable.value)
            buffer_printf(out, "trestle_replica_lag_entries{node=\"%" PRId64 "\"} %" PRId64 "\n",
                          nodes[i].id.value,
                          MAX(self->applied_index.value - nodes[i].applied_index.value, 0));
    }
}

void exposition_add_node(struct exposition *e, const struct node_reading *node) {
    struct buffer *out = &e->parts[0];
    const struct cluster_view *view = &node->cluster;
    const struct cluster_node *self =
        cluster_find_node(view, view->node_id.value) ?: &(const struct cluster_node){0};
    e->leads = node->leads;
    add_head(out, "node_info", "gauge", "Which node this is.");
    buffer_printf(out, "trestle_node_info{cluster_id=\"%.*s\",node=\"%" PRId64 "\"} 1\n",
                  SLICE_ARGS(view->cluster_id), view->node_id.value);
    add_gauge(out, "leader", node->leads, "Whether this node leads.");
    add_gauge(out, "ready", self->is_ready.value, "Whether it is in touch with a majority.");
    add_gauge(out, "term", view->term.value, "It grows with each election.");
    add_gauge(out, "disk_free_bytes", self->free_bytes.value, "Free on the data folder's disk.");
    add_gauge(out, "disk_size_bytes", self->disk_bytes.value, "That disk's size.");
    add_gauge(out, "disk_full", !self->has_disk_room.value, "Whether it has no room for events.");
    add_gauge(out, "damaged_blocks", self->damaged_blocks.value, "Blocks with no good copy here.");
    add_gauge(out, "connections", (int64_t)http_connection_count(), "Clients' open connections.");
    add_memory(out);
    add_requests(out, &node->requests);
    add_histogram(out, "sync_duration_seconds", &node->sync_times,
                  "The time to write and sync one group in the journal.");
    add_histogram(out, "delivery_latency_seconds", &node->latencies,
                  "The time from an event's publish to its delivery.");
    add_replicas(out, view->nodes.items, node->leads ? view->nodes.count : 0, self);

    for (size_t i = 0; i < G_N_ELEMENTS(families); i++)
        add_head(&e->parts[1 + i], families[i].name,
                 g_str_has_suffix(families[i].name, "_total") ? "counter" : "gauge",
                 families[i].help);
}

static void add_label_text(struct buffer *out, struct slice text) {
    for (size_t i = 0; i < text.size; i++) {
        char c = text.data[i];
        if (c == '\\' || c == '"' || c == '\n')
            buffer_add_byte(out, '\\');
        buffer_add_byte(out, (char)(c == '\n' ? 'n' : c));
    }
}

/* The feeds of an archive and of a replay can have one name. */
static void add_kind(struct buffer *out, const struct reading *r) {
    uint64_t role = r->resource->record.subscriber.part.role;
    buffer_add(out, role == RESOURCE_ARCHIVE  ? SLICE("archive_")
                    : role == RESOURCE_REPLAY ? SLICE("replay_")
                    : role == RESOURCE_SOURCE ? SLICE("source_")
                                              : SLICE(""));
    for (size_t i = 0; i < r->metrics.kind.size; i++)
        buffer_add_byte(out, g_ascii_tolower(r->metrics.kind.data[i]));
}

/* The last label's value is left open. */
static void write_labels(struct buffer *out, const struct reading *r) {
    const struct resource_record *record = &r->resource->record;
    out->size = 0;
    buffer_printf(out, "{account=\"%.*s\",kind=\"", SLICE_ARGS(record->account));
    add_kind(out, r);
    buffer_add(out, SLICE("\",name=\""));
    add_label_text(out, record->name);
    if (r->source) {
        const struct resource_record *source = &r->source->record;
        buffer_add(out, SLICE("\",source=\""));
        if (!slice_equal(source->account, record->account))
            buffer_printf(out, "%.*s:", SLICE_ARGS(source->account));
        add_label_text(out, source->name);
    }
}

static struct figures figures_of(const struct reading *r) {
    const struct resource_metrics *m = &r->metrics;
    struct figures f = {.metrics = *m};
    struct number age_ms = m->lag_ms.set ? m->lag_ms : m->oldest_age_ms;
    if (resource_owns_log(r->resource))
        f.is_locked = NUMBER(slice_is(m->state, "LOCKED"));
    else
        f.is_paused = NUMBER(slice_is(m->state, "STOPPED") || slice_is(m->state, "DISABLED"));
    if (m->dead_letter_arn.data &&
        slice_equal(arn_account(m->dead_letter_arn), r->resource->record.account))
        f.has_dead_letter_queue = NUMBER(1);
    if (age_ms.set && r->retention_ms > 0)
        f.retention_used = NUMBER(MAX(age_ms.value, r->failed_age_ms) * 1000 / r->retention_ms);
    return f;
}

static void add_value(struct buffer *out, uint64_t value, bool is_in_millis) {
    text_add_decimal(out, is_in_millis ? value / 1000 : value);
    if (is_in_millis && value % 1000 != 0) {
        buffer_add_byte(out, '.');
        text_write_digits(buffer_extend(out, 3), 3, value);
    }
    buffer_add_byte(out, '\n');
}

void exposition_add_reading(struct exposition *e, const struct reading *r) {
    if (resource_was_revoked(r->resource))
        return;
    struct figures figures = figures_of(r);
    write_labels(&e->labels, r);
    for (size_t i = 0; i < G_N_ELEMENTS(families); i++) {
        const struct family *family = &families[i];
        const struct number *n = (const void *)((const char *)&figures + family->offset);
        if (!n->set || (!e->leads && !(family->traits & OF_EACH_NODE)))
            continue;
        struct buffer *out = &e->parts[1 + i];
        buffer_add(out, SLICE("trestle_"));
        buffer_add(out, slice_from_string(family->name));
        buffer_add(out, buffer_slice(&e->labels));
        if (family->traits & NAMES_QUEUE) {
            buffer_add(out, SLICE("\",queue=\""));
            add_label_text(out, arn_split(r->metrics.dead_letter_arn).resource);
        }
        buffer_add(out, SLICE("\"} "));
        add_value(out, n->value, family->traits & IN_MILLIS);
    }
}

void exposition_free(struct exposition *e) {
    for (size_t i = 0; i < G_N_ELEMENTS(e->parts); i++)
        buffer_free(&e->parts[i]);
    buffer_free(&e->labels);
}
