/* Assertions beyond GLib's, and random input. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

#define assert_slice(actual, expected) check_slices(G_STRLOC, actual, slice_from_string(expected))
#define assert_slices_equal(actual, expected) check_slices(G_STRLOC, actual, expected)
#define assert_contains(text, part) check_contains(G_STRLOC, text, part)

/* `result` is what a function that was given `error` returned. */
#define assert_ok(result, error) check_result(G_STRLOC, result, error, 0, NULL)
#define assert_fails(result, error, code, part) check_result(G_STRLOC, result, error, code, part)

/* An absent slice differs from an empty one. */
void check_slices(const char *where, struct slice actual, struct slice expected);
void check_contains(const char *where, const char *text, const char *part);
void check_result(const char *where, int result, const struct error *error, int code,
                  const char *part);

/* `count` copies of `text`. */
struct slice repeat(struct arena *arena, const char *text, size_t count);

/* For JSON that is written with single quotes. */
struct slice double_quoted(struct arena *arena, const char *text);

/* Bytes from hex digits and spaces, in which 'quoted text' stands for a whole CBOR text item. */
struct slice unhex(struct arena *arena, const char *notation);

/* These follow the test's --seed. */
size_t random_below(size_t bound);
struct slice random_bytes(struct arena *arena, size_t size);

/* A copy with a few bytes changed, added or dropped, and no slack for an overrun to hide in. */
GBytes *mutate(struct slice original);
