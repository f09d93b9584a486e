/* Small conveniences that every layer uses. */
#pragma once

#include <assert.h>
#include <glib.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define KiB ((size_t)1024)
#define MiB (1024 * KiB)

#define MUST_USE __attribute__((warn_unused_result))
#define PRINTF(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

/* For our own bugs, never for input. It stays on in production: stopping beats storing damage. */
#define ASSERT(condition) g_assert(condition)

#define CONTAINER_OF(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

/* -1, 0 or 1, as sorting functions want it. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static inline int compare_uint64s(const void *a, const void *b) {
    return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

#define ROUND_UP(value, step) (((value) + (step)-1) / (step) * (step))

/* Stored formats are little-endian structs, copied as they are. */
static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "a little-endian machine is required");
static_assert(sizeof(size_t) == 8, "a 64-bit machine is required");
