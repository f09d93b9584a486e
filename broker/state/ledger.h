/* What became of a log's records, where no cursor can tell: which copy a hand-over inside the
 * broker made, how an event left a failure list, and how a message left its queue other than by a
 * delete after one receive. An ordinary delivery or delete leaves nothing here. For the commit
 * thread.
 *
 * Apply notes these as it goes, in runs, so they cost no command of their own. A row is one page of
 * the runs for 256 offsets. A queue's offsets are its messages' ids. In varints:
 *
 *   run:  | time | kind | carrier | first offset | count | to log | to offset | attempts | code |
 *
 * The code's bytes may go on with a zero and a msgpack map of optional members.
 */
#pragma once

#include "broker/state/state.h"

/* The numbers are stored. */
enum ledger_kind {
    LEDGER_HANDED_OVER = 1,   /* By a subscriber or a pipe. */
    LEDGER_DUPLICATE = 2,     /* Likewise, but the record that it names was there already. */
    LEDGER_DEAD_LETTERED = 3, /* From a failure list, or by a queue's redrive policy. */
    LEDGER_MOVED = 4,         /* By a move task. */
    LEDGER_REDRIVEN = 5,      /* Delivered by a redrive. */
    LEDGER_RECOVERED = 6,     /* Delivered from the failure list, by a later try or a seek. */
    LEDGER_DISCARDED = 7,
    LEDGER_ABANDONED = 8, /* On the failure list when its subscriber was deleted. */
    LEDGER_EXPIRED = 9,   /* The rest are of messages. */
    LEDGER_PURGED = 10,
    LEDGER_DELETED = 11,  /* After more than one receive. */
    LEDGER_FILTERED = 12, /* From here on, a pipe has deleted it. */
    LEDGER_PIPED = 13,
    LEDGER_ACCEPTED = 14, /* By a target that hides the outcome. */
    LEDGER_ENRICHED = 15, /* Whatever the enrichment made of it has gone to the target. */
};

#define LEDGER_CODE_BYTES 48
/* Of about 1 KiB at most. No quota covers a queue's, so the earliest give way. */
#define LEDGER_QUEUE_PAGES_MAX 65536

struct ledger_entry {
    enum ledger_kind kind;
    int64_t time_ms;  /* The writer sets it. */
    uint64_t carrier; /* The subscriber's or pipe's number, or 0. */
    uint64_t offset;
    uint64_t to_log; /* 0 if no copy was made. */
    uint64_t to_offset;
    uint64_t attempts; /* These two as the failure list had them; or a message's receives. */
    char code[LEDGER_CODE_BYTES];
    uint64_t epochs; /* Its failure_epochs(), or 0: it may have failed in any up to its time. */
};

/* It lasts for one command, and a log has one at a time. Set the first two members. */
struct ledger_writer {
    struct state *state;
    const struct resource *owner; /* The bus or queue. */
    struct ledger_entry run;
    uint64_t run_count;
    struct store_key key;
    struct buffer page;
};

void ledger_note(struct ledger_writer *w, struct ledger_entry entry);
void ledger_close(struct ledger_writer *w);
#define AUTO_LEDGER __attribute__((cleanup(ledger_close))) struct ledger_writer

/* For the events of a subscriber's bus. */
static inline struct ledger_writer ledger_of_subscriber(struct state *s, const struct resource *r) {
    return (struct ledger_writer){.state = s,
                                  .owner = state_find_bus(s, r->record.subscriber.bus)->resource};
}

/* Notes how an event leaves the subscriber's failure list. `entry` has its kind, and any copy. */
void ledger_note_failure(struct ledger_writer *w, const struct resource *subscriber,
                         const struct failure *failure, struct ledger_entry entry);

/* Notes where a publish has put the records at `offsets`, one for each of its items. */
void ledger_note_copies(struct ledger_writer *w, uint64_t carrier, const uint64_t *offsets,
                        const struct publish_parts *publish, const struct item_result *results);

/* Notes that a message is deleted: by that pipe as `kind`, or with no pipe, by a consumer. */
struct lease;
void ledger_note_delete(struct ledger_writer *w, const struct lease *lease, uint64_t pipe,
                        enum ledger_kind kind);

/* A large purge does not say which messages it took, only that they were `count` of these. */
struct purge {
    uint64_t first_id;
    uint64_t end_id;
    uint64_t count;
    int64_t time_ms;
};

void ledger_note_purge(struct state *s, uint64_t queue, const struct purge *purge);

/* To follow a rise of a bus's `kept_offset`. A queue's rows go as new ones are added. */
void ledger_trim(struct state *s, const struct bus_log *log);

/* A search for the entries of one offset. Set the first two members. */
struct ledger_search {
    uint64_t offset;
    struct arena *arena;
    struct ledger_found {
        struct ledger_entry entry;
        struct ledger_found *next;
    } * found;     /* Oldest first. */
    uint64_t page; /* The next to read. */
    bool is_done;
    bool is_forgotten; /* Its rows have gone. */
};

/* Takes a bounded step. One that is done has all that was noted before its first step. */
void ledger_search_on(struct state *s, const struct resource *owner, struct ledger_search *search);

/* The first purge that may have taken that message. */
MUST_USE bool ledger_find_purge(struct state *s, uint64_t queue, uint64_t id, struct purge *ret);
