/* An event's id is its bus and offset, encrypted under the cluster's key and shaped as a UUID.
 * Ids therefore take no storage, and are the same on every replica and after every restart. */
#pragma once

#include <openssl/evp.h>

#include "base/text.h"
#include "broker/model/common.h"

#define EVENT_ID_KEY_BYTES 16

/* The API also shows a made-up UUID in place of each id that the publisher left out. */
enum id_purpose {
    ID_EVENT = 0,
    ID_GROUP = 1,
    ID_DEDUPLICATION = 2,
};

/* Where a restore took up the history of a cluster that may have gone on for a while. Offsets past
 * that point are given out a second time, so they are masked, and make other ids. */
struct id_fork {
    bool set;
    uint64_t last_number; /* Of the resources that had been created. */
    struct slice ends;    /* struct fork_end, in order of bus. A deleted bus has none. */
    uint64_t mask;
};

struct fork_end {
    uint64_t bus;
    uint64_t end_offset;
};

/* For one thread at a time. */
struct event_ids {
    EVP_CIPHER_CTX *cipher;
    EVP_CIPHER_CTX *decipher;
    struct list forks; /* struct id_fork, oldest first. Borrowed, and set after event_ids_init(). */
};

void event_ids_init(struct event_ids *ids, struct slice key);
void event_ids_free(struct event_ids *ids);

/* Writes one id for each of up to PUBLISH_ENTRIES_MAX offsets, without terminators. */
void event_ids_write(struct event_ids *ids, enum id_purpose purpose, uint64_t bus,
                     const uint64_t *offsets, size_t count, char (*ret)[UUID_CHARS]);

/* What tells the record at that offset from one that a restore lost. 0 without a restore. */
uint64_t event_ids_mask(const struct event_ids *ids, uint64_t bus, uint64_t offset);

/* The bus or queue, and the offset, that an id stands for. A made-up id can give any. */
bool event_ids_locate(struct event_ids *ids, struct slice id, uint64_t *ret_bus,
                      uint64_t *ret_offset);

/* The offset, below `end_offset`, of the bus's event with that id. False if it has none. */
bool event_ids_find(struct event_ids *ids, uint64_t bus, uint64_t end_offset, struct slice id,
                    uint64_t *ret_offset);

struct slice event_id_text(struct event_ids *ids, uint64_t bus, uint64_t offset,
                           struct arena *arena);
struct slice sequence_number_text(uint64_t offset, struct arena *arena);

static inline void sequence_number_write(char ret[SEQUENCE_NUMBER_CHARS], uint64_t offset) {
    ret[0] = '1';
    text_write_digits(ret + 1, SEQUENCE_NUMBER_CHARS - 1, offset);
}
