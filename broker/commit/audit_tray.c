#include "broker/commit/audit_tray.h"

#include "broker/commit/committer_parts.h"

/* Different records in a minute: of all strangers together, and of each account. */
#define STRANGERS_MAX 20
#define REFUSALS_MAX 60
#define DETAILED_LOOK_UPS_MAX 120
#define LOOK_UPS_MAX 240
/* While the log is larger, refusals are only counted. */
#define LOG_BYTES_MAX (1024ULL * MiB)
#define COMMAND_RECORDS_MAX 256

/* Calls that differ only in their request id. */
struct pile {
    GBytes *first;  /* A packed record, until it has been proposed. */
    uint64_t count; /* Of the calls that no proposed record stands for. */
};

struct audit_tray {
    GMutex lock;
    GHashTable *piles; /* By packed record. */
    GHashTable *spent; /* By account and class: how many piles. */
    bool is_log_large;

    /* The commit thread's. */
    GQueue outbox; /* Of packed records. */
    guint proposed_count;
    struct proposal proposal;
    int64_t due_ms;
    int64_t minute_ends_ms;
};

static void pile_free(void *pointer) {
    struct pile *pile = pointer;
    g_bytes_unref(pile->first);
    g_free(pile);
}

struct audit_tray *audit_tray_new(void) {
    struct audit_tray *t = g_new0(struct audit_tray, 1);
    g_mutex_init(&t->lock);
    t->piles = g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref,
                                     pile_free);
    t->spent = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    return t;
}

void audit_tray_free(struct audit_tray *t) {
    g_queue_clear_full(&t->outbox, (GDestroyNotify)g_bytes_unref);
    g_hash_table_unref(t->spent);
    g_hash_table_unref(t->piles);
    g_mutex_clear(&t->lock);
    g_free(t);
}

static GBytes *pack(const struct audit_record *record) {
    AUTO_BUFFER packed = {0};
    shape_to_msgpack(&shape_audit_record, record, &packed);
    return g_bytes_new(packed.data, packed.size);
}

static struct audit_record unpack(GBytes *packed, struct arena *arena) {
    struct audit_record record = {0};
    int r = shape_from_msgpack(&shape_audit_record, slice_from_bytes(packed), arena, &record);
    ASSERT(r == 0);
    return record;
}

/* 1: it has started a pile. 0: it has joined one. -ENOSPC: there is none, and it may not start one.
 */
static int pile_up(struct audit_tray *t, struct audit_record record, bool may_start) {
    struct audit_record likeness = record;
    likeness.request_id = (struct slice){0};
    g_autoptr(GBytes) key = pack(&likeness);
    struct pile *pile = g_hash_table_lookup(t->piles, key);
    if (pile) {
        pile->count++;
        return 0;
    }
    if (!may_start)
        return -ENOSPC;
    pile = g_new(struct pile, 1);
    *pile = record.operation.data ? (struct pile){pack(&record), 0} : (struct pile){NULL, 1};
    g_hash_table_insert(t->piles, g_steal_pointer(&key), pile);
    return 1;
}

void audit_tray_add(struct committer *c, const struct audit_record *record) {
    struct audit_tray *t = c->audit_tray;
    bool is_stranger = record->class == AUDIT_STRANGER;
    bool is_refusal = record->error_code.data != NULL;
    struct slice account = is_stranger ? (struct slice){0} : record->account;
    g_autofree char *payer =
        g_strdup_printf("%d%.*s", is_refusal, SLICE_ARGS(slice_or(account, SLICE(""))));

    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&t->lock);
    size_t spent = GPOINTER_TO_SIZE(g_hash_table_lookup(t->spent, payer));
    size_t limit = !is_refusal       ? DETAILED_LOOK_UPS_MAX
                   : t->is_log_large ? 0
                   : is_stranger     ? STRANGERS_MAX
                                     : REFUSALS_MAX;
    int r = pile_up(t, *record, spent < limit);
    if (r < 0 && !is_refusal) {
        struct audit_record brief = *record;
        brief.parameters = brief.user_agent = (struct slice){0};
        r = pile_up(t, brief, spent < LOOK_UPS_MAX);
    }
    if (r > 0)
        g_hash_table_insert(t->spent, g_steal_pointer(&payer), GSIZE_TO_POINTER(spent + 1));
    if (r < 0)
        pile_up(t,
                (struct audit_record){
                    .class = record->class,
                    .account = account,
                    .principal_arn = record->principal_arn,
                    .access_key_id = is_stranger ? (struct slice){0} : record->access_key_id,
                    .is_denied = record->is_denied,
                    .error_code = is_refusal ? SLICE("Various") : (struct slice){0}},
                true);
}

static void collect(struct committer *c, bool ends_minute) {
    struct audit_tray *t = c->audit_tray;
    const struct bus_state *bus = state_find_bus(c->node->state, AUDIT_LOG_NUMBER);
    bool is_log_large = bus && bus_log_size(bus->resource->log) > LOG_BYTES_MAX;
    AUTO_ARENA arena = {0};
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&t->lock);
    t->is_log_large = is_log_large;
    /* So the first minute starts with the first call. */
    if (ends_minute || g_hash_table_size(t->piles) == 0)
        t->minute_ends_ms = c->now_ms + MINUTE_MS;
    GHashTableIter piles;
    g_hash_table_iter_init(&piles, t->piles);
    GBytes *key;
    for (struct pile *pile; g_hash_table_iter_next(&piles, (void **)&key, (void **)&pile);) {
        if (pile->first)
            g_queue_push_tail(&t->outbox, g_steal_pointer(&pile->first));
        if (ends_minute && pile->count > 0) {
            struct audit_record rest = unpack(key, &arena);
            rest.count = pile->count;
            g_queue_push_tail(&t->outbox, pack(&rest));
        }
    }
    if (ends_minute) {
        g_hash_table_remove_all(t->piles);
        g_hash_table_remove_all(t->spent);
    }
}

static void propose(struct committer *c);

/* After a failure they go again, even if that may store them twice. */
static void on_done(struct proposal *p) {
    struct audit_tray *t = CONTAINER_OF(p, struct audit_tray, proposal);
    for (guint i = 0; !p->outcome.error.code && i < t->proposed_count; i++)
        g_bytes_unref(g_queue_pop_head(&t->outbox));
    t->proposed_count = 0;
    if (!p->outcome.error.code)
        propose(p->committer);
}

static void propose(struct committer *c) {
    struct audit_tray *t = c->audit_tray;
    if (t->proposed_count > 0 || t->outbox.length == 0 || !c->report.has_disk_room)
        return;

    AUTO_ARENA arena = {0};
    t->proposed_count = MIN(t->outbox.length, COMMAND_RECORDS_MAX);
    struct audit_record *records = ARENA_NEW(&arena, struct audit_record, t->proposed_count);
    const GList *link = t->outbox.head;
    for (guint i = 0; i < t->proposed_count; i++, link = link->next)
        records[i] = unpack(link->data, &arena);
    t->proposal = (struct proposal){.loop = &c->loop, .on_done = on_done};
    audit_wrap_command(&t->proposal.command, LIST(records, t->proposed_count));
    proposals_add(c, &t->proposal);
}

void audit_tray_tend(struct committer *c, bool is_last) {
    struct audit_tray *t = c->audit_tray;
    if (c->now_ms < t->due_ms && !is_last)
        return;
    t->due_ms = c->now_ms + SECOND_MS;
    if (is_last || t->outbox.length == 0)
        collect(c, is_last || (t->minute_ends_ms && c->now_ms >= t->minute_ends_ms));
    propose(c);
}
