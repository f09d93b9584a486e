#include "bench/drivers/redis_client.h"

#include "base/text.h"
#include "bench/fail.h"

bool redis_take_value(struct slice *in, struct redis_value *ret) {
    struct slice rest = *in;
    struct slice line;
    if (!take_line(&rest, &line))
        return false;
    if (line.size == 0 || line.data[0] == '-')
        fail("the peer answered \"%.*s\"", SLICE_ARGS(line));
    char type = *slice_take(&line, 1).data;
    uint64_t number = 0;
    *ret =
        (struct redis_value){type, text_parse_decimal(line, &number) ? (int64_t)number : -1, line};
    if (type == '$' && ret->number >= 0 && !take_sized_line(&rest, number, &ret->text))
        return false;
    *in = rest;
    return true;
}

bool redis_take_values(struct slice *in, struct redis_value *ret, size_t count) {
    struct slice rest = *in;
    for (size_t i = 0; i < count; i++) {
        if (!redis_take_value(&rest, &ret[i]))
            return false;
    }
    *in = rest;
    return true;
}

void redis_add_head(struct buffer *out, char type, size_t number) {
    buffer_add_byte(out, type);
    text_add_decimal(out, number);
    buffer_add(out, SLICE("\r\n"));
}

void redis_add_string(struct buffer *out, struct slice text) {
    redis_add_head(out, '$', text.size);
    buffer_add(out, text);
    buffer_add(out, SLICE("\r\n"));
}

void redis_add_strings(struct buffer *out, const struct slice *texts, size_t count) {
    for (size_t i = 0; i < count; i++)
        redis_add_string(out, texts[i]);
}

struct redis_value redis_command(struct link *link, const char *words) {
    buffer_printf(&link->output, "%s\r\n", words);
    struct redis_value reply;
    while (!redis_take_value(&link->unread, &reply))
        link_await(link);
    return reply;
}

uint32_t redis_take_replies(struct system *s, struct link *link) {
    uint32_t count = 0;
    for (struct redis_value id; redis_take_value(&link->unread, &id);)
        count++;
    return count;
}
