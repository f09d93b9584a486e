/* What one backup consists of. docs/backup.md describes the format. No I/O.
 *
 *   | struct manifest_header | struct manifest, as sealed msgpack | XXH3 of all before:8 |
 *
 * The checksum only tells damage from a wrong passphrase. The seal vouches for the header too: its
 * key comes from the recipe, and its place is the number and the version. */
#pragma once

#include "broker/commit/backup_summary.h"

#define BACKUP_VERSION 1
#define MANIFEST_MAGIC "TRSM"
#define MANIFEST_BYTES_MAX (1024 * MiB)
#define RECIPE_SALT_BYTES 16
/* A pack's id is its backup's number times this, and then counts up. */
#define PACKS_PER_BACKUP_MAX 1000000

/* How Argon2id makes the key of a passphrase. */
struct key_recipe {
    uint32_t passes;
    uint32_t memory_kib;
    uint8_t salt[RECIPE_SALT_BYTES];
};

struct manifest_header {
    char magic[4];
    uint32_t version;
    uint64_t number;
    struct key_recipe recipe;
};

struct pack_entry {
    bool set;
    uint64_t id;
    uint64_t size;
    struct slice key;  /* Its own, so that no other file can pass for it. */
    uint64_t has_rows; /* And nothing else. */
};

/* Neighbouring frames of a pack, with one log's records from `first_offset` up to `end_offset`. */
struct run {
    bool set;
    uint64_t bus;
    uint64_t first_offset;
    uint64_t end_offset;
    int64_t last_ms; /* No record is newer. */
    uint64_t pack_id;
    uint64_t position;
    uint64_t end_position;
};

struct manifest {
    bool set;
    struct slice packed_summary; /* As the broker sent it. */
    struct list packs;           /* struct pack_entry, by id */
    struct list runs; /* struct run, by bus and offset. They cover every span of the summary. */

    struct backup_summary summary; /* These two are not stored. */
    uint64_t number;
};

struct key_recipe key_recipe_generate(void);

/* It takes about a tenth of a second. */
MUST_USE int key_recipe_follow(const struct key_recipe *recipe, struct slice passphrase,
                               struct seal_key *ret, struct error *error);

/* In all that follow, `path` is for messages, and results borrow from the input and from `arena`.
 * -EBADMSG: damage. -ENOTSUP: a format that this build does not read. */

MUST_USE int manifest_read_header(struct slice file, const char *path, struct manifest_header *ret,
                                  struct error *error);

/* For a file whose header has been read. It borrows only from `arena`. -EKEYREJECTED: another key.
 */
MUST_USE int manifest_open(struct slice file, const struct seal_key *key, const char *path,
                           struct arena *arena, struct manifest *ret, struct error *error);

/* Of what was sealed. It checks all that a restore counts on. */
MUST_USE int manifest_parse(struct slice plain, const char *path, struct arena *arena,
                            struct manifest *ret, struct error *error);
MUST_USE int manifest_parse_summary(struct slice packed, const char *path, struct arena *arena,
                                    struct backup_summary *ret, struct error *error);

/* Appends the whole file. */
void manifest_seal(const struct manifest *m, const struct key_recipe *recipe,
                   const struct seal_key *key, struct buffer *out);

/* NULL if it has none. */
const struct pack_entry *manifest_find_pack(const struct manifest *m, uint64_t id);

/* Of all its packs, and of those that it was the first to need. */
uint64_t manifest_bytes(const struct manifest *m);
uint64_t manifest_own_bytes(const struct manifest *m);
