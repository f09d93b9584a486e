/* A file of a backup's bulk. It never changes, and later backups may go on needing it.
 *
 *   | struct pack_header | size:4 | a sealed frame | size:4 | a sealed frame | ...
 *
 * A frame holds stored blocks of one log, or a compressed page of rows. It is sealed for its pack
 * and position, with the key that manifests have for that pack. */
#pragma once

#include "broker/backup/manifest.h"

#define PACK_MAGIC "TRSP"
#define PACK_SUFFIX ".pack"

struct pack_header {
    char magic[4];
    uint32_t version;
    uint64_t id;
};

/* One that is being written or read. All zeros is a closed one. */
struct pack {
    char *path;
    int fd;
    uint64_t id;
    struct seal_key key;
    uint64_t position; /* Of the next frame. A reader may move it to another's. */
    uint64_t size;     /* A reader's. */
    bool has_rows;
    struct buffer sealed;
    struct buffer plain;
};

/* The caller frees it. */
char *pack_path(const char *folder, uint64_t id);

void pack_close(struct pack *p);
#define AUTO_PACK __attribute__((cleanup(pack_close))) struct pack

/* With a new key. */
MUST_USE int pack_create(struct pack *p, const char *folder, uint64_t id, bool has_rows,
                         struct error *error);
MUST_USE int pack_add(struct pack *p, struct slice frame, struct error *error);
/* Syncs and closes it. The entry borrows from `arena`. */
struct pack_entry pack_finish(struct pack *p, struct arena *arena);

/* Checks its length and header, and goes to its first frame. It closes what `p` had open. */
MUST_USE int pack_open(struct pack *p, const char *folder, const struct pack_entry *entry,
                       struct error *error);
/* The frame is valid until the next call. */
MUST_USE int pack_read(struct pack *p, struct slice *ret, struct error *error);

/* Takes the next stored block off a frame. False unless it is intact, of that log, and starts at
 * `bounds->end_offset`. It then replaces the bounds with the block's. */
MUST_USE bool frame_take_block(struct slice *frame, uint64_t bus, struct block_bounds *bounds,
                               struct slice *ret);

/* False unless it is a page of rows that a snapshot may carry, in order. */
MUST_USE bool frame_parse_rows(struct slice frame, struct arena *arena, struct list *ret);
