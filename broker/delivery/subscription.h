/* Everything that one subscriber is owed, and what becomes of it: its window and dispatcher, its
 * filter versions, catching up, redriving, and the progress to journal. It reads the bus's log, and
 * does no other I/O. It is given the time. */
#pragma once

#include "broker/delivery/counts.h"
#include "broker/delivery/cursor.h"
#include "broker/delivery/delivery_log.h"
#include "broker/delivery/dispatcher.h"
#include "broker/language/filter.h"
#include "broker/state/command.h"
#include "storage/log_reader.h"

/* No more calls start beyond this, which keeps a progress command within one journal write. */
#define UNSAVED_FAILURES_MAX 1024

/* When to read again what could not be read at `now_ms`, given the last such time. The first try
 * comes soon, since a cluster repairs a block in moments. */
static inline int64_t read_retry_time(int64_t previous_ms, int64_t now_ms) {
    const int64_t first_ms = 200;
    const int64_t later_ms = 5000;
    return now_ms + (now_ms - previous_ms > later_ms ? first_ms : later_ms);
}

/* The filters for a stretch of the log. */
struct match_rule {
    struct subscription *subscription;
    uint64_t first_offset;
    uint64_t end_offset;
    struct filter_set *filters; /* NULL: every event matches, unless it is off. */
    struct filter_entry *entry;
    bool is_off;
};

/* What the subscriptions of one bus on one loop share. */
struct subscription_context {
    struct event_ids *ids;
    struct filter_index *index;
    GHashTable *copies;       /* See struct window. */
    struct delivery_log *log; /* May be NULL. */
    /* The feeder has given the subscription something to do. */
    void (*on_fed)(struct subscription *s);
};

struct subscription {
    const struct subscription_context *context;
    struct resource *subscriber;
    const struct subscriber_record *record;
    struct event_view view;
    bool is_fifo;
    bool is_stopped;
    bool is_metered;
    bool is_finished; /* It has passed its EndPoint. */
    GArray *rules;    /* struct match_rule, from the first owed offset on. */
    uint64_t unfiltered_end_offset;
    struct dispatcher dispatcher;
    int64_t shed_ms; /* When its lanes may next be looked through. */

    /* The first offset not yet looked at. In a feed, that is the feed's instead. */
    uint64_t own_frontier;
    const uint64_t *frontier;
    struct feed *feed;
    GList feed_link;
    GList unfiltered_link;

    struct cursor restoring; /* Until it is back in the window. */
    guint restored_runs;
    struct log_reader reader; /* For restoring, catching up, redriving, and light events. */
    uint64_t catch_up_offset;
    int64_t read_again_ms;
    GHashTable *redriving; /* Offsets, until their outcome is saved. */

    bool is_dirty; /* More than the frontier has changed since the last save began. */
    uint64_t saved_frontier;
    uint64_t expired;
    uint64_t expired_saved;
    uint64_t expired_in_save;
    GArray *failures; /* struct failure: changes to the list that are not saved yet. Their causes
                         are GRefStrings. */
    guint failures_in_save;
    guint held_in_save;

    struct delivery_counts counts;
    const char *last_code;
    GRefString *last_error;
    int64_t last_failure_ms;
    int64_t complained_ms;
    unsigned complaints;
};

static inline uint64_t subscription_frontier(const struct subscription *s) {
    return *s->frontier;
}

static inline uint64_t subscription_unread_count(const struct subscription *s) {
    return s->is_finished ? 0 : s->reader.log->end_offset - subscription_frontier(s);
}

/* The events that have matched, and are still owed. */
static inline uint64_t subscription_pending_count(const struct subscription *s) {
    return s->dispatcher.window.parcels.length + s->dispatcher.window.backlog;
}

/* Since this node took the lead. */
static inline bool subscription_has_matched(const struct subscription *s) {
    return s->counts.delivered > 0 || s->counts.failures > 0 || subscription_pending_count(s) > 0;
}

/* It must stay where it is. An empty `cursor` starts at the record's start offset. */
void subscription_init(struct subscription *s, const struct subscription_context *context,
                       struct resource *subscriber, struct slice cursor, unsigned seed);

/* For these two it must be in no feed. */
void subscription_free(struct subscription *s);
/* Takes a new version of the subscriber, of the same epoch. */
void subscription_update(struct subscription *s, struct resource *subscriber);

/* Whether its account has a rate quota. Then no forward overdraws that more than a publish can. */
void subscription_set_metered(struct subscription *s, bool is_metered);

/* Does a bounded share of the reading that is its own. Returns when to call it again: `now_ms` if
 * there is more, or NEVER. */
int64_t subscription_read(struct subscription *s, int64_t now_ms);

/* Whether it should join a feed. If not, `*ret_due_ms` may be lowered to when to ask again. */
bool subscription_wants_events(struct subscription *s, int64_t now_ms, int64_t *ret_due_ms);

/* Of its lane at a FIFO subscriber. 0 if it has no group. */
uint64_t event_lane_key(const struct event *event);

/* What a part asks beyond its filters. Parts have no lanes, so they never catch up. */
bool part_wants(const struct subscriber_record *record, const struct event *event);

/* For the feeder. */

/* The rule for an offset that is still owed. */
struct match_rule *subscription_rule_at(const struct subscription *s, uint64_t offset);

enum verdict match_rule_decide(const struct match_rule *rule, const struct event *event);

/* Takes the event at its frontier, which `rule` has not ruled out. False if it must now leave the
 * feed. */
bool subscription_offer(struct match_rule *rule, const struct event *event, enum verdict verdict,
                        int64_t now_ms);

static inline bool subscription_has_expired(const struct subscription *s) {
    return !s->feed && !s->is_finished && s->own_frontier < s->reader.log->kept_offset &&
           !bus_log_is_abandoned(s->reader.log);
}

/* Moves its frontier past what the log no longer keeps. It must be in no feed. */
void subscription_skip_expired(struct subscription *s);

/* Delivery */

/* As dispatcher_take(). The batch goes back to dispatcher_settle(). */
struct batch *subscription_take(struct subscription *s, int64_t now_ms, int64_t *ret_due_ms);

/* Reads the batch's light events again. If one cannot be read, the batch is put off and ends, and
 * the next should wait for `read_again_ms`. */
bool subscription_load(struct subscription *s, struct batch *batch, int64_t now_ms);

/* For its status. `code` is a literal. */
void subscription_note_error(struct subscription *s, const char *code, const char *text,
                             int64_t now_ms);

/* Gives up on an event that has failed, and puts it on the failure list. */
void subscription_skip(struct subscription *s, struct parcel *p, int64_t now_ms);

bool subscription_can_redrive(const struct subscription *s, int64_t now_ms);

/* Takes up an event that the failure list has as REDRIVING. False if it cannot yet. */
bool subscription_redrive(struct subscription *s, uint64_t offset, int64_t now_ms);

/* The first offset that it is owed, or OFFSET_NONE. */
uint64_t subscription_first_owed(const struct subscription *s);

/* Saving: one at a time, and not before subscription_is_restored(). */

static inline bool subscription_is_restored(const struct subscription *s) {
    return !s->restoring.runs;
}

/* Appends a packed `struct progress_command`. With `delivered`, its only batch in flight, that is
 * the progress as it will be once the batch is delivered. */
void subscription_begin_save(struct subscription *s, const struct batch *delivered,
                             struct buffer *out);
void subscription_end_save(struct subscription *s, bool is_saved);

/* For the files that implement it. */
static inline uint64_t subscription_lane_key(const struct subscription *s,
                                             const struct event *event) {
    return s->is_fifo ? event_lane_key(event) : 0;
}

void subscription_count_expired(struct subscription *s, uint64_t count);
void subscription_on_fate(struct dispatcher *d, struct parcel *p, enum fate fate,
                          const struct batch *batch, const struct call_result *result,
                          int64_t now_ms);
