#include "bench/drivers/redis_client.h"

#include "base/text.h"
#include "bench/fail.h"

bool redis_take_value(struct slice *in, struct redis_value *ret) {
    struct slice rest = *in;
    struct slice line;
    if (!take_line(&rest, &line))
        return false;
    if (line.size == 0 || line.data[0] == '-')
        fail("redis answered \"%.*s\"", SLICE_ARGS(line));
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

struct redis_value redis_command(struct link *link, const char *words) {
    buffer_printf(&link->output, "%s\r\n", words);
    struct redis_value reply;
    while (!redis_take_value(&link->unread, &reply))
        link_await(link);
    return reply;
}

void redis_cut_stencil(const struct events *events, const struct slice *words, size_t count,
                       struct stencil *ret) {
    AUTO_BUFFER text = {0};
    redis_add_head(&text, '*', count);
    for (size_t i = 0; i < count; i++)
        redis_add_string(&text, words[i]);
    stencil_init(ret, events, buffer_slice(&text));
}
