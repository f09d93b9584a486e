#include "broker/targets/http_pools.h"

#include "base/clock.h"
#include "broker/targets/http_sockets.h"

#define IDLE_POOLS_MAX 2048
/* libcurl uses no connection again that has been idle this long. */
#define IDLE_MS_MAX (2 * MINUTE_MS)

/* The pools of one destination. */
struct origin {
    struct destination to;
    size_t pool_count;
    GQueue with_room; /* The one that was left last comes first. */
    char host[];
};

struct http_pool {
    CURLSH *share;
    struct origin *origin;
    size_t posts;
    int64_t left_ms;
    GList room_link;
    GList idle_link;
};

struct http_pools {
    GHashTable *origins; /* By their `to`. */
    GQueue idle;         /* Pools without posts, the oldest first. */
};

static guint hash_destination(const void *key) {
    const struct destination *to = key;
    return g_str_hash(to->host) + to->port;
}

static gboolean equal_destinations(const void *first, const void *second) {
    const struct destination *a = first;
    const struct destination *b = second;
    return a->is_for_root == b->is_for_root && a->port == b->port && g_str_equal(a->host, b->host);
}

struct http_pools *http_pools_new(void) {
    struct http_pools *pools = g_new0(struct http_pools, 1);
    pools->origins = g_hash_table_new_full(hash_destination, equal_destinations, NULL, g_free);
    return pools;
}

static void close_oldest(struct http_pools *pools) {
    struct http_pool *pool = g_queue_pop_head_link(&pools->idle)->data;
    struct origin *origin = pool->origin;
    CURLSHcode code = curl_share_cleanup(pool->share);
    ASSERT(code == CURLSHE_OK);
    g_queue_unlink(&origin->with_room, &pool->room_link);
    g_free(pool);
    if (--origin->pool_count == 0)
        g_hash_table_remove(pools->origins, &origin->to);
}

void http_pools_free(struct http_pools *pools) {
    while (pools->idle.head)
        close_oldest(pools);
    ASSERT(g_hash_table_size(pools->origins) == 0);
    g_hash_table_unref(pools->origins);
    g_free(pools);
}

static struct origin *origin_of(struct http_pools *pools, const struct destination *to) {
    struct origin *origin = g_hash_table_lookup(pools->origins, to);
    if (origin)
        return origin;
    size_t size = strlen(to->host) + 1;
    origin = g_malloc0(sizeof *origin + size);
    origin->to = *to;
    origin->to.host = memcpy(origin->host, to->host, size);
    g_hash_table_insert(pools->origins, &origin->to, origin);
    return origin;
}

static struct http_pool *add_pool(struct origin *origin) {
    struct http_pool *pool = g_new(struct http_pool, 1);
    *pool = (struct http_pool){curl_share_init(), origin, .room_link.data = pool,
                               .idle_link.data = pool};
    CURLSHcode code = curl_share_setopt(pool->share, CURLSHOPT_SHARE, CURL_LOCK_DATA_CONNECT);
    ASSERT(code == CURLSHE_OK);
    origin->pool_count++;
    g_queue_push_head_link(&origin->with_room, &pool->room_link);
    return pool;
}

struct http_pool *http_pools_enter(struct http_pools *pools, const struct destination *to,
                                   CURL *easy) {
    struct origin *origin = origin_of(pools, to);
    struct http_pool *pool = g_queue_peek_head(&origin->with_room);
    if (!pool)
        pool = add_pool(origin);
    else if (pool->posts == 0)
        g_queue_unlink(&pools->idle, &pool->idle_link);
    if (++pool->posts == HTTP_POOL_POSTS)
        g_queue_unlink(&origin->with_room, &pool->room_link);
    CURLcode code = curl_easy_setopt(easy, CURLOPT_SHARE, pool->share);
    ASSERT(code == CURLE_OK);
    return pool;
}

void http_pools_leave(struct http_pools *pools, struct http_pool *pool, CURL *easy) {
    curl_easy_setopt(easy, CURLOPT_SHARE, NULL);
    if (pool->posts-- < HTTP_POOL_POSTS)
        g_queue_unlink(&pool->origin->with_room, &pool->room_link);
    g_queue_push_head_link(&pool->origin->with_room, &pool->room_link);
    int64_t now_ms = pool->left_ms = clock_steady_ms();
    if (pool->posts == 0)
        g_queue_push_tail_link(&pools->idle, &pool->idle_link);

    for (const struct http_pool *oldest; (oldest = g_queue_peek_head(&pools->idle));) {
        if (http_sockets_are_few() && pools->idle.length <= IDLE_POOLS_MAX &&
            now_ms - oldest->left_ms < IDLE_MS_MAX)
            break;
        close_oldest(pools);
    }
}
