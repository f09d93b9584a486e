#include "broker/state/failure_list.h"

#include "storage/log_keys.h"

static void unpack(struct state *s, const struct resource *subscriber, struct slice row,
                   struct failure *ret) {
    *ret = (struct failure){0};
    if (shape_from_msgpack(&shape_failure, row, NULL, ret) < 0)
        store_damaged(s->home->store, store_key(TABLE_FAILURES, subscriber->record.number, 0),
                      "starts a list with an unreadable failure");
    /* A seek has taken it out of the cursor. */
    if (ret->state == FAILURE_RETRYING && ret->epoch != subscriber->record.subscriber.epoch)
        ret->state = FAILURE_FAILED;
}

uint64_t failure_list_walk(struct state *s, const struct resource *subscriber, uint64_t first,
                           uint64_t end, size_t rows_max,
                           bool (*visit)(void *context, const struct failure *failure),
                           void *context) {
    first = MAX(first, state_debt(s, subscriber)->first_failed_offset);
    struct store_range range = store_items(TABLE_FAILURES, subscriber->record.number, first, end);
    for (struct slice row; first < end && (row = overlay_next(s->overlay, &range)).data;) {
        struct failure failure;
        unpack(s, subscriber, row, &failure);
        first = failure.offset;
        if (rows_max-- == 0 || !visit(context, &failure))
            return first;
    }
    return end;
}

bool failure_list_find(struct state *s, const struct resource *subscriber, uint64_t offset,
                       struct failure *ret) {
    if (offset < state_debt(s, subscriber)->first_failed_offset)
        return false;
    struct slice row =
        overlay_get(s->overlay, store_key(TABLE_FAILURES, subscriber->record.number, offset));
    if (row.data)
        unpack(s, subscriber, row, ret);
    return row.data;
}

void failure_list_set(struct state *s, const struct resource *subscriber,
                      const struct failure *failure) {
    struct subscriber_debt *debt = state_debt(s, subscriber);
    if (failure->offset < subscriber->log->kept_offset)
        return; /* It was counted as expired, or will be missed by no one. */
    struct store_key key = store_key(TABLE_FAILURES, subscriber->record.number, failure->offset);
    bool was_listed = overlay_get(s->overlay, key).data;
    if (failure->state == FAILURE_CLEARED) {
        debt->failed_count -= was_listed;
        if (was_listed)
            overlay_delete(s->overlay, key);
        return;
    }
    AUTO_BUFFER packed = {0};
    shape_to_msgpack(&shape_failure, failure, &packed);
    debt->failed_count += !was_listed;
    debt->first_failed_offset = MIN(debt->first_failed_offset, failure->offset);
    overlay_put(s->overlay, key, buffer_slice(&packed));
}

static bool go_on(void *count, const struct failure *unused) {
    ++*(uint64_t *)count;
    return true;
}

void failure_list_settle(struct state *s, const struct resource *subscriber) {
    struct subscriber_debt *debt = state_debt(s, subscriber);
    debt->first_failed_offset =
        debt->failed_count == 0
            ? OFFSET_NONE
            : failure_list_walk(s, subscriber, 0, OFFSET_NONE, 0, go_on, &(uint64_t){0});
}

uint64_t failure_list_trim(struct state *s, const struct resource *subscriber, uint64_t kept) {
    struct subscriber_debt *debt = state_debt(s, subscriber);
    uint64_t count = 0;
    failure_list_walk(s, subscriber, 0, kept, SIZE_MAX, go_on, &count);
    if (count == 0)
        return 0;
    overlay_delete_range(s->overlay,
                         store_items(TABLE_FAILURES, subscriber->record.number, 0, kept));
    debt->failed_count -= count;
    debt->expired_failures += count;
    debt->first_failed_offset = kept;
    failure_list_settle(s, subscriber);
    return count;
}

struct failure failure_copy(const struct failure *failure, struct arena *arena) {
    struct failure copy = *failure;
    copy.code = arena_copy(arena, failure->code);
    copy.cause = arena_copy(arena, failure->cause);
    copy.detail = arena_copy(arena, failure->detail);
    copy.request_id = arena_copy(arena, failure->request_id);
    return copy;
}

struct slice failure_explain(const struct failure *failure, const struct resource *subscriber,
                             struct arena *arena) {
    AUTO_BUFFER text = {0};
    struct error error;
    buffer_add(&text, failure->cause);
    if (!failure->detail.data ||
        bus_log_open_sealed(subscriber->log, failure_detail_place(subscriber), failure->detail,
                            &text, &error) < 0)
        return failure->cause;
    return arena_copy(arena, buffer_slice(&text));
}
