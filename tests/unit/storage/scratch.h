/* A real data folder with a store, in a temporary place. */
#pragma once

#include "storage/folder.h"
#include "storage/store_overlay.h"

struct scratch {
    struct folder *folder;
    struct store *store;
    struct overlay *overlay;
};

struct scratch scratch_new(void);
void scratch_free(struct scratch *s);
#define AUTO_SCRATCH __attribute__((cleanup(scratch_free))) struct scratch

/* For a test that ends its process. The store stays usable. */
void scratch_remove_files(struct scratch *s);

/* Moves the overlay's changes to the store. */
void scratch_checkpoint(struct scratch *s);

/* Loses the overlay's changes, as a crash would. */
void scratch_forget(struct scratch *s);

size_t scratch_count_rows(struct scratch *s, enum store_table table);

/* Inverts one byte. Doing it again repairs the file. */
void flip_byte(const char *path, uint64_t position);
