/* A folder of backups of one cluster, under one passphrase.
 *
 *   <number>.manifest   One for each backup. It appears last, whole or not at all.
 *   packs/<id>.pack     The bulk, which backups share.
 *   unfinished          The number of a backup that is being made, or was interrupted.
 *   lock */
#pragma once

#include "broker/backup/pack.h"

/* Whoever started some long work. */
struct onlooker {
    /* `total_bytes` is 0 if it is unknown. False calls the work off, with -ECANCELED. */
    bool (*on_progress)(void *context, uint64_t done_bytes, uint64_t total_bytes);
    void (*on_warning)(void *context, const char *text);
    void *context;
};

static inline int onlooker_tell(const struct onlooker *o, uint64_t done_bytes, uint64_t total_bytes,
                                struct error *error) {
    return o->on_progress(o->context, done_bytes, total_bytes)
               ? 0
               : error_set(error, ECANCELED, "interrupted");
}

enum shelf_use {
    SHELF_READ,
    SHELF_PRUNE,
    SHELF_ADD, /* It may be empty, and is made if need be. */
};

/* All zeros is a closed one. */
struct shelf {
    char *path;
    char *packs_path;
    char *unfinished_path;
    int lock_fd;
    GArray *numbers;         /* uint64_t: of its manifests, oldest first. */
    struct slice passphrase; /* Borrowed. It must be set before a manifest is read or written. */
    bool has_key;
    struct key_recipe recipe; /* That was last followed. */
    struct seal_key key;
    bool has_added; /* Its newest backup has just been made. */
};

/* Whether the folder has any of a shelf's files. */
bool shelf_is_at(const char *path);

/* Locks it against writers, and for writing against everyone. */
MUST_USE int shelf_open(struct shelf *s, const char *path, enum shelf_use use, struct error *error);
void shelf_close(struct shelf *s);
#define AUTO_SHELF __attribute__((cleanup(shelf_close))) struct shelf

static inline uint64_t shelf_number_at(const struct shelf *s, size_t index) {
    return g_array_index(s->numbers, uint64_t, index);
}

/* 0 if it has none. */
uint64_t shelf_newest(const struct shelf *s);

/* The highest number that a manifest has had, going by the packs too. If that is not the newest,
 * its manifest has gone missing. */
uint64_t shelf_last_made(const struct shelf *s);

/* The caller frees it. */
char *shelf_manifest_path(const struct shelf *s, uint64_t number);

/* It borrows from `arena`. Fails as manifest_open() does, or with -ENOENT. */
MUST_USE int shelf_read(struct shelf *s, uint64_t number, struct arena *arena, struct manifest *ret,
                        struct error *error);

/* Reads all of a pack, and adds what it read to `*done_bytes`. */
MUST_USE int shelf_check_pack(const struct shelf *s, const struct pack_entry *entry,
                              const struct onlooker *onlooker, uint64_t *done_bytes,
                              struct error *error);

/* Under sudo, gives a new file to the folder's owner, whose own backups must go on reading it. */
void shelf_adopt(const struct shelf *s, const char *path);

/* Clears away what an interrupted backup has left, and gives the number for a new one. */
MUST_USE int shelf_begin(struct shelf *s, uint64_t *ret_number, struct error *error);

/* Makes the backup exist, durably. Its packs must have been finished. */
MUST_USE int shelf_commit(struct shelf *s, const struct manifest *m, struct error *error);

/* Removes the packs of a backup that was begun and is not to be. */
void shelf_abandon(struct shelf *s, uint64_t number);

struct pruning {
    uint64_t backup_count;
    uint64_t bytes;
};

/* Removes all but the newest `keep` backups, and the packs that those do not need. It removes
 * nothing if one of those cannot be read or lacks a pack, if the newest is damaged, or if that has
 * locked buses and the last copy of a master key would go. */
MUST_USE int shelf_prune(struct shelf *s, size_t keep, const struct onlooker *onlooker,
                         struct pruning *ret, struct error *error);
