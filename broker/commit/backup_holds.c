#include "broker/commit/backup_holds.h"

#include <sodium.h>

#include "base/clock.h"
#include "base/log.h"

#define HOLDS_MAX 4
/* Publishes are refused below one reserve's worth of free space. */
#define FREE_RESERVES_MIN 2

static void end_hold(struct node *n, struct backup_hold *hold) {
    g_queue_remove(&n->backups, hold);
    snapshot_close(&hold->snapshot);
    n->file_holds--;
    g_free(hold);
}

/* A bus that is deleted while a checkpoint is written can be left in it without its records, since
 * the journal has its deletion. A backup has no journal. */
static bool has_gutted_bus(const struct node *n, const struct snapshot *snapshot) {
    AUTO_ARENA arena = {0};
    struct list spans = snapshot_list_spans(snapshot->txn, &arena);
    for (size_t i = 0; i < spans.count; i++) {
        const struct bus_span *span = (const struct bus_span *)spans.items + i;
        if (span->bounds.end_offset > 0 && span->bounds.kept_offset == span->bounds.end_offset &&
            !state_find_bus(n->state, span->bus))
            return true;
    }
    return false;
}

/* The one that has been left alone for longest makes way. */
static bool make_room(struct node *n) {
    if (n->backups.length < HOLDS_MAX)
        return true;
    struct backup_hold *oldest = NULL;
    for (const GList *link = n->backups.head; link; link = link->next) {
        struct backup_hold *hold = link->data;
        if (!hold->is_in_use && (!oldest || hold->used_ms < oldest->used_ms))
            oldest = hold;
    }
    if (!oldest)
        return false;
    end_hold(n, oldest);
    return true;
}

int backup_hold_take(struct node *n, int64_t patience_ms, uint64_t *wanted_index,
                     struct backup_hold **ret, struct error *error) {
    if (!snapshot_is_ready(n, wanted_index))
        return -EAGAIN;
    if (!make_room(n))
        return error_set(error, FAULT_THROTTLING, "This node is serving %d backups already",
                         HOLDS_MAX);
    struct backup_hold *hold = g_new(struct backup_hold, 1);
    *hold = (struct backup_hold){
        .is_in_use = true, .used_ms = clock_steady_ms(), .patience_ms = patience_ms};
    g_queue_push_tail(&n->backups, hold);
    n->file_holds++; /* First: a checkpoint that does not see it is then in the snapshot. */
    snapshot_open(&hold->snapshot, n);
    if (has_gutted_bus(n, &hold->snapshot)) {
        end_hold(n, hold);
        *wanted_index = 0;
        return -EAGAIN;
    }
    uint8_t id[BACKUP_ID_CHARS / 2];
    randombytes_buf(id, sizeof id);
    text_write_hex(hold->id, slice_make(id, sizeof id));
    *ret = hold;
    return 0;
}

struct backup_hold *backup_hold_find(const struct node *n, struct slice id) {
    for (const GList *link = n->backups.head; link; link = link->next) {
        struct backup_hold *hold = link->data;
        if (!hold->is_finished && slice_equal(id, slice_make(hold->id, sizeof hold->id)))
            return hold;
    }
    return NULL;
}

/* NULL if it may go on. */
static const char *objection_to(const struct node *n, const struct backup_hold *hold) {
    const struct folder *folder = n->home.folder;
    if (!hold->is_in_use && clock_steady_ms() - hold->used_ms > hold->patience_ms)
        return "its client has gone silent";
    if (folder->free_bytes < FREE_RESERVES_MIN * folder->reserve_bytes &&
        (n->owes_removals || snapshot_has_grown_store(&hold->snapshot)))
        return "the disk is nearly full";
    return NULL;
}

void backup_holds_tend(struct node *n) {
    for (GList *link = n->backups.head, *next; link; link = next) {
        next = link->next;
        struct backup_hold *hold = link->data;
        const char *objection = hold->is_finished ? NULL : objection_to(n, hold);
        if (objection) {
            log_warning("giving up a backup, since %s", objection);
            hold->is_finished = true;
        }
        if (hold->is_finished && !hold->is_in_use)
            end_hold(n, hold);
    }
}

void backup_holds_end_all(struct node *n) {
    while (n->backups.head)
        end_hold(n, n->backups.head->data);
}
