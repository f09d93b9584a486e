/* Sealing at rest: the one way in which anything secret reaches the disk.
 *
 *   | key id:4 | random nonce:24 | XChaCha20-Poly1305 ciphertext | tag:16 |
 *
 * The tag also covers the key id and a `place`, so sealed bytes cannot be moved elsewhere. */
#pragma once

#include "base/buffer.h"

#define SEAL_KEY_BYTES 32
#define SEAL_HEAD_BYTES 28
#define SEAL_OVERHEAD_BYTES 44

/* The vault key seals what belongs to no bus's data key. Those count from 1. */
#define VAULT_KEY_ID 0

struct seal_key {
    uint32_t id;
    uint8_t bytes[SEAL_KEY_BYTES];
};

enum seal_use {
    SEALED_BODIES = 1, /* Of one command, by bus. The numbers are stored. */
    SEALED_BLOCK = 2,  /* By bus and first offset. */
    SEALED_COMMAND = 3,
    SEALED_RESOURCE = 4, /* By number. */
    SEALED_IDENTITY = 5,
    SEALED_DATA_KEYS = 6,
    SEALED_REPLY = 7,     /* A target's, on a failure list, by subscriber. */
    SEALED_LOG_LINE = 8,  /* By subscriber. */
    SEALED_CENSUS = 9,    /* By bus. */
    SEALED_MANIFEST = 20, /* A backup's, by number and version. */
    SEALED_FRAME = 21,    /* Of a backup, by pack and position. */
};

struct seal_place {
    enum seal_use use;
    uint64_t owner;
    uint64_t item;
};

struct seal_key seal_key_generate(uint32_t id);

/* Appends the sealed form of `plain`, which must not lie in `out`. */
void seal_add(struct buffer *out, const struct seal_key *key, struct seal_place place,
              struct slice plain);

/* The id of the key that sealed it; 0 if it is too short to be sealed. */
uint32_t sealed_key_id(struct slice sealed);

/* Appends what was sealed. False, with nothing added, for another key or place, or changed bytes.
 */
MUST_USE bool seal_open(struct buffer *out, const struct seal_key *key, struct seal_place place,
                        struct slice sealed);
