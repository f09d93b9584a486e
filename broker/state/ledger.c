#include "broker/state/ledger.h"

#include "base/clock.h"
#include "base/varint.h"
#include "broker/state/queue.h"

#define CHUNK_OFFSETS 256
/* Each addition copies its page. */
#define PAGE_BYTES 1024
#define PAGES_PER_STEP 64
/* The longest that a message can wait, and as long again for someone to ask about it. */
#define QUEUE_MEMORY_MS (28 * DAY_MS)

/* A queue has rows at these too, past those of any offset. */
#define CHUNK_PURGES (UINT64_MAX - 1) /* By end id: struct purge */
#define CHUNK_KEEPING UINT64_MAX      /* In varints: struct keeping */

/* A chunk's pages count down from here, so that its first row is its newest. */
#define FIRST_PAGE (UINT64_MAX - 1)

static struct store_key key_of(uint64_t log, uint64_t chunk, uint64_t page) {
    return store_key_of_pair(TABLE_LEDGER, log, chunk, page);
}

static struct store_range chunks_of(uint64_t log, uint64_t first, uint64_t end) {
    return store_items(TABLE_LEDGER, log, first, end);
}

struct keeping {
    uint64_t floor;      /* The first id whose rows have not gone. */
    uint64_t page_count; /* A row may lack it, and then the pages before it are not counted. */
};

static struct keeping keeping_of(struct state *s, uint64_t queue) {
    struct slice row = overlay_get(s->overlay, key_of(queue, CHUNK_KEEPING, 0));
    struct keeping keeping = {.floor = row.size > 0 ? varint_take(&row) : 0};
    keeping.page_count = row.size > 0 ? varint_take(&row) : 0;
    return keeping;
}

static uint64_t floor_of(struct state *s, const struct resource *owner) {
    return owner->kind == RESOURCE_QUEUE ? keeping_of(s, owner->record.number).floor
                                         : owner->log->kept_offset;
}

/* Returns how many there were. */
static uint64_t delete_rows(struct state *s, struct store_range range) {
    uint64_t count = 0;
    for (; overlay_next(s->overlay, &range).data; count++)
        overlay_delete(s->overlay, store_key_before(range.first));
    return count;
}

/* The messages of a chunk were all sent before any run of a later chunk was noted. A late
 * expiry can start a chunk below the floor, which must not sink when that goes. */
static void forget_oldest_chunk(struct state *s, uint64_t queue, struct keeping *keeping) {
    struct store_range range = chunks_of(queue, 0, CHUNK_PURGES);
    if (!overlay_next(s->overlay, &range).data)
        return;
    uint64_t end = store_key_item(&range.first, 0) + 1;
    range.first = key_of(queue, end, 0);
    struct slice later = overlay_next(s->overlay, &range);
    if (!later.data || (s->stamp_ms - (int64_t)varint_take(&later) < QUEUE_MEMORY_MS &&
                        keeping->page_count <= LEDGER_QUEUE_PAGES_MAX))
        return;
    uint64_t count = delete_rows(s, chunks_of(queue, 0, end));
    keeping->page_count -= MIN(count, keeping->page_count);
    keeping->floor = MAX(keeping->floor, end * CHUNK_OFFSETS);
    delete_rows(s, (struct store_range){key_of(queue, CHUNK_PURGES, 0),
                                        key_of(queue, CHUNK_PURGES, keeping->floor)});
}

static void make_room_for_page(struct state *s, uint64_t queue) {
    struct keeping keeping = keeping_of(s, queue);
    keeping.page_count++;
    for (int i = 0; i < 2; i++) /* Twice, so that forgetting outruns adding. */
        forget_oldest_chunk(s, queue, &keeping);
    char row[2 * VARINT_BYTES_MAX];
    char *end = varint_write(varint_write(row, keeping.floor), keeping.page_count);
    overlay_put(s->overlay, key_of(queue, CHUNK_KEEPING, 0), slice_make(row, end - row));
}

static void store_page(struct ledger_writer *w) {
    if (w->page.size > 0)
        overlay_put(w->state->overlay, w->key, buffer_slice(&w->page));
    w->page.size = 0;
}

static void open_page(struct ledger_writer *w, uint64_t chunk) {
    uint64_t log = w->owner->record.number;
    struct store_range range = chunks_of(log, chunk, chunk + 1);
    struct slice newest = overlay_next(w->state->overlay, &range);
    uint64_t page = newest.data ? store_key_item(&range.first, 1) - 1 : FIRST_PAGE;
    bool is_full = newest.size >= PAGE_BYTES;
    w->key = key_of(log, chunk, page - is_full);
    if (newest.data && !is_full)
        buffer_add(&w->page, newest);
    else if (w->owner->kind == RESOURCE_QUEUE)
        make_room_for_page(w->state, log);
}

struct extras {
    bool set;
    uint64_t epochs;
};

/* clang-format off */
static const struct shape shape_extras = STRUCTURE_OF(struct extras,
    OPTIONAL(epochs, "epochs", shape_counter));
/* clang-format on */

static void add_code(struct buffer *page, const struct ledger_entry *run) {
    if (!run->epochs) {
        varint_add_slice(page, slice_from_string(run->code));
        return;
    }
    AUTO_BUFFER code = {0};
    buffer_add(&code, slice_make(run->code, strlen(run->code) + 1));
    shape_to_msgpack(&shape_extras, &(struct extras){true, run->epochs}, &code);
    varint_add_slice(page, buffer_slice(&code));
}

static void take_code(struct slice *page, struct ledger_entry *ret) {
    struct slice rest = varint_take_slice(page);
    g_snprintf(ret->code, sizeof ret->code, "%.*s", (int)rest.size, rest.data);
    slice_take(&rest, MIN(strlen(ret->code) + 1, rest.size));
    struct extras extras = {0};
    if (rest.size > 0 && shape_from_msgpack(&shape_extras, rest, NULL, &extras) == 0)
        ret->epochs = extras.epochs;
}

static void end_run(struct ledger_writer *w) {
    const struct ledger_entry *run = &w->run;
    uint64_t chunk = run->offset / CHUNK_OFFSETS;
    if (w->run_count == 0)
        return;
    if (w->page.size == 0 || w->page.size >= PAGE_BYTES || store_key_item(&w->key, 0) != chunk) {
        store_page(w);
        open_page(w, chunk);
    }
    const uint64_t numbers[] = {
        w->state->stamp_ms, run->kind,   run->carrier,   run->offset % CHUNK_OFFSETS,
        w->run_count,       run->to_log, run->to_offset, run->attempts};
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
        varint_add(&w->page, numbers[i]);
    add_code(&w->page, run);
    w->run_count = 0;
}

/* Returns its count. */
static uint64_t take_run(struct slice *page, uint64_t chunk, struct ledger_entry *ret) {
    *ret = (struct ledger_entry){.time_ms = (int64_t)varint_take(page)};
    ret->kind = varint_take(page);
    ret->carrier = varint_take(page);
    ret->offset = chunk * CHUNK_OFFSETS + varint_take(page);
    uint64_t count = varint_take(page);
    ret->to_log = varint_take(page);
    ret->to_offset = varint_take(page);
    ret->attempts = varint_take(page);
    take_code(page, ret);
    return count;
}

static bool continues(const struct ledger_entry *run, uint64_t count,
                      const struct ledger_entry *next) {
    return next->offset == run->offset + count && next->offset % CHUNK_OFFSETS > 0 &&
           next->kind == run->kind && next->carrier == run->carrier &&
           next->to_log == run->to_log &&
           (!run->to_log || next->to_offset == run->to_offset + count) &&
           next->attempts == run->attempts && next->epochs == run->epochs &&
           g_str_equal(next->code, run->code);
}

void ledger_note(struct ledger_writer *w, struct ledger_entry entry) {
    if (w->owner->kind != RESOURCE_QUEUE && entry.offset < w->owner->log->kept_offset)
        return;
    if (w->run_count == 0 || !continues(&w->run, w->run_count, &entry)) {
        end_run(w);
        w->run = entry;
    }
    w->run_count++;
}

void ledger_close(struct ledger_writer *w) {
    end_run(w);
    store_page(w);
    buffer_free(&w->page);
}

void ledger_note_failure(struct ledger_writer *w, const struct resource *subscriber,
                         const struct failure *failure, struct ledger_entry entry) {
    entry.carrier = subscriber->record.number;
    entry.offset = failure->offset;
    entry.attempts = failure->attempts;
    entry.epochs = subscriber->record.subscriber.epoch > 0 ? failure_epochs(failure) : 0;
    g_snprintf(entry.code, sizeof entry.code, "%.*s", SLICE_ARGS(failure->code));
    ledger_note(w, entry);
}

void ledger_note_copies(struct ledger_writer *w, uint64_t carrier, const uint64_t *offsets,
                        const struct publish_parts *publish, const struct item_result *results) {
    for (size_t i = 0; i < publish->header->item_count; i++) {
        if (publish->items[i].flags & ITEM_REFUSED)
            continue;
        ledger_note(w, (struct ledger_entry){
                           .kind = results[i].is_duplicate ? LEDGER_DUPLICATE : LEDGER_HANDED_OVER,
                           .carrier = carrier,
                           .offset = offsets[i],
                           .to_log = publish->header->bus,
                           .to_offset = results[i].offset,
                       });
    }
}

void ledger_note_delete(struct ledger_writer *w, const struct lease *lease, uint64_t pipe,
                        enum ledger_kind kind) {
    if (pipe ? kind != 0 : lease->row.receive_count > 1)
        ledger_note(w, (struct ledger_entry){.kind = pipe ? kind : LEDGER_DELETED,
                                             .carrier = pipe,
                                             .offset = lease->row.id,
                                             .attempts = lease->row.receive_count});
}

void ledger_note_purge(struct state *s, uint64_t queue, const struct purge *purge) {
    overlay_put(s->overlay, key_of(queue, CHUNK_PURGES, purge->end_id),
                slice_make(purge, sizeof *purge));
}

void ledger_trim(struct state *s, const struct bus_log *log) {
    overlay_delete_range(s->overlay, chunks_of(log->bus, 0, log->kept_offset / CHUNK_OFFSETS));
}

static void search_page(struct ledger_search *search, struct slice page) {
    uint64_t offset = search->offset;
    for (struct ledger_found **place = &search->found; page.size > 0;) {
        struct ledger_entry entry;
        uint64_t count = take_run(&page, offset / CHUNK_OFFSETS, &entry);
        if (offset < entry.offset || offset >= entry.offset + count)
            continue;
        entry.to_offset += entry.to_log ? offset - entry.offset : 0;
        entry.offset = offset;
        struct ledger_found *found = ARENA_NEW(search->arena, struct ledger_found, 1);
        *found = (struct ledger_found){entry, *place};
        *place = found;
        place = &found->next;
    }
}

void ledger_search_on(struct state *s, const struct resource *owner, struct ledger_search *search) {
    uint64_t log = owner->record.number;
    uint64_t chunk = search->offset / CHUNK_OFFSETS;
    struct store_range range = chunks_of(log, chunk, chunk + 1);
    range.first = key_of(log, chunk, search->page);
    search->is_forgotten = !state_find_bus(s, log) || search->offset < floor_of(s, owner);
    search->is_done = search->is_forgotten;
    for (int i = 0; i < PAGES_PER_STEP && !search->is_done; i++) {
        struct slice page = overlay_next(s->overlay, &range);
        search_page(search, page);
        search->is_done = !page.data;
    }
    search->page = store_key_item(&range.first, 1);
}

bool ledger_find_purge(struct state *s, uint64_t queue, uint64_t id, struct purge *ret) {
    struct store_range range = {key_of(queue, CHUNK_PURGES, id + 1),
                                key_of(queue, CHUNK_KEEPING, 0)};
    struct slice row = overlay_next(s->overlay, &range);
    if (row.size != sizeof *ret)
        return false;
    memcpy(ret, row.data, sizeof *ret);
    return id >= ret->first_id;
}
