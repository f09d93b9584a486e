/* What the fuzz targets share. A target takes one input, and ends the process if it finds a fault.
 */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "base/error.h"

struct input {
    struct slice rest;
    struct arena arena; /* For the target to use. */
    GPtrArray *copies;
};

struct fuzz_target {
    void (*run)(struct input *in);
    /* Optional: appends a random input that is well formed, where mutation would seldom get one. */
    void (*invent)(struct buffer *out);
};

void fuzz_run(const struct fuzz_target *target, struct slice bytes);

/* A copy that lasts for the run, with no slack for an overrun to hide in. */
struct slice input_copy(struct input *in, struct slice bytes);

/* These give such copies, which are short or empty once the input is used up. */
struct slice input_take(struct input *in, size_t size);
struct slice input_take_line(struct input *in);
struct slice input_take_rest(struct input *in);

/* Zeros once the input is used up. */
uint8_t input_take_byte(struct input *in);
void input_take_into(struct input *in, void *ret, size_t size);

/* Whether `result` is a failure. If so, `error` must have that code, and words to show. */
bool is_refusal(int result, const struct error *error);
