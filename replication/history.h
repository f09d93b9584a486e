/* The Raft log as this node holds it. libraft keeps only each entry's term; the bytes are here.
 *
 *   base | overflow file | memory ... applied | ... stored | ... last
 *
 * Everything after the applied entry is in memory, and in the journal once it is stored. Applied
 * entries stay only while a member may still need them. The journal is read only at a start. */
#pragma once

#include "replication/overflow.h"
#include "replication/roster.h"

/* The numbers are stored, and are libraft's. */
enum entry_type {
    ENTRY_COMMAND = 1,
    ENTRY_BARRIER = 2, /* A leader's first. It is empty. */
    ENTRY_ROSTER = 3,
};

/* What a checkpoint records of the log. */
struct history_point {
    uint64_t index; /* The last applied. 0 on a node that has joined and has no state yet. */
    uint64_t term;
    struct journal_mark mark; /* From which the journal has the later entries. */
    uint64_t roster_index;
    struct slice roster;
};

struct history {
    struct journal *journal;
    struct ballot ballot; /* history_store() makes it durable. */
    uint64_t base_index;  /* The last that is gone. */
    uint64_t applied_index;
    uint64_t stored_index;
    uint64_t last_index;
    size_t unstored_bytes;  /* As the body of a journal write. */
    struct roster *applied; /* As of the applied entry. */
    struct roster *latest;  /* As of the last. */

    GArray *terms; /* Where each term from the base on begins. */
    struct held_entry *ring;
    size_t ring_size;
    size_t applied_bytes; /* In memory. */
    struct overflow overflow;
};

struct history *history_new(struct journal *journal, const struct history_point *point,
                            struct journal_recovery *recovery, const char *overflow_path,
                            uint64_t overflow_bytes_max);
void history_free(struct history *h);

/* 0 for an index before the base or after the last. */
uint64_t history_term_of(const struct history *h, uint64_t index);

/* An entry after the base. It borrows from the history or from `arena`. False if it is lost to
 * damage, which only an applied entry can be; the base then moves past it. */
MUST_USE bool history_read(struct history *h, uint64_t index, struct arena *arena,
                           struct journal_entry *ret);

/* An entry after the applied one. */
struct journal_entry history_peek(const struct history *h, uint64_t index);

/* Puts an entry at `index`, in place of any from there on. It takes over `bytes`. */
void history_put(struct history *h, uint64_t index, uint64_t term, enum entry_type type,
                 GBytes *bytes);

/* Whether that many more bytes of entries can be stored, with `spare_bytes` of the journal left. */
bool history_has_room(const struct history *h, size_t entry_bytes, size_t spare_bytes);

bool history_is_stored(const struct history *h);

/* Journals the ballot and the new entries. */
void history_store(struct history *h);

/* Adds an empty write if the last one has entries and there is room. Damage to those entries can
 * then no longer pass for a torn tail. */
void history_vouch(struct history *h);

/* Counts the next stored entry as applied. */
void history_advance(struct history *h);

/* Lets go of the applied entries up to `unneeded_index`. Of the others, those that do not fit in
 * `memory_bytes` move to the overflow file, or go too if they cannot or may not. */
void history_release(struct history *h, uint64_t unneeded_index, size_t memory_bytes,
                     bool may_overflow);

/* Everything applied so far. It borrows from `h->applied`. */
struct history_point history_point(const struct history *h);
