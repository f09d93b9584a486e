/* The parts of a pipe at work, for the files of this folder. Times are by the steady clock.
 *
 * A **consumer** serves one version of a pipe, and has several **runs** at once. A run gathers one
 * batch, takes it through the stages a call at a time, and deletes what is done after each. On a
 * FIFO queue no two runs have the same group, since a receive never gives it out twice. */
#pragma once

#include "broker/pipes/letter.h"
#include "broker/pipes/pipeline.h"
#include "broker/pipes/pipeworks.h"
#include "storage/log_reader.h"

struct pipeworks {
    struct runner_context *context;
    struct event_ids *ids;
    GHashTable *current; /* By pipe number: its consumer, if it is running. */
    GHashTable *counts;  /* By pipe number: a counted box, which its consumers share. */
    GQueue consumers;    /* With the retired ones that have yet to end. */
    bool is_draining;
};

/* On its way to the pipe's StateReason. */
struct trouble {
    char *cause; /* These three are NULL if it has none. */
    char *reason;
    char *detail;
    bool is_obstacle; /* To receiving at all. */
    bool is_untold;
    bool is_telling;
    int64_t noted_ms;
    int64_t failed_ms; /* Last. */
    int64_t next_telling_ms;
    struct proposal proposal;
};

/* What LogConfiguration asks for. */
struct diary {
    struct buffer lines;
    bool is_writing;
    bool has_overflowed;
};

struct consumer {
    struct pipeworks *works;
    struct pipeline pipeline;
    uint64_t term;
    GList link;
    uv_timer_t timer;
    atomic_bool is_retired; /* It receives no more, and ends with its last run. */

    struct resource *source; /* As last seen, or NULL. */
    struct log_reader reader;
    GQueue runs;
    size_t held_bytes; /* By those, as the budget counts them. */
    size_t gathering_count;
    size_t gathering_max;  /* It grows while there is a backlog. */
    int64_t not_before_ms; /* For the next receive that waits. */
    int64_t resume_ms;     /* No run starts before this. */
    int64_t backoff_ms;

    struct delivery_counts *counts;
    struct trouble trouble;
    struct diary diary;
};

struct run_call {
    struct run *run;
    enum pipe_stage stage;
    GPtrArray *letters; /* One for each of the packing's items, and then of the shipment's. */
    struct packing_input *inputs;
    struct packing packing;
    struct shipment shipment;
    struct event_view view;
    bool is_sent;
};

struct run {
    struct consumer *consumer;
    GList link;
    struct task task;
    struct proposal proposal;
    struct queue_outcome outcome;
    struct arena arena;
    size_t bytes;
    bool is_cancelled;

    uint64_t queue;
    bool is_fifo;
    struct poll poll;
    struct taken taken[2 * QUEUE_BATCH_MAX];
    size_t carried;
    bool waits;      /* For its first message. */
    bool is_cut_off; /* It must gather no more. */
    int64_t window_end_ms;
    int64_t expiry_ms; /* Of its first messages' visibility timeout. */

    GArray *letters; /* The messages, in the order received. */
    GArray *items;   /* Of the enrichment's reply, while any is owed. */
    size_t next_item;
    struct arena item_arena;
    struct run_call *call;
    size_t count_max; /* In the next call, while it looks for a letter that cannot go. */
    bool has_called;
};

static inline struct letter *letter_at(GArray *letters, size_t i) {
    return &g_array_index(letters, struct letter, i);
}

/* consumer.c */

struct consumer *consumer_new(struct pipeworks *w, struct resource *pipe,
                              struct delivery_counts *counts);
void consumer_retire(struct consumer *c);

/* Has it look for what is due, soon. */
void consumer_wake(struct consumer *c);

/* Sets `source` anew. False, and the trouble noted, if it may not receive from that. */
bool consumer_check_source(struct consumer *c);

/* Starts no run for a while, which is longer each time until something is delivered. */
void consumer_back_off(struct consumer *c, int64_t at_least_ms);

/* trouble.c */

void trouble_init(struct consumer *c);
void trouble_free(struct trouble *t);

/* `where` is a stage's name, or another part's. `letter` may be NULL. */
void trouble_note(struct consumer *c, const char *where, const struct call_result *result,
                  const struct letter *letter);
void trouble_note_obstacle(struct consumer *c, const char *obstacle); /* NULL once it is gone. */
void trouble_note_success(struct consumer *c);

/* Returns when to call it again. */
int64_t trouble_tell(struct consumer *c, int64_t now_ms);

/* diary.c */

/* What has become of a message, by its fate. The last two are NULL unless it has failed. */
void diary_add(struct consumer *c, const struct letter *letter, const char *where,
               const struct call_result *result);
void diary_flush(struct consumer *c);

/* run.c */

/* It frees itself when it is done, and wakes its consumer. */
void run_start(struct consumer *c, bool waits);

/* Gives up on its call, and makes no more. */
void run_cancel(struct run *r);

/* Has it take its next step, on a later turn of the loop. */
void run_go_on(struct run *r);

void run_propose(struct run *r, void (*on_done)(struct proposal *proposal));
void run_count_bytes(struct run *r, size_t bytes);

/* Gives every message with one fate another. */
void run_change_fates(struct run *r, enum letter_fate from, enum letter_fate to);

void run_fail_letter(struct run *r, struct letter *letter, const char *where,
                     const struct call_result *result);
void run_deliver_letter(struct run *r, struct letter *letter);

/* To follow failures: nothing of a group is delivered or deleted past one that is not. */
void run_hold_followers(struct run *r);

extern const struct call_result lease_ran_out;

/* run_receive.c */

void run_receive(struct run *r);

/* run_calls.c */

/* False if nothing is owed. */
bool run_start_call(struct run *r);
void run_cancel_call(struct run *r);
