#include "broker/delivery/cursor.h"

#include "base/varint.h"

void cursor_load(struct cursor *c, struct slice stored, uint64_t start_offset) {
    *c = (struct cursor){.runs = g_array_new(false, false, sizeof(struct cursor_run))};
    c->frontier = stored.size > 0 ? varint_take(&stored) : start_offset;
    for (uint64_t end = 0; stored.size > 0;) {
        struct cursor_run run;
        run.offset = end + varint_take(&stored);
        run.count = varint_take(&stored);
        run.attempts.count = varint_take(&stored);
        run.attempts.first_ms = (int64_t)varint_take(&stored);
        g_array_append_val(c->runs, run);
        end = run.offset + run.count;
    }
}

void cursor_free(struct cursor *c) {
    g_clear_pointer(&c->runs, g_array_unref);
}

static struct cursor_run *run_at(const struct cursor *c, guint i) {
    return i < c->runs->len ? &g_array_index(c->runs, struct cursor_run, i) : NULL;
}

uint64_t cursor_peek(const struct cursor *c) {
    const struct cursor_run *run = run_at(c, c->next_run);
    return run ? run->offset : c->frontier;
}

struct attempts cursor_take(struct cursor *c) {
    struct cursor_run *run = run_at(c, c->next_run);
    if (!run) {
        c->frontier++;
        return (struct attempts){0};
    }
    run->offset++;
    c->next_run += --run->count == 0;
    return run->attempts;
}

uint64_t cursor_skip_to(struct cursor *c, uint64_t offset) {
    uint64_t skipped = 0;
    for (; run_at(c, c->next_run) && cursor_peek(c) < offset; skipped++)
        cursor_take(c);
    if (c->frontier < offset) {
        skipped += offset - c->frontier;
        c->frontier = offset;
    }
    return skipped;
}

struct cursor_writer cursor_write_begin(const struct cursor *c, struct buffer *out) {
    varint_add(out, c->frontier);
    return (struct cursor_writer){.out = out};
}

/* Writes the run in hand, if there is one, and takes up the next. */
static void start_run(struct cursor_writer *w, struct cursor_run next) {
    if (w->run.count > 0) {
        varint_add(w->out, w->run.offset - w->written_end);
        varint_add(w->out, w->run.count);
        varint_add(w->out, w->run.attempts.count);
        varint_add(w->out, w->run.attempts.first_ms);
        w->written_end = w->run.offset + w->run.count;
    }
    w->run = next;
}

void cursor_write_owed(struct cursor_writer *w, uint64_t offset, struct attempts attempts) {
    if (offset != w->run.offset + w->run.count || attempts.count != w->run.attempts.count ||
        attempts.first_ms != w->run.attempts.first_ms)
        start_run(w, (struct cursor_run){offset, 0, attempts});
    w->run.count++;
}

void cursor_write_end(struct cursor_writer *w, const struct cursor *c) {
    for (guint i = c->next_run; run_at(c, i); i++)
        start_run(w, *run_at(c, i));
    start_run(w, (struct cursor_run){0});
}
