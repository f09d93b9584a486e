#include "broker/formats/schema_cache.h"

#include "base/budget.h"
#include "base/clock.h"
#include "base/limits.h"
#include "broker/language/hash.h"

/* An id's schema never changes, but the right to read it can end. */
#define SCHEMA_LIFETIME_MS HOUR_MS
#define FAILURE_LIFETIME_MS (2 * SECOND_MS)
/* The entry, its answer, and their places in the table and the heap. */
#define ENTRY_OVERHEAD_BYTES 1500

/* One account's part. */
struct shelf {
    char *account;
    GQueue answered; /* Entries, the last used first. */
    size_t bytes;
    size_t fetch_count;
    size_t wait_count;
};

struct entry {
    struct schema_cache *cache;
    struct shelf *shelf;
    GBytes *key;                  /* The table's. */
    struct schema_answer *answer; /* NULL while it is being fetched. */
    struct schema_wait *waits;
    int64_t expires_ms;
    size_t bytes;
    GList link;
};

struct schema_cache {
    GMutex lock;
    GHashTable *entries;
    GHashTable *shelves; /* By account. Each has an entry. */
    size_t bytes;
    size_t bytes_max;
};

static void clear_answer(void *pointer) {
    struct schema_answer *answer = pointer;
    g_clear_pointer(&answer->schema, schema_free);
    g_free(answer->error_text);
}

void schema_answer_unref(struct schema_answer *answer) {
    g_atomic_rc_box_release_full(answer, clear_answer);
}

static void free_entry(void *pointer) {
    g_autofree struct entry *entry = pointer;
    schema_answer_unref(entry->answer);
}

struct schema_cache *schema_cache_new(size_t bytes_max) {
    struct schema_cache *cache = g_new(struct schema_cache, 1);
    *cache = (struct schema_cache){
        .entries = hash_table_of_bytes(free_entry),
        .shelves = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
        .bytes_max = bytes_max,
    };
    g_mutex_init(&cache->lock);
    return cache;
}

void schema_cache_free(struct schema_cache *cache) {
    budget_give_back(BUDGET_CACHES, cache->bytes);
    g_hash_table_unref(cache->entries);
    g_hash_table_unref(cache->shelves);
    g_mutex_clear(&cache->lock);
    g_free(cache);
}

static GBytes *key_of(const struct registry *registry, const char *schema_id) {
    char *text = g_strdup_printf("%.*s %s %.*s %.*s", SLICE_ARGS(registry->account), schema_id,
                                 SLICE_ARGS(registry->uri), SLICE_ARGS(registry->credential));
    return g_bytes_new_take(text, strlen(text));
}

/* These five need the lock. */

static void drop(struct schema_cache *cache, struct entry *entry) {
    struct shelf *shelf = entry->shelf;
    g_queue_unlink(&shelf->answered, &entry->link);
    shelf->bytes -= entry->bytes;
    budget_hold(BUDGET_CACHES, &cache->bytes, cache->bytes - entry->bytes);
    g_hash_table_remove(cache->entries, entry->key);
    if (shelf->answered.length == 0 && shelf->fetch_count == 0)
        g_hash_table_remove(cache->shelves, shelf->account);
}

static void make_room(struct schema_cache *cache) {
    while (cache->bytes > cache->bytes_max) {
        struct shelf *fullest = NULL;
        GHashTableIter shelves;
        g_hash_table_iter_init(&shelves, cache->shelves);
        for (struct shelf *s; g_hash_table_iter_next(&shelves, NULL, (void **)&s);) {
            if (!fullest || s->bytes > fullest->bytes)
                fullest = s;
        }
        ASSERT(fullest);
        drop(cache, g_queue_peek_tail(&fullest->answered));
    }
}

static struct entry *find_entry(struct schema_cache *cache, GBytes *key) {
    struct entry *entry = g_hash_table_lookup(cache->entries, key);
    if (!entry || !entry->answer)
        return entry;
    if (clock_steady_ms() >= entry->expires_ms) {
        drop(cache, entry);
        return NULL;
    }
    g_queue_unlink(&entry->shelf->answered, &entry->link);
    g_queue_push_head_link(&entry->shelf->answered, &entry->link);
    return entry;
}

static struct shelf *find_shelf(struct schema_cache *cache, struct slice account) {
    g_autofree char *id = g_strndup(account.data, account.size);
    struct shelf *shelf = g_hash_table_lookup(cache->shelves, id);
    if (!shelf) {
        shelf = g_new0(struct shelf, 1);
        shelf->account = g_steal_pointer(&id);
        g_hash_table_insert(cache->shelves, shelf->account, shelf);
    }
    return shelf;
}

static void wake(struct schema_wait *wait, struct schema_answer *answer) {
    wait->answer = g_atomic_rc_box_acquire(answer);
    loop_post(wait->context->loop, &wait->task);
}

static void on_fetched(void *argument, struct schema *schema, const struct error *error) {
    struct entry *entry = argument;
    struct schema_cache *cache = entry->cache;
    struct shelf *shelf = entry->shelf;
    struct schema_answer *answer = g_atomic_rc_box_new(struct schema_answer);
    *answer = schema ? (struct schema_answer){.schema = schema}
                     : (struct schema_answer){NULL, error->code, g_strdup(error->text)};

    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&cache->lock);
    entry->answer = answer;
    entry->expires_ms = clock_steady_ms() + (schema ? SCHEMA_LIFETIME_MS : FAILURE_LIFETIME_MS);
    entry->bytes =
        ENTRY_OVERHEAD_BYTES + g_bytes_get_size(entry->key) + (schema ? schema->bytes : 0);
    g_queue_push_head_link(&shelf->answered, &entry->link);
    shelf->bytes += entry->bytes;
    budget_hold(BUDGET_CACHES, &cache->bytes, cache->bytes + entry->bytes);
    shelf->fetch_count--;
    for (; entry->waits; shelf->wait_count--) {
        struct schema_wait *wait = entry->waits;
        entry->waits = wait->next;
        wake(wait, answer);
    }
    make_room(cache);
}

struct schema_answer *schema_cache_find(struct schema_cache *cache, const struct registry *registry,
                                        const char *schema_id) {
    g_autoptr(GBytes) key = key_of(registry, schema_id);
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&cache->lock);
    const struct entry *entry = find_entry(cache, key);
    return entry && entry->answer ? g_atomic_rc_box_acquire(entry->answer) : NULL;
}

int schema_cache_await(struct schema_cache *cache, const struct registry *registry,
                       const char *schema_id, struct schema_wait *wait, struct error *error) {
    g_autoptr(GBytes) key = key_of(registry, schema_id);
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&cache->lock);
    struct entry *entry = find_entry(cache, key);
    if (entry && entry->answer) {
        wake(wait, entry->answer);
        return 0;
    }
    struct shelf *shelf = find_shelf(cache, registry->account);
    if (shelf->wait_count == SCHEMA_WAITS_MAX ||
        (!entry && shelf->fetch_count == SCHEMA_FETCHES_MAX))
        return error_set(error, FAULT_THROTTLING,
                         "Too many of the account's requests are waiting for schema "
                         "registries. " NOTHING_STORED "; try again later.");
    bool fetches = !entry;
    if (fetches) {
        entry = g_new(struct entry, 1);
        *entry = (struct entry){cache, shelf, g_bytes_ref(key), .link.data = entry};
        g_hash_table_insert(cache->entries, entry->key, entry);
        shelf->fetch_count++;
    }
    shelf->wait_count++;
    wait->next = entry->waits;
    entry->waits = wait;
    g_clear_pointer(&locked, g_mutex_locker_free);
    if (fetches)
        schema_fetch(wait->context, registry, schema_id, on_fetched, entry);
    return 0;
}
