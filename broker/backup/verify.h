/* Reading everything that is stored, to find damage before it matters. Nothing is changed. */
#pragma once

#include "broker/backup/shelf.h"

struct finding {
    bool set;
    struct slice path;
    struct slice text; /* It names the file too. */
};

/* All zeros is an empty one. */
struct verdict {
    struct arena arena;
    struct buffer findings; /* struct finding */
    uint64_t file_count;
    uint64_t bytes;
    struct buffer whole_backups; /* struct number */
};

static inline void verdict_free(struct verdict *v) {
    arena_free(&v->arena);
    buffer_free(&v->findings);
    buffer_free(&v->whole_backups);
}
#define AUTO_VERDICT __attribute__((cleanup(verdict_free))) struct verdict

static inline void verdict_add(struct verdict *v, const char *path, const char *text) {
    g_autofree char *shown = g_utf8_make_valid(path, -1);
    struct finding finding = {true, arena_copy(&v->arena, slice_from_string(shown)),
                              arena_copy(&v->arena, slice_from_string(text))};
    buffer_add(&v->findings, slice_make(&finding, sizeof finding));
}

/* Damage goes into the verdict. These fail only if they could not look. */

MUST_USE int verify_backups(struct shelf *shelf, const struct onlooker *onlooker, struct verdict *v,
                            struct error *error);

/* `keyring_path` may be NULL. It forks, so the process must have one thread. */
MUST_USE int verify_data(const char *data_path, const char *keyring_path,
                         const struct onlooker *onlooker, struct verdict *v, struct error *error);

/* Whether the folder has any of a data folder's files. */
bool verify_finds_data_at(const char *path);
