#include "broker/memory_watch.h"

#include <malloc.h>

#include "base/budget.h"
#include "base/log.h"
#include "base/text.h"
#include "storage/disk.h"

#define STATISTICS_PATH "/proc/self/statm"
#define MEASURE_EVERY_MS 100
#define TRIM_EVERY_MS 1000
#define SPARE_BUDGET_SHARE 512

/* A sanitizer's own memory dwarfs the program's. */
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define IS_MEASURABLE false
#else
#define IS_MEASURABLE true
#endif

/* Large requests come and go too fast to fault their pages in anew each time. But malloc_trim()
 * cannot take back what a thread's heap keeps for them, so a small budget allows less. */
void memory_tune_allocator(void) {
    size_t spare_bytes = CLAMP(budget_total() / SPARE_BUDGET_SHARE, 2 * MiB, 8 * MiB);
    mallopt(M_TRIM_THRESHOLD, (int)spare_bytes);
    mallopt(M_MMAP_THRESHOLD, (int)spare_bytes / 2);
}

/* Pages of files are left out, since the kernel takes those back when it needs to. */
static void measure(const struct memory_watch *w) {
    char text[128];
    ssize_t size = pread(w->fd, text, sizeof text, 0);
    struct slice rest = slice_make(text, MAX(size, 0));
    uint64_t resident, of_files;
    slice_split(&rest, ' ');
    if (text_parse_decimal(slice_split(&rest, ' '), &resident) &&
        text_parse_decimal(slice_split(&rest, ' '), &of_files))
        budget_note_resident((resident - of_files) * getpagesize());
}

/* It holds each of the allocator's locks for a while, so it is done only when much may be gained.
 */
static bool is_trim_due(struct memory_watch *w) {
    size_t waste_bytes = budget_used(BUDGET_RESERVE);
    w->trimmed_waste_bytes = MIN(w->trimmed_waste_bytes, waste_bytes);
    return uv_now(w->timer.loop) - w->trimmed_ms >= TRIM_EVERY_MS &&
           (budget_is_exhausted() ||
            waste_bytes - w->trimmed_waste_bytes >= budget_size(BUDGET_RESERVE) / 4);
}

static void on_timer(uv_timer_t *timer) {
    struct memory_watch *w = CONTAINER_OF(timer, struct memory_watch, timer);
    measure(w);
    if (!is_trim_due(w))
        return;
    malloc_trim(0);
    measure(w);
    w->trimmed_ms = uv_now(timer->loop);
    w->trimmed_waste_bytes = budget_used(BUDGET_RESERVE);
    if (budget_is_exhausted() && !w->was_exhausted)
        log_warning("throttling publishers, because the process holds %zu MiB and the setting "
                    "memory is %zu",
                    budget_resident() / MiB, budget_total() / MiB);
    w->was_exhausted = budget_is_exhausted();
}

void memory_watch_start(struct memory_watch *w, uv_loop_t *loop) {
    if (!IS_MEASURABLE)
        return;
    w->fd = disk_open(STATISTICS_PATH, O_RDONLY);
    if (w->fd < 0) {
        log_warning("memory is counted but not measured: cannot open " STATISTICS_PATH ": %s",
                    g_strerror(errno));
        return;
    }
    w->is_started = true;
    uv_timer_init(loop, &w->timer);
    uv_timer_start(&w->timer, on_timer, 0, MEASURE_EVERY_MS);
}

void memory_watch_stop(struct memory_watch *w) {
    if (!w->is_started)
        return;
    uv_close((uv_handle_t *)&w->timer, NULL);
    disk_close(&w->fd);
}
