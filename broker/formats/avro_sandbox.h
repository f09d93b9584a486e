/* Where libavro keeps its memory and its errors, for one thread.
 *
 * Left alone, it leaks on a schema that it refuses, allocates whatever length the data states, and
 * has one buffer for the errors of all threads. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

struct avro_sandbox {
    struct arena *arena;    /* Has all that the library allocates. Nothing else is to be freed. */
    size_t block_bytes_max; /* The library gets no larger one. */
    struct error *error;    /* Gets its last complaint, as EINVAL, unless this is NULL. */
};

/* Every call to libavro that can allocate or fail must come between these. */
void avro_sandbox_enter(const struct avro_sandbox *sandbox);
void avro_sandbox_leave(void);
