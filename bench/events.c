#include "bench/events.h"

#include "base/clock.h"
#include "base/text.h"
#include "bench/orders.h"
#include "bench/scramble.h"

#define PADDING_POOL_BYTES MiB
#define CACHE_LINE_BYTES 64
#define PREFETCH_BYTES 192

static void add_blank(struct events *events, enum event_part part, size_t size) {
    events->blanks[part] =
        slice_make(memset(arena_alloc(&events->arena, size), BLANK_BYTE(part), size), size);
}

static void fill_pool(struct events *events, struct slice alphabet) {
    size_t size = PADDING_POOL_BYTES + MAX(events->blanks[PART_PADDING].size, PREFETCH_BYTES);
    events->padding_pool = arena_alloc(&events->arena, size);
    for (size_t i = 0; i < size; i++)
        events->padding_pool[i] = alphabet.data[(scramble(i) >> 32) * alphabet.size >> 32];
}

static void begin_forms(struct events *events, struct slice opening, uint32_t count) {
    events->opening = opening;
    events->form_count = count;
    events->forms = ARENA_NEW(&events->arena, struct slice, count);
}

static void add_head(const struct events *events, struct buffer *out) {
    buffer_printf(out,
                  EVENT_OPENING "%.*s\",\"source\":\"" EVENT_SOURCE "\",\"type\":\"" EVENT_TYPE
                                "\",\"group\":\"%.*s\",",
                  SLICE_ARGS(events->blanks[PART_ID]), SLICE_ARGS(events->blanks[PART_GROUP]));
}

static void form_padded(struct events *events, size_t size_bytes) {
    ASSERT(size_bytes >= EVENT_BYTES_MIN);
    begin_forms(events, SLICE(EVENT_OPENING), 1);
    AUTO_BUFFER text = {0};
    add_head(events, &text);
    add_blank(events, PART_PADDING, size_bytes - text.size - strlen("\"data\":\"\"}"));
    buffer_printf(&text, "\"data\":\"%.*s\"}", SLICE_ARGS(events->blanks[PART_PADDING]));
    events->forms[0] = arena_copy(&events->arena, buffer_slice(&text));
    fill_pool(events, SLICE("0123456789abcdefghijklmnopqrstuvwxyz"));
}

static void form_orders(struct events *events) {
    begin_forms(events, SLICE(EVENT_OPENING), ORDER_FORMS);
    add_blank(events, PART_TIME, EVENT_TIME_CHARS);
    add_blank(events, PART_PADDING, ORDER_BYTES_MAX);
    for (uint32_t i = 0; i < ORDER_FORMS; i++) {
        AUTO_BUFFER text = {0};
        add_head(events, &text);
        orders_add_members(events, i, &text);
        ASSERT(text.size <= ORDER_BYTES_MAX);
        events->forms[i] = arena_copy(&events->arena, buffer_slice(&text));
    }
    fill_pool(events, SLICE("0123456789"));
}

static void form_samples(struct events *events, const GPtrArray *samples) {
    begin_forms(events, SLICE(SAMPLE_OPENING), samples->len);
    for (uint32_t i = 0; i < samples->len; i++) {
        const char *members = (const char *)samples->pdata[i] + 1;
        events->forms[i] =
            arena_printf(&events->arena, SAMPLE_OPENING "%.*s\"%s%s",
                         SLICE_ARGS(events->blanks[PART_ID]), *members == '}' ? "" : ",", members);
    }
}

static uint32_t count_lane_strands(const struct events *events, uint32_t lane) {
    uint32_t lanes = events->first_lone_lane;
    return (MAX(lanes, events->groups) - lane - 1) / lanes + 1;
}

void events_init(struct events *events, uint32_t lanes, const struct event_plan *plan) {
    ASSERT(plan->groups <= EVENT_GROUPS_MAX);
    *events = (struct events){.lanes = lanes, .first_lone_lane = lanes, .groups = plan->groups};
    if (plan->skew > 0)
        events->skew = zipf_make(plan->skew, count_lane_strands(events, 0));

    size_t group_chars = strlen("g000");
    for (uint32_t named = 1000; named < plan->groups; named *= 10)
        group_chars++;
    add_blank(events, PART_ID, EVENT_ID_CHARS);
    add_blank(events, PART_GROUP, group_chars);
    if (plan->samples)
        form_samples(events, plan->samples);
    else if (plan->orders)
        form_orders(events);
    else
        form_padded(events, plan->size_bytes);

    size_t total_bytes = 0;
    for (uint32_t i = 0; i < events->form_count; i++) {
        total_bytes += events->forms[i].size;
        events->largest_bytes = MAX(events->largest_bytes, events->forms[i].size);
    }
    events->mean_bytes = total_bytes / MAX(events->form_count, 1);
}

void events_free(struct events *events) {
    arena_free(&events->arena);
}

static void choose_group(const struct events *events, uint32_t lane, uint64_t key,
                         struct event *ret) {
    uint32_t lanes = events->first_lone_lane;
    if (lane < lanes) {
        uint32_t count = count_lane_strands(events, lane);
        uint32_t rank = events->skew.exponent > 0 ? zipf_draw(&events->skew, count, key) - 1
                                                  : (uint32_t)((key >> 32) * count >> 32);
        ret->strand = lane + lanes * rank;
        ret->group_index = ret->strand % events->groups;
    } else {
        ret->strand = MAX(lanes, events->groups) + lane - lanes;
        ret->group_index = events->groups;
    }
    events_name_group(events, ret->group_index, ret->group);
}

void events_name_group(const struct events *events, uint32_t index, char *out) {
    out[0] = index < events->groups ? 'g' : 'x';
    text_write_digits(out + 1, events->blanks[PART_GROUP].size - 1, index);
}

/* Each lane goes round the forms from its own place, so that a form returns as late as it can. */
static uint32_t choose_form(const struct events *events, uint32_t lane, uint64_t index) {
    uint64_t count = events->form_count;
    return count == 1 ? 0 : (index + lane * count / events->lanes) % count;
}

static void write_time_of_day(char out[EVENT_TIME_CHARS], uint64_t time_ms) {
    out[2] = out[5] = ':';
    out[8] = '.';
    text_write_digits(out, 2, time_ms / HOUR_MS % 24);
    text_write_digits(out + 3, 2, time_ms / MINUTE_MS % 60);
    text_write_digits(out + 6, 2, time_ms / SECOND_MS % 60);
    text_write_digits(out + 9, 3, time_ms);
}

void events_make(const struct events *events, uint64_t number, struct event *ret) {
    /* The first half of the id is the key to the second, which holds the number. */
    uint64_t key = scramble(number);
    uint64_t id[2] = {key, number ^ scramble(key)};
    text_write_hex(ret->id, slice_make(id, sizeof id));

    uint32_t lane = number % events->lanes;
    choose_group(events, lane, key, ret);
    ret->form = choose_form(events, lane, number / events->lanes);
    if (events->blanks[PART_TIME].data)
        write_time_of_day(ret->time, number + key % events->lanes);
    ret->padding = events->padding_pool ? events->padding_pool + key % PADDING_POOL_BYTES : NULL;
    /* The server, on the same cores, keeps evicting the pool. */
    for (size_t at = 0; ret->padding && at <= PREFETCH_BYTES; at += CACHE_LINE_BYTES)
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
