#include "broker/language/cidr.h"

#include <arpa/inet.h>

#include "base/text.h"

struct slice cidr_spell_address(struct slice text, char out[ADDRESS_SPELLING_BYTES_MAX]) {
    char terminated[INET6_ADDRSTRLEN] = {0};
    if (text.size >= sizeof terminated || memchr(text.data, '\0', text.size))
        return SLICE("");
    memcpy(terminated, text.data, text.size);
    bool is_v6 = strchr(terminated, ':');
    uint8_t bytes[16];
    if (inet_pton(is_v6 ? AF_INET6 : AF_INET, terminated, bytes) != 1)
        return SLICE("");
    size_t bits = is_v6 ? 128 : 32;
    out[0] = is_v6 ? '6' : '4';
    for (size_t i = 0; i < bits; i++)
        out[1 + i] = (char)('0' + (bytes[i / 8] >> (7 - i % 8) & 1));
    return slice_make(out, 1 + bits);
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
    char out[ADDRESS_SPELLING_BYTES_MAX];
    struct slice spelling = cidr_spell_address(address, out);
    if (spelling.size == 0)
        return error_set(error, EINVAL, "Nonstandard IP address: %.*s", SLICE_ARGS(address));
    if (bits >= spelling.size - 1)
        return error_set(error, EINVAL, "IPv%c mask bits must be < %zu", out[0], spelling.size - 1);
    *ret = arena_copy(arena, slice_make(out, 1 + bits));
    return 0;
}
