#include "broker/backup/take.h"

#include <inttypes.h>
#include <sodium.h>

#define PACK_BYTES_MAX (64 * MiB)
/* A pack stays for as long as any of it is needed, so logs share only small ones. */
#define SHARED_PACK_BYTES_MAX (256 * KiB)
#define SUMMARY_NAME "the broker's backup"

struct taking {
    struct shelf *shelf;
    const struct backup_order *order;
    const struct onlooker *onlooker;
    struct arena *arena;
    struct error *error;

    struct manifest earlier; /* Unset if there is none. */
    size_t earlier_at;       /* The next of its runs. */
    GHashTable *sound_packs; /* The ids of those of its packs that may be shared, */
    GHashTable *kept_packs;  /* and of those that are. */

    struct slice id; /* The broker's, until it is told to let go. */
    struct manifest manifest;
    GArray *packs; /* struct pack_entry */
    GArray *runs;  /* struct run */
    struct pack pack;
    uint64_t pack_count;
    uint64_t done_bytes;
};

PRINTF(2) static void warn(const struct taking *t, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    t->onlooker->on_warning(t->onlooker->context, text);
}

static int ask(const struct taking *t, const struct operation *operation, const void *input,
               struct arena *arena, void *output) {
    return t->order->call(t->order->context, operation, input, arena, output, t->error);
}

/* The newest that is not damaged. Opening it also proves the passphrase. */
static int find_earlier(struct taking *t) {
    int r = 0;
    for (size_t i = t->shelf->numbers->len; i-- > 0;) {
        r = shelf_read(t->shelf, shelf_number_at(t->shelf, i), t->arena, &t->earlier, t->error);
        if (r != -EBADMSG || i == 0)
            break;
        warn(t, "%s; going by the backup before it", t->error->text);
    }
    return r;
}

/* Before the broker is asked, which would give the backup up meanwhile. */
static int check_earlier(struct taking *t) {
    const struct pack_entry *packs = t->earlier.packs.items;
    for (size_t i = 0; !t->order->is_full && i < t->earlier.packs.count; i++) {
        if (packs[i].has_rows)
            continue;
        AUTO_PACK pack = {0};
        int r = t->order->is_quick
                    ? pack_open(&pack, t->shelf->packs_path, &packs[i], t->error)
                    : shelf_check_pack(t->shelf, &packs[i], t->onlooker, &t->done_bytes, t->error);
        if (r == -ECANCELED)
            return r;
        if (r < 0)
            warn(t, "%s; fetching what it held again", t->error->text);
        else
            g_hash_table_add(t->sound_packs, GSIZE_TO_POINTER(packs[i].id));
    }
    return 0;
}

static struct slice list_known_ends(const struct manifest *m, struct arena *arena) {
    const struct run *runs = m->runs.items;
    struct known_end *ends = ARENA_NEW(arena, struct known_end, m->summary.spans.count);
    size_t count = 0;
    for (size_t i = 0; i < m->runs.count; i++) {
        if (i + 1 == m->runs.count || runs[i + 1].bus != runs[i].bus)
            ends[count++] = (struct known_end){runs[i].bus, runs[i].end_offset, runs[i].last_ms};
    }
    return slice_make(ends, count * sizeof *ends);
}

/* A restored cluster keeps the hash key. Another one's backups would in time prune these away. */
static int judge_earlier(struct taking *t, bool has_forked) {
    const struct identity *then = &t->earlier.summary.identity;
    const struct identity *now = &t->manifest.summary.identity;
    if (t->earlier.set && !slice_equal(then->hash_key, now->hash_key))
        return error_set(
            t->error, EEXIST,
            "%s holds the backups of another cluster; use a folder of its own for each",
            t->shelf->path);
    bool has_parted =
        t->earlier.set && (has_forked || !slice_equal(then->cluster_id, now->cluster_id));
    if (has_parted && !t->order->is_full)
        warn(t,
             "the cluster has been restored or recovered since backup %" PRIu64
             ", so this is a full one",
             t->earlier.number);
    t->earlier_at = has_parted || t->order->is_full ? t->earlier.runs.count : 0;
    return 0;
}

/* The summary has every secret, so it comes sealed to a key that only this process has. */
static int start(struct taking *t, bool on_leader) {
    uint8_t public_key[crypto_box_PUBLICKEYBYTES];
    uint8_t secret_key[crypto_box_SECRETKEYBYTES];
    crypto_box_keypair(public_key, secret_key);
    struct start_backup_request request = {true, slice_make(public_key, sizeof public_key),
                                           list_known_ends(&t->earlier, t->arena),
                                           NUMBER(on_leader), NUMBER(t->order->idle_s)};
    struct start_backup_reply reply = {0};
    int r = ask(t, &operation_start_backup, &request, t->arena, &reply);
    if (r < 0)
        return r;
    t->id = reply.id;
    uint8_t *plain = arena_alloc(t->arena, reply.summary.size);
    if (reply.summary.size < crypto_box_SEALBYTES ||
        crypto_box_seal_open(plain, (const uint8_t *)reply.summary.data, reply.summary.size,
                             public_key, secret_key) != 0)
        return error_set(t->error, EPROTO, "the broker's reply to StartBackup cannot be opened");
    t->manifest.packed_summary = slice_make(plain, reply.summary.size - crypto_box_SEALBYTES);
    return manifest_parse_summary(t->manifest.packed_summary, SUMMARY_NAME, t->arena,
                                  &t->manifest.summary, t->error)
               ?: judge_earlier(t, reply.has_forked.value);
}

/* If this fails, the broker lets go by itself. */
static void let_go(struct taking *t) {
    struct error ignored;
    if (t->id.data)
        (void)t->order->call(t->order->context, &operation_finish_backup,
                             &(struct read_backup_request){.id = t->id}, t->arena, NULL, &ignored);
    t->id = (struct slice){0};
}

static void finish_pack(struct taking *t) {
    if (!t->pack.path)
        return;
    struct pack_entry entry = pack_finish(&t->pack, t->arena);
    g_array_append_val(t->packs, entry);
}

/* Makes sure of an open pack with room for the frame. */
static int ready_pack(struct taking *t, size_t bytes, size_t pack_bytes_max, bool has_rows) {
    if (t->pack.path && t->pack.has_rows == has_rows && t->pack.position + bytes <= pack_bytes_max)
        return 0;
    finish_pack(t);
    if (t->pack_count == PACKS_PER_BACKUP_MAX)
        return error_set(t->error, EFBIG, "one backup cannot add more than %d packs",
                         PACKS_PER_BACKUP_MAX);
    int r = pack_create(&t->pack, t->shelf->packs_path,
                        t->manifest.number * PACKS_PER_BACKUP_MAX + t->pack_count++, has_rows,
                        t->error);
    if (r == 0)
        shelf_adopt(t->shelf, t->pack.path);
    return r;
}

static int fetch(struct taking *t, struct read_backup_request request, struct arena *arena,
                 struct slice *ret) {
    struct read_backup_reply reply = {0};
    request.id = t->id;
    int r = onlooker_tell(t->onlooker, t->done_bytes, 0, t->error)
                ?: ask(t, &operation_read_backup, &request, arena, &reply);
    *ret = slice_or(reply.data, SLICE(""));
    t->done_bytes += ret->size;
    return r;
}

/* `run` has all but its place. */
static int store_blocks(struct taking *t, struct run run, struct slice frame) {
    struct run *last =
        t->runs->len > 0 ? &g_array_index(t->runs, struct run, t->runs->len - 1) : NULL;
    bool goes_on = last && last->bus == run.bus && last->pack_id == t->pack.id;
    int r = ready_pack(t, frame.size, goes_on ? PACK_BYTES_MAX : SHARED_PACK_BYTES_MAX, false);
    run.pack_id = t->pack.id;
    run.position = t->pack.position;
    r = r ?: pack_add(&t->pack, frame, t->error);
    run.end_position = t->pack.position;
    if (goes_on && last->pack_id == run.pack_id) {
        run.first_offset = last->first_offset;
        run.position = last->position;
        *last = run;
    } else {
        g_array_append_val(t->runs, run);
    }
    return r;
}

static int fetch_blocks(struct taking *t, uint64_t bus, uint64_t first, uint64_t end) {
    int r = 0;
    for (struct block_bounds bounds = {.end_offset = first}; r == 0 && first < end;
         first = bounds.end_offset) {
        AUTO_ARENA arena = {0};
        struct slice frame;
        r = fetch(t,
                  (struct read_backup_request){.bus = NUMBER((int64_t)bus),
                                               .first = NUMBER((int64_t)first),
                                               .end = NUMBER((int64_t)end)},
                  &arena, &frame);
        if (r < 0)
            break;
        struct slice rest = frame;
        do {
            if (!frame_take_block(&rest, bus, &bounds, &(struct slice){0}) ||
                bounds.end_offset > end)
                return error_set(t->error, EPROTO,
                                 "the broker sent a damaged block of log %" PRIu64, bus);
        } while (rest.size > 0);
        r = store_blocks(
            t, (struct run){true, bus, first, bounds.end_offset, bounds.last_ms, 0, 0, 0}, frame);
    }
    return r;
}

/* Lists an earlier pack in this backup too, if it is sound. */
static bool share_pack(struct taking *t, uint64_t id) {
    bool is_sound = g_hash_table_contains(t->sound_packs, GSIZE_TO_POINTER(id));
    if (is_sound && g_hash_table_add(t->kept_packs, GSIZE_TO_POINTER(id)))
        g_array_append_vals(t->packs, manifest_find_pack(&t->earlier, id), 1);
    return is_sound;
}

static int take_log(struct taking *t, const struct bus_span *span) {
    const struct run *runs = t->earlier.runs.items;
    uint64_t next = span->bounds.kept_offset;
    int r = 0;
    for (; r == 0 && t->earlier_at < t->earlier.runs.count && runs[t->earlier_at].bus <= span->bus;
         t->earlier_at++) {
        const struct run *run = &runs[t->earlier_at];
        if (run->bus < span->bus || run->end_offset <= next ||
            run->end_offset > span->bounds.end_offset || !share_pack(t, run->pack_id))
            continue;
        r = fetch_blocks(t, span->bus, next, run->first_offset);
        g_array_append_val(t->runs, *run);
        next = run->end_offset;
    }
    return r ?: fetch_blocks(t, span->bus, next, span->bounds.end_offset);
}

static int take_rows(struct taking *t) {
    for (struct store_key first = snapshot_rows().first;;) {
        AUTO_ARENA arena = {0};
        struct slice frame;
        struct list rows = {0};
        int r = fetch(t, (struct read_backup_request){.key = slice_make(&first, sizeof first)},
                      &arena, &frame);
        if (r == 0 && !frame_parse_rows(frame, &arena, &rows))
            return error_set(t->error, EPROTO, "the broker sent a damaged page of rows");
        if (r < 0 || rows.count == 0)
            return r;
        r = ready_pack(t, frame.size, PACK_BYTES_MAX, true) ?: pack_add(&t->pack, frame, t->error);
        if (r < 0)
            return r;
        first = snapshot_key_after(&rows);
    }
}

static int compare_packs(const void *a, const void *b) {
    return COMPARE(((const struct pack_entry *)a)->id, ((const struct pack_entry *)b)->id);
}

static struct list keep_list(GArray *array, struct arena *arena) {
    size_t bytes = (size_t)array->len * g_array_get_element_size(array);
    return LIST((void *)arena_copy(arena, slice_make(array->data, bytes)).data, array->len);
}

static int fill(struct taking *t) {
    const struct list *spans = &t->manifest.summary.spans;
    int r = take_rows(t);
    for (size_t i = 0; r == 0 && i < spans->count; i++)
        r = take_log(t, (const struct bus_span *)spans->items + i);
    if (r < 0)
        return r;
    finish_pack(t);
    g_array_sort(t->packs, compare_packs);
    t->manifest.packs = keep_list(t->packs, t->arena);
    t->manifest.runs = keep_list(t->runs, t->arena);
    return shelf_commit(t->shelf, &t->manifest, t->error);
}

static int attempt(struct taking t, bool on_leader, struct manifest *ret) {
    g_autoptr(GHashTable) kept_packs = t.kept_packs = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) packs = t.packs = g_array_new(false, false, sizeof(struct pack_entry));
    g_autoptr(GArray) runs = t.runs = g_array_new(false, false, sizeof(struct run));
    int r = start(&t, on_leader) ?: shelf_begin(t.shelf, &t.manifest.number, t.error);
    if (r == 0 && (r = fill(&t)) < 0) {
        pack_close(&t.pack);
        shelf_abandon(t.shelf, t.manifest.number);
    }
    let_go(&t);
    *ret = t.manifest;
    return r;
}

int backup_take(struct shelf *shelf, const struct backup_order *order,
                const struct onlooker *onlooker, struct arena *arena, struct manifest *ret,
                struct error *error) {
    struct taking t = {
        .shelf = shelf, .order = order, .onlooker = onlooker, .arena = arena, .error = error};
    g_autoptr(GHashTable) sound_packs = t.sound_packs = g_hash_table_new(NULL, NULL);
    int r = find_earlier(&t) ?: check_earlier(&t) ?: attempt(t, false, ret);
    if (r != -FAULT_NOT_FOUND)
        return r;
    /* The node has restarted, or a load balancer went to another. Any can reach the leader. */
    warn(&t,
         "the node that began the backup no longer answers for it; beginning again on the leader");
    return attempt(t, true, ret);
}
