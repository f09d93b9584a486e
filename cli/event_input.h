/* The events that `publish` and `import` are given: arguments, or JSON Lines from a file or pipe.
 * Memory is bounded by the size of one event, whatever the input holds.
 *
 * Blank lines, byte order marks and CRs are passed over. A pretty-printed value counts as one
 * event, and loses its white space; any other event keeps its bytes. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

/* Set the first group of members and leave the rest zero. */
struct event_input {
    char **arguments; /* Ended by NULL. If this is NULL, `fd` is read. */
    int fd;
    bool allow_arrays;  /* Else a file that starts with an array is refused as ambiguous. */
    bool is_export;     /* Each value wraps an event, so it can be longer and deeper than one. */
    bool is_known_good; /* Set by the first event. Until then a bad line ends the input. */

    size_t number; /* Of the line or argument, from 1, where the last result starts. */

    size_t consumed; /* Lines or arguments. */
    uint64_t read_bytes;
    bool at_end;
    bool overlong; /* The start of the present line has been thrown away. */
    struct buffer unread;
    size_t unread_start;
    struct buffer spanning; /* The lines so far of a value that has several. */
    ptrdiff_t open_brackets;
    struct buffer scratch;
};

void event_input_free(struct event_input *in);

enum input_result {
    INPUT_EVENT,    /* Valid JSON, which lives until the next call. */
    INPUT_BAD,      /* Not an event, but reading can go on. */
    INPUT_UNUSABLE, /* What follows cannot be told apart into events, or cannot be read. */
    INPUT_IDLE,     /* No event is ready. Wait until `fd` can be read, and call again. */
    INPUT_END,
};

/* Never blocks on a pipe or terminal. The error's text does not say which line it is about. */
enum input_result event_input_next(struct event_input *in, struct slice *ret, struct error *error);

/* The first line or argument that no result has covered. */
static inline size_t event_input_next_number(const struct event_input *in) {
    return in->open_brackets > 0 ? in->number : in->consumed + 1;
}
