#include "bench/events.h"

#include "base/text.h"

#define PADDING_POOL_BYTES MiB
#define CACHE_LINE_BYTES 64
#define PREFETCH_BYTES 256

/* MurmurHash3's finaliser, moved off its fixed point at zero. No two inputs collide. */
static uint64_t scramble(uint64_t x) {
    x += 0x2545f4914f6cdd1d;
    x = (x ^ (x >> 33)) * 0xff51afd7ed558ccd;
    x = (x ^ (x >> 33)) * 0xc4ceb9fe1a85ec53;
    return x ^ (x >> 33);
}

static char *format_payload(const struct events *events) {
    return g_strdup_printf(
        EVENT_OPENING "%.*s\",\"source\":\"" EVENT_SOURCE "\",\"type\":\"" EVENT_TYPE
                      "\",\"group\":\"%.*s\",\"data\":\"%.*s\"}",
        SLICE_ARGS(events->blanks[PART_ID]), SLICE_ARGS(events->blanks[PART_GROUP]),
        SLICE_ARGS(events->blanks[PART_PADDING]));
}

void events_init(struct events *events, uint32_t lanes, uint32_t groups, size_t size_bytes) {
    ASSERT(size_bytes >= EVENT_BYTES_MIN && groups <= EVENT_GROUPS_MAX);
    *events = (struct events){.lanes = lanes, .first_lone_lane = lanes, .groups = groups};

    size_t group_chars = strlen("g000");
    for (uint32_t named = 1000; named < groups; named *= 10)
        group_chars++;
    events->blanks[PART_ID] = slice_from_string(g_strnfill(EVENT_ID_CHARS, '#'));
    events->blanks[PART_GROUP] = slice_from_string(g_strnfill(group_chars, '@'));
    g_autofree char *unpadded = format_payload(events);
    events->blanks[PART_PADDING] =
        slice_from_string(g_strnfill(size_bytes - strlen(unpadded), '~'));
    events->blank_payload = slice_from_string(format_payload(events));

    static const char alphabet[] = "0123456789abcdefghijklmnopqrstuvwxyz";
    events->padding_pool = g_malloc(PADDING_POOL_BYTES + MAX(size_bytes, PREFETCH_BYTES));
    for (size_t i = 0; i < PADDING_POOL_BYTES + size_bytes; i++)
        events->padding_pool[i] = alphabet[scramble(i) % (sizeof alphabet - 1)];
}

void events_free(struct events *events) {
    for (size_t part = 0; part < PART_COUNT; part++)
        g_free((char *)events->blanks[part].data);
    g_free((char *)events->blank_payload.data);
    g_free(events->padding_pool);
}

static void choose_group(const struct events *events, uint32_t lane, uint64_t key,
                         struct event *ret) {
    uint32_t lanes = events->first_lone_lane;
    uint32_t strands = MAX(lanes, events->groups);
    if (lane < lanes) {
        uint64_t lane_strands = (strands - lane - 1) / lanes + 1;
        ret->strand = lane + lanes * (uint32_t)(((key >> 32) * lane_strands) >> 32);
        ret->group_index = ret->strand % events->groups;
    } else {
        ret->strand = strands + lane - lanes;
        ret->group_index = events->groups;
    }
    events_name_group(events, ret->group_index, ret->group);
}

void events_name_group(const struct events *events, uint32_t index, char *out) {
    out[0] = index < events->groups ? 'g' : 'x';
    text_write_digits(out + 1, events->blanks[PART_GROUP].size - 1, index);
}

void events_make(const struct events *events, uint64_t number, struct event *ret) {
    /* The first half of the id is the key to the second, which holds the number. */
    uint64_t key = scramble(number);
    uint64_t id[2] = {key, number ^ scramble(key)};
    text_write_hex(ret->id, slice_make(id, sizeof id));

    choose_group(events, number % events->lanes, key, ret);
    ret->padding = events->padding_pool + key % PADDING_POOL_BYTES;
    /* The server, on the same cores, keeps evicting the pool. */
    for (size_t at = 0; at < PREFETCH_BYTES; at += CACHE_LINE_BYTES)
        __builtin_prefetch(ret->padding + at);
}

uint64_t events_identify(const char id[EVENT_ID_CHARS]) {
    uint8_t bytes[EVENT_ID_CHARS / 2];
    for (size_t i = 0; i < sizeof bytes; i++) {
        /* Without branches, which random digits would defeat: letters have bit 6 set. */
        unsigned high = (uint8_t)id[2 * i];
        unsigned low = (uint8_t)id[2 * i + 1];
        bytes[i] = ((high & 15) + 9 * (high >> 6)) << 4 | ((low & 15) + 9 * (low >> 6));
    }
    uint64_t halves[2];
    memcpy(halves, bytes, sizeof halves);
    return halves[1] ^ scramble(halves[0]);
}
