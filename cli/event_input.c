#include "cli/event_input.h"

#include <unistd.h>

#include "base/encoding.h"
#include "base/limits.h"
#include "base/text.h"
#include "cli/interrupt.h"
#include "cli/json_line.h"
#include "protocol/json.h"

#define READ_BYTES (64 * KiB)

/* White space can make an event's text longer than the event, and an export's escapes more so. */
static size_t text_bytes_max(const struct event_input *in) {
    return (in->is_export ? 8 : 4) * PUBLISH_BYTES_MAX;
}

void event_input_free(struct event_input *in) {
    buffer_free(&in->unread);
    buffer_free(&in->spanning);
    buffer_free(&in->scratch);
}

PRINTF(3)
static enum input_result fail(enum input_result result, struct error *error, const char *format,
                              ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    error_format(error, EBADMSG, "%s", text);
    return result;
}

static struct slice unread_text(const struct event_input *in) {
    struct slice text = buffer_slice(&in->unread);
    slice_take(&text, in->unread_start);
    return text;
}

static int read_more(struct event_input *in, struct error *error) {
    if (!interrupt_wait(in->fd, 0))
        return -EAGAIN;
    struct slice kept = unread_text(in);
    if (kept.size > text_bytes_max(in)) {
        in->overlong = true;
        kept.size = 0;
    }
    if (in->unread_start > 0)
        memmove(in->unread.data, kept.data, kept.size);
    in->unread.size = kept.size;
    in->unread_start = 0;

    ssize_t size = read(in->fd, buffer_reserve(&in->unread, READ_BYTES), READ_BYTES);
    if (size < 0)
        return error_set_errno(error, "cannot read");
    in->unread.size += size;
    in->read_bytes += size;
    in->at_end = size == 0;
    return 0;
}

/* -EAGAIN: no whole line is ready. -ENODATA: the end. -EMSGSIZE: a line was skipped. */
static int next_line(struct event_input *in, struct slice *ret, struct error *error) {
    for (;;) {
        struct slice rest = unread_text(in);
        struct slice line = slice_split(&rest, '\n');
        if (rest.data || (in->at_end && (line.size > 0 || in->overlong))) {
            in->unread_start = in->unread.size - rest.size;
            in->consumed++;
            *ret = slice_trim(without_byte_order_mark(line));
            bool skipped = in->overlong || line.size > text_bytes_max(in);
            in->overlong = false;
            return skipped ? error_set(error, EMSGSIZE, "longer than the 1 MiB an event may have")
                           : 0;
        }
        int r = in->at_end ? -ENODATA : read_more(in, error);
        if (r < 0)
            return r;
    }
}

/* How many more brackets the line opens than it closes. A JSON string cannot span lines. */
static ptrdiff_t bracket_balance(struct slice line) {
    ptrdiff_t balance = 0;
    bool in_string = false;
    for (size_t i = 0; i < line.size; i++) {
        char c = line.data[i];
        if (in_string && c == '\\')
            i++;
        else if (c == '"')
            in_string = !in_string;
        else if (!in_string)
            balance += (c == '{' || c == '[') - (c == '}' || c == ']');
    }
    return in_string ? 0 : balance;
}

/* A line that was cut short or lacks a bracket seldom ends as a pretty-printer's first one does. */
static bool starts_spanning_value(struct slice line) {
    char last = line.data[line.size - 1];
    return (line.data[0] == '{' || line.data[0] == '[') &&
           (last == '{' || last == '[' || last == ',') && bracket_balance(line) > 0;
}

/* Returns INPUT_IDLE while the value is still open. */
static enum input_result add_spanning_line(struct event_input *in, struct slice line,
                                           struct slice *ret, struct error *error) {
    buffer_add(&in->spanning, line);
    buffer_add_byte(&in->spanning, '\n');
    in->open_brackets += bracket_balance(line);
    if (in->spanning.size > text_bytes_max(in))
        return fail(INPUT_UNUSABLE, error,
                    "the JSON value that starts here is not closed in 1 MiB");

    /* A line that was cut after a comma shows at once, so a slow pipe does not stall on it. */
    size_t lines = in->consumed - in->number + 1;
    if (in->open_brackets > 0 && (lines == 1 || lines > 3))
        return INPUT_IDLE;
    yyjson_read_err cause;
    g_autoptr(yyjson_doc) doc = yyjson_read_opts(in->spanning.data, in->spanning.size,
                                                 YYJSON_READ_NUMBER_AS_RAW, NULL, &cause);
    if (!doc && in->open_brackets > 0 && cause.code == YYJSON_READ_ERROR_UNEXPECTED_END)
        return INPUT_IDLE;
    if (!doc) {
        size_t at = in->number;
        for (size_t i = 0; i < cause.pos && i + 1 < in->spanning.size; i++)
            at += in->spanning.data[i] == '\n';
        return fail(INPUT_UNUSABLE, error, "the JSON value that starts here is bad: %s on line %zu",
                    cause.msg, at);
    }
    in->open_brackets = 0;
    json_line_write(yyjson_doc_get_root(doc), &in->spanning);
    *ret = buffer_slice(&in->spanning);
    return INPUT_EVENT;
}

static enum input_result check(struct event_input *in, struct slice text, struct error *error) {
    struct error cause;
    int r = json_check(text, &in->scratch, &cause);
    if (r == 0 || (r == -E2BIG && in->is_export))
        return INPUT_EVENT;
    if (slice_starts_with(text, SLICE("\x1f\x8b")) || slice_starts_with(text, SLICE("(\xb5/\xfd")))
        return fail(INPUT_BAD, error, "the input is compressed; pipe it through zcat or zstdcat");
    if (looks_like_utf16(text))
        return fail(INPUT_BAD, error, "the input " UTF16_COMPLAINT);
    if (!text_is_utf8(text))
        return fail(INPUT_BAD, error, "not UTF-8; save the input as UTF-8");
    if (!in->arguments && memchr(text.data, '\r', text.size))
        return fail(INPUT_BAD, error, LONE_CR_COMPLAINT);
    return fail(INPUT_BAD, error, "not JSON: %s", cause.text);
}

/* Returns INPUT_IDLE if the line is blank or only part of a value. */
static enum input_result take_line(struct event_input *in, struct slice line, struct slice *ret,
                                   struct error *error) {
    if (in->open_brackets > 0)
        return add_spanning_line(in, line, ret, error);
    if (line.size == 0)
        return INPUT_IDLE;
    if (!in->is_known_good && !in->allow_arrays && line.data[0] == '[')
        return fail(INPUT_UNUSABLE, error,
                    "the input starts with a JSON array. To publish its items, pipe it through "
                    "jq -c '.[]'%s",
                    in->is_export ? "" : "; to publish an array as one event, add --allow-arrays");
    if (in->is_export ? slice_is(line, "{") : starts_spanning_value(line)) {
        in->spanning.size = 0;
        return add_spanning_line(in, line, ret, error);
    }
    *ret = line;
    return check(in, line, error);
}

static enum input_result next_from_file(struct event_input *in, struct slice *ret,
                                        struct error *error) {
    enum input_result result = INPUT_IDLE;
    while (result == INPUT_IDLE) {
        in->number = event_input_next_number(in);
        bool spanning = in->open_brackets > 0;
        struct slice line = {0};
        int r = next_line(in, &line, error);
        if (r == -EAGAIN)
            return INPUT_IDLE;
        if (r == -ENODATA && spanning)
            return fail(INPUT_UNUSABLE, error, "the JSON value that starts here is never closed");
        if (r == -ENODATA)
            return INPUT_END;
        if (r < 0)
            return r == -EMSGSIZE && !spanning && in->is_known_good ? INPUT_BAD : INPUT_UNUSABLE;
        result = take_line(in, line, ret, error);
    }
    /* A file of another kind can have lines that pass for JSON, such as a lone number. */
    if (result == INPUT_BAD && !in->is_known_good)
        return INPUT_UNUSABLE;
    in->is_known_good = true;
    return result;
}

enum input_result event_input_next(struct event_input *in, struct slice *ret, struct error *error) {
    if (!in->arguments)
        return next_from_file(in, ret, error);
    if (!in->arguments[in->consumed])
        return INPUT_END;
    *ret = slice_from_string(in->arguments[in->consumed]);
    in->number = ++in->consumed;
    return check(in, *ret, error);
}
