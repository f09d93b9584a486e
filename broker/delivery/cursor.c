#include "broker/delivery/cursor.h"

#include "base/varint.h"

void cursor_load(struct cursor *c, struct slice stored, uint64_t start_offset) {
    *c = (struct cursor){
        .frontier = start_offset,
        .lanes = g_array_new(false, false, sizeof(struct cursor_lane)),
        .runs = g_array_new(false, false, sizeof(struct cursor_run)),
    };
    if (stored.size == 0)
        return;
    c->frontier = varint_take(&stored);
    c->expired = varint_take(&stored);
    c->is_finished = varint_take(&stored);
    for (uint64_t lanes = varint_take(&stored); lanes > 0; lanes--) {
        struct cursor_lane lane;
        lane.key = varint_take(&stored);
        lane.resume_offset = varint_take(&stored);
        lane.backlog = varint_take(&stored);
        g_array_append_val(c->lanes, lane);
    }
    for (uint64_t end = 0; stored.size > 0;) {
        struct cursor_run run = {.offset = end + varint_take(&stored)};
        run.count = varint_take(&stored);
        run.attempts.count = varint_take(&stored);
        if (run.attempts.count > 0) {
            run.attempts.excused = varint_take(&stored);
            run.attempts.first_ms = (int64_t)varint_take(&stored);
            run.is_listed = varint_take(&stored);
        }
        g_array_append_val(c->runs, run);
        end = run.offset + run.count;
    }
}

void cursor_free(struct cursor *c) {
    g_clear_pointer(&c->lanes, g_array_unref);
    g_clear_pointer(&c->runs, g_array_unref);
}

static bool continues(const struct cursor_run *run, const struct cursor_run *next) {
    return next->offset == run->offset + run->count && next->is_listed == run->is_listed &&
           next->attempts.count == run->attempts.count &&
           next->attempts.excused == run->attempts.excused &&
           next->attempts.first_ms == run->attempts.first_ms;
}

static int compare_runs(const void *a, const void *b) {
    return COMPARE(((const struct cursor_run *)a)->offset, ((const struct cursor_run *)b)->offset);
}

static bool is_owed(const struct parcel *p, bool as_delivered) {
    return p->listing < LISTING_REDRIVING && !(as_delivered && p->in_flight);
}

uint64_t cursor_first_owed(const struct window *w, bool as_delivered) {
    uint64_t first = UINT64_MAX;
    for (const GList *link = w->parked.head; link; link = link->next)
        first = MIN(first, ((const struct lane *)link->data)->resume_offset);
    for (const GList *link = w->parcels.head; link; link = link->next) {
        const struct parcel *p = link->data;
        if (is_owed(p, as_delivered))
            first = MIN(first, p->record.offset);
    }
    return first;
}

/* Parcels are mostly in order already, so joining them first leaves little to sort. */
static GArray *collect_runs(const struct window *w, bool as_delivered) {
    GArray *runs = g_array_new(false, false, sizeof(struct cursor_run));
    for (const GList *link = w->parcels.head; link; link = link->next) {
        const struct parcel *p = link->data;
        if (!is_owed(p, as_delivered))
            continue;
        struct cursor_run run = {p->record.offset, 1, p->attempts, p->listing == LISTING_RETRYING};
        struct cursor_run *last =
            runs->len > 0 ? &g_array_index(runs, struct cursor_run, runs->len - 1) : NULL;
        if (last && continues(last, &run))
            last->count++;
        else
            g_array_append_val(runs, run);
    }
    g_array_sort(runs, compare_runs);
    return runs;
}

void cursor_write(struct buffer *out, const struct cursor *head, const struct window *w,
                  bool as_delivered) {
    varint_add(out, head->frontier);
    varint_add(out, head->expired);
    varint_add(out, head->is_finished);
    varint_add(out, w->parked.length);
    for (const GList *link = w->parked.head; link; link = link->next) {
        const struct lane *lane = link->data;
        varint_add(out, lane->key);
        varint_add(out, lane->resume_offset);
        varint_add(out, lane->backlog);
    }

    g_autoptr(GArray) runs = collect_runs(w, as_delivered);
    uint64_t end = 0;
    for (guint i = 0; i < runs->len; i++) {
        const struct cursor_run *run = &g_array_index(runs, struct cursor_run, i);
        varint_add(out, run->offset - end);
        varint_add(out, run->count);
        varint_add(out, run->attempts.count);
        if (run->attempts.count > 0) {
            varint_add(out, run->attempts.excused);
            varint_add(out, run->attempts.first_ms);
            varint_add(out, run->is_listed);
        }
        end = run->offset + run->count;
    }
}
