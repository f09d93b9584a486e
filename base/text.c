#include "base/text.h"

#include <time.h>

/* Room is made for the worst case of this much at a time. */
#define JSON_PIECE_BYTES ((size_t)512)

/* clang-format off */
#define HEX_PAIRS(h) h "0" h "1" h "2" h "3" h "4" h "5" h "6" h "7" \
                     h "8" h "9" h "a" h "b" h "c" h "d" h "e" h "f"
static const char hex_pairs[] =
    HEX_PAIRS("0") HEX_PAIRS("1") HEX_PAIRS("2") HEX_PAIRS("3")
    HEX_PAIRS("4") HEX_PAIRS("5") HEX_PAIRS("6") HEX_PAIRS("7")
    HEX_PAIRS("8") HEX_PAIRS("9") HEX_PAIRS("a") HEX_PAIRS("b")
    HEX_PAIRS("c") HEX_PAIRS("d") HEX_PAIRS("e") HEX_PAIRS("f");
/* clang-format on */

void text_write_hex(char *out, struct slice bytes) {
    for (size_t i = 0; i < bytes.size; i++)
        memcpy(out + 2 * i, hex_pairs + 2 * (size_t)(uint8_t)bytes.data[i], 2);
}

/* From a table, since a branch between digits and letters cannot be predicted. */
static unsigned hex_value(char c) {
    static const uint8_t successors[256] = {['0'] = 1, 2,  3,          4,  5,  6,  7,  8,
                                            9,         10, ['a'] = 11, 12, 13, 14, 15, 16};
    return successors[(uint8_t)c] - 1U;
}

bool text_parse_hex(struct slice text, uint8_t *ret) {
    unsigned all = 0;
    for (size_t i = 0; i + 1 < text.size; i += 2) {
        unsigned byte = hex_value(text.data[i]) << 4 | hex_value(text.data[i + 1]);
        *ret++ = byte;
        all |= byte;
    }
    return all <= UINT8_MAX;
}

void text_write_uuid(char out[UUID_CHARS], const uint8_t bytes[16]) {
    uint8_t marked[16];
    memcpy(marked, bytes, sizeof marked);
    marked[6] = (marked[6] & 0x0f) | 0x40;
    marked[8] = (marked[8] & 0x3f) | 0x80;
    text_write_hex(out, slice_make(marked, 4));
    text_write_hex(out + 9, slice_make(marked + 4, 2));
    text_write_hex(out + 14, slice_make(marked + 6, 2));
    text_write_hex(out + 19, slice_make(marked + 8, 2));
    text_write_hex(out + 24, slice_make(marked + 10, 6));
    out[8] = out[13] = out[18] = out[23] = '-';
}

void text_write_digits(char *out, size_t width, uint64_t value) {
    for (; width && value; value /= 10)
        out[--width] = (char)('0' + value % 10);
    memset(out, '0', width);
}

void text_add_decimal(struct buffer *out, uint64_t value) {
    size_t width = 1;
    for (uint64_t rest = value; rest >= 10; rest /= 10)
        width++;
    text_write_digits(buffer_extend(out, width), width, value);
}

bool text_parse_decimal(struct slice text, uint64_t *ret) {
    uint64_t value = 0;
    for (size_t i = 0; i < text.size; i++) {
        if (!g_ascii_isdigit(text.data[i]) || __builtin_mul_overflow(value, 10, &value) ||
            __builtin_add_overflow(value, text.data[i] - '0', &value))
            return false;
    }
    *ret = value;
    return text.size > 0;
}

void text_add_time(struct buffer *out, int64_t time_ms, enum time_precision precision) {
    /* Neighbouring events share their second, so the last one is remembered. */
    static _Thread_local struct {
        time_t second;
        char text[sizeof "2026-08-31T07:23:37"];
    } last = {0, "1970-01-01T00:00:00"};

    int64_t millisecond = (time_ms % 1000 + 1000) % 1000;
    time_t second = (time_ms - millisecond) / 1000;
    if (second != last.second) {
        struct tm parts;
        gmtime_r(&second, &parts);
        text_write_digits(last.text, 4, parts.tm_year + 1900);
        (void)strftime(last.text + 4, sizeof last.text - 4, "-%m-%dT%H:%M:%S", &parts);
        last.second = second;
    }
    buffer_add(out, slice_make(last.text, sizeof last.text - 1));
    if (precision == TIME_MILLISECONDS) {
        buffer_add_byte(out, '.');
        text_write_digits(buffer_extend(out, 3), 3, millisecond);
    }
    buffer_add_byte(out, 'Z');
}

void text_add_base64(struct buffer *out, struct slice bytes) {
    int state = 0;
    int saved = 0;
    char *start = buffer_reserve(out, (bytes.size / 3 + 2) * 4 + 1);
    size_t size = 0;
    if (bytes.size)
        size = g_base64_encode_step((const guchar *)bytes.data, bytes.size, false, start, &state,
                                    &saved);
    out->size += size + g_base64_encode_close(false, start + size, &state, &saved);
}

static bool is_unreserved(char c, const char *keep) {
    return g_ascii_isalnum(c) || (c && (strchr("-._~", c) || strchr(keep, c)));
}

void text_add_percent_encoded(struct buffer *out, struct slice text, const char *keep) {
    while (text.size) {
        size_t plain = 0;
        while (plain < text.size && is_unreserved(text.data[plain], keep))
            plain++;
        buffer_add(out, slice_take(&text, plain));
        if (text.size)
            buffer_printf(out, "%%%02X", (uint8_t)*slice_take(&text, 1).data);
    }
}

/* U+2028 to U+202E and U+2066 to U+2069, which break a line or turn the rest of it around. */
static bool is_layout_control(struct slice text) {
    if (text.size < 3 || (uint8_t)text.data[0] != 0xe2)
        return false;
    gunichar c = g_utf8_get_char_validated(text.data, 3);
    return (c >= 0x2028 && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);
}

void text_add_printable(struct buffer *out, struct slice text) {
    for (size_t i = 0; i < text.size; i++) {
        uint8_t c = text.data[i];
        bool c1_control = c == 0xc2 && i + 1 < text.size && (uint8_t)text.data[i + 1] < 0xa0;
        if (is_layout_control(slice_make(text.data + i, text.size - i))) {
            buffer_printf(out, "\\u%04x", g_utf8_get_char(text.data + i));
            i += 2;
            continue;
        }
        if (c1_control)
            c = text.data[++i];
        if (c1_control || g_ascii_iscntrl(c))
            buffer_printf(out, "\\x%02x", c);
        else
            buffer_add_byte(out, (char)c);
    }
}

/* Marks the first byte that a JSON string cannot hold as it is. An ASCII byte borrows if it is
 * below a space, or zero after the XOR. A borrow can spoil only later bytes, so the first mark is
 * true. */
static uint64_t json_marks(uint64_t word) {
    const uint64_t ones = 0x0101010101010101;
    uint64_t borrows =
        (word - ones * ' ') | ((word ^ ones * '"') - ones) | ((word ^ ones * '\\') - ones);
    return borrows & ~word & ones * 0x80;
}

static char *write_json_byte(char *out, char c) {
    if ((uint8_t)c < ' ') {
        out = mempcpy(out, "\\u00", 4);
        text_write_hex(out, slice_make(&c, 1));
        return out + 2;
    }
    if (c == '"' || c == '\\')
        *out++ = '\\';
    *out++ = c;
    return out;
}

static char *write_json_piece(char *out, struct slice text) {
    for (uint64_t word; text.size >= sizeof word;) {
        memcpy(&word, text.data, sizeof word);
        memcpy(out, &word, sizeof word);
        uint64_t marks = json_marks(word);
        out += slice_take(&text, marks ? (size_t)__builtin_ctzll(marks) / 8 : sizeof word).size;
        if (marks)
            out = write_json_byte(out, *slice_take(&text, 1).data);
    }
    for (size_t i = 0; i < text.size; i++)
        out = write_json_byte(out, text.data[i]);
    return out;
}

void text_add_json_string(struct buffer *out, struct slice text) {
    buffer_add_byte(out, '"');
    while (text.size) {
        struct slice piece = slice_take(&text, MIN(text.size, JSON_PIECE_BYTES));
        char *start = buffer_reserve(out, piece.size * strlen("\\u0000"));
        out->size += write_json_piece(start, piece) - start;
    }
    buffer_add_byte(out, '"');
}

static bool is_ascii(struct slice text) {
    uint64_t seen = 0;
    size_t i = 0;
    for (uint64_t word; i + sizeof word <= text.size; i += sizeof word) {
        memcpy(&word, text.data + i, sizeof word);
        seen |= word;
    }
    for (; i < text.size; i++)
        seen |= (uint8_t)text.data[i];
    return (seen & 0x8080808080808080) == 0;
}

bool text_is_made_of(struct slice text, const char *others) {
    for (size_t i = 0; i < text.size; i++) {
        if (!g_ascii_isalnum(text.data[i]) && (!text.data[i] || !strchr(others, text.data[i])))
            return false;
    }
    return true;
}

bool text_is_utf8(struct slice text) {
    if (is_ascii(text))
        return true;
    while (text.data) {
        struct slice piece = slice_split(&text, '\0'); /* GLib refuses NUL. */
        if (!g_utf8_validate_len(piece.data, piece.size, NULL))
            return false;
    }
    return true;
}

void text_mend_utf8(char *string) {
    for (const char *bad; !g_utf8_validate(string, -1, &bad);)
        string[bad - string] = '?';
}

size_t text_length(struct slice text) {
    size_t length = 0;
    for (size_t i = 0; i < text.size; i++)
        length += ((uint8_t)text.data[i] & 0xc0) != 0x80;
    return length;
}
