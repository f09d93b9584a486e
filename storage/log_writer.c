#include "storage/log_writer.h"

#include "base/budget.h"
#include "storage/bus_log.h"

#define BACKLOG_BYTES_MAX (2 * MiB)
#define CACHE_BYTES_MAX MIN(4 * MiB, budget_size(BUDGET_BLOCKS) / 8)
/* How often a throttled caller looks whether the disk has begun to fail. */
#define THROTTLE_POLL_US 20000

/* Skimming can halve the time, so a log uses it while it makes blocks at most an eighth larger. */
#define BLOCKS_PER_TRIAL 128
#define SKIMMING_LOSS_SHARE 8

struct job {
    GList link;
    struct bus_log *log;
    struct block *block;
};

struct log_writer {
    struct folder *folder;
    GThread *thread;
    atomic_bool give_up;

    GMutex lock;
    GCond work;
    GCond progress;
    GQueue backlog;
    size_t backlog_bytes;
    uint64_t submitted;
    uint64_t written;
    bool stopping;
    bool ended;

    /* The thread's own. */
    GQueue cache;
    size_t cache_bytes;
    struct buffer stored;
    struct job *job;
};

static void job_free(struct job *job) {
    block_unref(job->block);
    bus_log_unref(job->log);
    g_free(job);
}

static void encode_at(struct log_writer *w, int level) {
    const struct block *block = w->job->block;
    segment_encode(w->job->log->bus, &block->bounds, slice_make(block->bytes, block->size), level,
                   &block->key, &w->stored);
}

static void encode(struct log_writer *w) {
    struct bus_log *log = w->job->log;
    size_t size = w->job->block->size;
    if (log->compression_level != SEGMENT_COMPRESSION_LEVEL || size < BLOCK_BYTES / 2) {
        encode_at(w, log->compression_level);
    } else if (log->blocks_until_trial > 0) {
        log->blocks_until_trial--;
        encode_at(w, log->skims ? SEGMENT_COMPRESSION_LEVEL_SKIMMING : SEGMENT_COMPRESSION_LEVEL);
    } else {
        log->blocks_until_trial = BLOCKS_PER_TRIAL;
        encode_at(w, SEGMENT_COMPRESSION_LEVEL_SKIMMING);
        size_t skimmed = w->stored.size;
        encode_at(w, SEGMENT_COMPRESSION_LEVEL);
        log->skims = skimmed <= w->stored.size + w->stored.size / SKIMMING_LOSS_SHARE;
    }
}

static int store_block(void *argument, struct error *error) {
    struct log_writer *w = argument;
    return bus_log_store(w->job->log, w->job->block, buffer_slice(&w->stored), error);
}

static void add_to_cache(struct log_writer *w, struct job *job) {
    g_queue_push_tail_link(&w->cache, &job->link);
    w->cache_bytes += job->block->capacity;
    while (w->cache_bytes > CACHE_BYTES_MAX) {
        struct job *oldest = g_queue_pop_head_link(&w->cache)->data;
        w->cache_bytes -= oldest->block->capacity;
        bus_log_evict(oldest->log, oldest->block);
        job_free(oldest);
    }
}

/* NULL when it is time to stop. The job stays in the backlog until it is done. */
static struct job *await_job(struct log_writer *w) {
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&w->lock);
    while (!w->stopping && w->backlog.length == 0)
        g_cond_wait(&w->work, &w->lock);
    return w->stopping ? NULL : g_queue_peek_head(&w->backlog);
}

static void *run(void *argument) {
    struct log_writer *w = argument;
    while ((w->job = await_job(w))) {
        encode(w);
        if (!folder_keep_trying(w->folder, store_block, w, &w->give_up))
            break;
        g_mutex_lock(&w->lock);
        g_queue_pop_head_link(&w->backlog);
        w->backlog_bytes -= w->job->block->size;
        w->written++;
        g_cond_broadcast(&w->progress);
        g_mutex_unlock(&w->lock);
        add_to_cache(w, w->job);
    }
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&w->lock);
    w->ended = true;
    g_cond_broadcast(&w->progress);
    return NULL;
}

struct log_writer *log_writer_start(struct folder *folder) {
    struct log_writer *w = g_new0(struct log_writer, 1);
    w->folder = folder;
    g_mutex_init(&w->lock);
    g_cond_init(&w->work);
    g_cond_init(&w->progress);
    w->thread = g_thread_new("segments", run, w);
    return w;
}

void log_writer_give_up(struct log_writer *w) {
    w->give_up = true;
}

void log_writer_stop(struct log_writer *w) {
    w->give_up = true;
    g_mutex_lock(&w->lock);
    w->stopping = true;
    g_cond_signal(&w->work);
    g_mutex_unlock(&w->lock);
    g_thread_join(w->thread);

    while (w->backlog.length)
        job_free(g_queue_pop_head_link(&w->backlog)->data);
    while (w->cache.length)
        job_free(g_queue_pop_head_link(&w->cache)->data);
    buffer_free(&w->stored);
    g_cond_clear(&w->progress);
    g_cond_clear(&w->work);
    g_mutex_clear(&w->lock);
    g_free(w);
}

void log_writer_submit(struct log_writer *w, struct bus_log *log, struct block *block) {
    struct job *job = g_new(struct job, 1);
    *job = (struct job){.link.data = job, .log = bus_log_ref(log), .block = block_ref(block)};
    g_mutex_lock(&w->lock);
    g_queue_push_tail_link(&w->backlog, &job->link);
    w->backlog_bytes += block->size;
    w->submitted++;
    /* Small blocks gather until they are worth waking the thread for. */
    bool is_due = w->backlog_bytes + log->block_bytes > BLOCK_BYTES;
    g_mutex_unlock(&w->lock);
    if (is_due)
        g_cond_signal(&w->work);
}

uint64_t log_writer_ticket(struct log_writer *w) {
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&w->lock);
    return w->submitted;
}

bool log_writer_wait(struct log_writer *w, uint64_t ticket) {
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&w->lock);
    g_cond_signal(&w->work);
    while (w->written < ticket && !w->ended)
        g_cond_wait(&w->progress, &w->lock);
    return w->written >= ticket;
}

size_t log_writer_throttle(struct log_writer *w) {
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&w->lock);
    while (w->backlog_bytes > BACKLOG_BYTES_MAX && !w->ended && w->folder->stalled_writers == 0)
        g_cond_wait_until(&w->progress, &w->lock, g_get_monotonic_time() + THROTTLE_POLL_US);
    return w->backlog_bytes;
}
