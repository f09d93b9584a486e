#include "cli/progress.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/clock.h"

#define INTERVAL_MS 250
#define ERASE_LINE "\r\033[K"

static bool is_shown;

static void add_amount(struct buffer *out, const struct progress *p, uint64_t amount) {
    g_autofree char *text = p->unit ? g_strdup_printf("%" PRIu64 " %s", amount, p->unit)
                                    : g_format_size_full(amount, G_FORMAT_SIZE_IEC_UNITS);
    buffer_add(out, slice_from_string(text));
}

static void describe(const struct progress *p, uint64_t done, int64_t spent_ms,
                     struct buffer *out) {
    buffer_printf(out, "%s: ", p->doing);
    add_amount(out, p, done);
    if (p->total >= done && p->total > 0)
        buffer_printf(out, " (%" PRIu64 "%%)", 100 * done / p->total);
    buffer_add(out, SLICE(", "));
    add_amount(out, p, done * SECOND_MS / spent_ms);
    buffer_add(out, SLICE("/s"));
}

void progress_update(struct progress *p, uint64_t done) {
    int64_t now_ms = clock_steady_ms();
    if (now_ms < p->next_ms)
        return;
    bool is_first = p->next_ms == 0;
    if (is_first)
        p->start_ms = now_ms;
    p->next_ms = now_ms + INTERVAL_MS;
    struct winsize window = {0};
    if (is_first || ioctl(STDERR_FILENO, TIOCGWINSZ, &window) < 0 ||
        g_strcmp0(g_getenv("TERM"), "dumb") == 0)
        return;
    AUTO_BUFFER line = {0};
    describe(p, done, now_ms - p->start_ms, &line);
    /* Half a line of output would be erased, and a line that wraps would not be. */
    (void)fflush(stdout);
    (void)fprintf(stderr, ERASE_LINE "%.*s", window.ws_col - 1, buffer_string(&line));
    is_shown = true;
}

void progress_hide(void) {
    if (is_shown)
        (void)fputs(ERASE_LINE, stderr);
    is_shown = false;
}
