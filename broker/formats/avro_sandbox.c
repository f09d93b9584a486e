#include "broker/formats/avro_sandbox.h"

#include <avro.h>

static _Thread_local const struct avro_sandbox *current;

static void *reallocate(void *unused, void *old, size_t old_size, size_t size) {
    if ((old && size == 0) || size > current->block_bytes_max)
        return NULL;
    /* For a string of length -1, it asks for no bytes and writes to the one before them. */
    if (size == 0)
        return (char *)arena_alloc(current->arena, 1) + 1;
    void *block = arena_alloc(current->arena, size);
    return old ? memcpy(block, old, MIN(old_size, size)) : block;
}

__attribute__((constructor)) static void set_allocator(void) {
    avro_set_allocator(reallocate, NULL);
}

void avro_sandbox_enter(const struct avro_sandbox *sandbox) {
    current = sandbox;
}

void avro_sandbox_leave(void) {
    current = NULL;
}

/* The dynamic linker gives the library these two in place of its own, which Debian builds without
 * THREADSAFE. */
PRINTF(1) void avro_set_error(const char *fmt, ...) {
    if (!current->error)
        return;
    va_list arguments;
    va_start(arguments, fmt);
    g_autofree char *text = g_strdup_vprintf(fmt, arguments);
    va_end(arguments);
    error_format(current->error, EINVAL, "%s", text);
}

void avro_prefix_error(const char *fmt, ...) {}
