#include "broker/language/cidr.h"

#include <arpa/inet.h>

#include "base/text.h"

#define SPELLING_BYTES_MAX (1 + 128)

static size_t spell(const char *terminated, char out[SPELLING_BYTES_MAX]) {
    bool is_v6 = strchr(terminated, ':');
    uint8_t bytes[16];
    if (inet_pton(is_v6 ? AF_INET6 : AF_INET, terminated, bytes) != 1)
        return 0;
    size_t bits = is_v6 ? 128 : 32;
    out[0] = is_v6 ? '6' : '4';
    for (size_t i = 0; i < bits; i++)
        out[1 + i] = (char)('0' + (bytes[i / 8] >> (7 - i % 8) & 1));
    return 1 + bits;
}

struct slice cidr_spell_address(struct slice text) {
    /* One value may be tried against hundreds of blocks in a row. */
    static _Thread_local struct {
        char text[INET6_ADDRSTRLEN];
        size_t size;
        char bytes[SPELLING_BYTES_MAX];
        size_t spelled;
    } last;
    if (!slice_equal(text, slice_make(last.text, last.size))) {
        if (text.size >= sizeof last.text || memchr(text.data, '\0', text.size))
            return SLICE("");
        memcpy(last.text, text.data, text.size);
        last.size = text.size;
        last.text[last.size] = '\0';
        last.spelled = spell(last.text, last.bytes);
    }
    return slice_make(last.bytes, last.spelled);
}

int cidr_parse(struct arena *arena, struct slice text, struct slice *ret, struct error *error) {
    struct slice address = slice_split(&text, '/');
    if (text.size == 0 || memchr(text.data, '/', text.size))
        return error_set(error, EINVAL, "Malformed CIDR, one '/' required");
    bool negative = text.data[0] == '-';
    slice_take(&text, negative);
    uint64_t bits;
    if (!text_parse_decimal(text, &bits))
        return error_set(error, EINVAL, "Malformed CIDR, mask bits must be an integer");
    if (negative)
        return error_set(error, EINVAL, "Malformed CIDR, mask bits must not be negative");
    struct slice spelling = cidr_spell_address(address);
    if (spelling.size == 0)
        return error_set(error, EINVAL, "Nonstandard IP address: %.*s", SLICE_ARGS(address));
    if (bits >= spelling.size - 1)
        return error_set(error, EINVAL, "IPv%c mask bits must be < %zu", spelling.data[0],
                         spelling.size - 1);
    *ret = arena_copy(arena, slice_make(spelling.data, 1 + bits));
    return 0;
}
