#include "storage/log_reader.h"

#include "base/budget.h"
#include "storage/block_open.h"
#include "storage/log_keys.h"

void log_reader_release(struct log_reader *r) {
    g_clear_pointer(&r->block, block_unref);
    r->rest_offset = r->rest_end = 0;
}

void log_reader_rest(struct log_reader *r) {
    if (r->block && budget_is_half_spent(BUDGET_BLOCKS))
        log_reader_release(r);
}

/* `*ret` stays NULL if the block at `place` can be read as it is. */
static int open_block(const struct log_reader *r, struct block_place *place, struct block **ret,
                      struct error *error) {
    struct bus_log *log = r->log;
    int result = bus_log_locate(log, r->offset, place, error);
    if (result < 0 || (place->block && place->block->key.id != VAULT_KEY_ID))
        return result;
    if (place->block) {
        result = block_open_veiled(log, slice_make(place->block->bytes, place->size),
                                   place->extent.bounds.first_offset, ret, error);
        block_unref(place->block);
        return result;
    }
    AUTO_BUFFER stored = {0};
    result = bus_log_load(log, &place->extent, r->offset, &stored, error)
                 ?: block_open_stored(log, buffer_slice(&stored), ret, error);
    if (result == 0 && r->uses_cache)
        block_cache_add(log->home->cache, log->bus, *ret);
    return result;
}

static int find_block(const struct log_reader *r, struct block_place *ret, struct error *error) {
    struct bus_log *log = r->log;
    int result = bus_log_check_unlocked(log, error);
    if (result < 0)
        return result;
    struct block *block =
        r->uses_cache ? block_cache_find(log->home->cache, log->bus, r->offset) : NULL;
    if (!block)
        result = open_block(r, ret, &block, error);
    if (block)
        *ret = (struct block_place){block, block->size, {.bounds = block->bounds}};
    return result;
}

static int load_block(struct log_reader *r, struct error *error) {
    struct block_place place;
    int result = find_block(r, &place, error);
    if (result < 0)
        return result;
    if (place.block == r->block && r->offset >= r->rest_offset) {
        r->rest.size = place.size - (r->rest.data - r->block->bytes); /* The open block grew. */
        block_unref(place.block);
    } else {
        log_reader_release(r);
        r->block = place.block;
        r->rest = slice_make(place.block->bytes, place.size);
        r->rest_offset = r->block_offset = place.extent.bounds.first_offset;
    }
    r->rest_end = place.extent.bounds.end_offset;
    return 0;
}

int log_reader_next(struct log_reader *r, struct error *error) {
    if (r->offset < r->rest_offset || r->offset >= r->rest_end) {
        if (r->offset >= r->log->end_offset)
            return 0;
        int result = load_block(r, error);
        if (result < 0)
            return result;
    }
    while (r->rest_offset <= r->offset) {
        r->record.offset = r->rest_offset++;
        record_read(&r->rest, &r->record);
    }
    r->offset++;
    return 1;
}

/* Moves `*offset` past the records that are older than `time_ms`. */
static int pass_older(struct bus_log *log, int64_t time_ms, uint64_t *offset, struct error *error) {
    AUTO_READER reader = log_reader_at(log, *offset);
    int result;
    while ((result = log_reader_next(&reader, error)) > 0 && reader.record.time_ms < time_ms)
        ++*offset;
    return MIN(result, 0);
}

/* Narrows it down to a block by the index, and reads that block only if the time falls inside. */
static int search(struct bus_log *log, int64_t time_ms, uint64_t *ret, struct error *error) {
    uint64_t high = log->end_offset;
    uint64_t low = MIN(log->kept_offset, high);
    while (low < high) {
        struct block_place place;
        int result = bus_log_locate(log, low + (high - low) / 2, &place, error);
        if (result < 0)
            return result;
        g_clear_pointer(&place.block, block_unref);
        const struct block_bounds *bounds = &place.extent.bounds;
        if (bounds->last_ms < time_ms) {
            low = bounds->end_offset;
            continue;
        }
        uint64_t first = high = MAX(low, bounds->first_offset);
        result = bounds->first_ms < time_ms ? pass_older(log, time_ms, &high, error) : 0;
        if (result < 0)
            return result;
        /* Otherwise it may lie before the block, whose first time need not be exact. */
        if (high > first)
            low = high;
    }
    *ret = low;
    return 0;
}

int log_offset_at(struct bus_log *log, int64_t time_ms, uint64_t *ret, struct error *error) {
    int result;
    do
        result = search(log, time_ms, ret, error);
    while (result == -ERANGE); /* Retention overtook the search. */
    return result;
}
