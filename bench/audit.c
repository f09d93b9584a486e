#include "bench/audit.h"

#define ANY_GROUP UINT64_MAX
#define FNV_PRIME 0x100000001b3

void audit_init(struct audit *a, const struct events *events, const uint64_t *sent) {
    *a = (struct audit){
        .events = events, .sent = sent, .newest = g_new0(uint64_t, events_strands(events))};
    stencil_init(&a->payload, events, NULL, NULL);
}

void audit_free(struct audit *a) {
    stencil_free(&a->payload);
    buffer_free(&a->expected);
    buffer_free(&a->seen);
    g_free(a->newest);
}

static void add_other_form(const void *other, struct slice form, struct buffer *out) {
    buffer_add(out, *(const struct slice *)other);
}

void audit_expect(struct audit *a, struct slice form) {
    stencil_free(&a->payload);
    stencil_init(&a->payload, a->events, add_other_form, &form);
}

/* Returns whether the number is new. */
static bool mark_seen(struct audit *a, uint64_t number) {
    size_t at = number / 8;
    if (at >= a->seen.size) {
        size_t more = at - a->seen.size + 4 * KiB;
        memset(buffer_extend(&a->seen, more), 0, more);
    }
    uint8_t *byte = (uint8_t *)a->seen.data + at;
    uint8_t before = *byte;
    *byte |= 1U << (number % 8);
    return *byte != before;
}

bool audit_has(const struct audit *a, uint32_t lane, uint64_t index) {
    uint64_t number = events_number(a->events, lane, index);
    return number / 8 < a->seen.size && (a->seen.data[number / 8] & (1 << (number % 8)));
}

/* `text` starts with an opening. */
static void take_event(struct audit *a, struct slice *text, uint64_t group_index) {
    size_t id_at = a->events->opening.size;
    uint64_t number =
        text->size >= id_at + EVENT_ID_CHARS ? events_identify(text->data + id_at) : UINT64_MAX;
    struct event event;
    events_make(a->events, number, &event);
    a->expected.size = 0;
    stencil_add(&a->payload, &event, &a->expected);
    struct slice payload = slice_take(text, MIN(text->size, a->expected.size));

    bool was_sent = number / a->events->lanes < a->sent[number % a->events->lanes];
    if (!was_sent || !slice_equal(payload, buffer_slice(&a->expected))) {
        a->findings.damaged++;
        return;
    }
    a->findings.misdirected += group_index != ANY_GROUP && group_index != event.group_index;
    if (!mark_seen(a, number)) {
        a->findings.duplicated++;
        return;
    }
    a->findings.found++;
    a->findings.out_of_order += !a->any_order && number < a->newest[event.strand];
    a->newest[event.strand] = MAX(a->newest[event.strand], number);
    if (event.group_index == a->events->groups) {
        a->lone_found++;
        a->lone_order = (a->lone_order ^ number) * FNV_PRIME;
    }
}

/* Moves `text` to the start of its next event. */
static bool seek_event(struct slice *text, struct slice opening) {
    while (slice_split(text, opening.data[0]), text->data) {
        struct slice candidate = slice_make(text->data - 1, text->size + 1);
        if (slice_starts_with(candidate, opening)) {
            *text = candidate;
            return true;
        }
    }
    return false;
}

void audit_take_group(struct audit *a, struct slice text, uint64_t group_index) {
    bool more = seek_event(&text, a->events->opening);
    a->findings.damaged += !more;
    for (; more; more = seek_event(&text, a->events->opening))
        take_event(a, &text, group_index);
}

void audit_take(struct audit *a, struct slice text) {
    audit_take_group(a, text, ANY_GROUP);
}

struct findings audit_conclude(const struct audit *a) {
    struct findings findings = a->findings;
    for (uint32_t lane = 0; lane < a->events->lanes; lane++)
        findings.lost += a->sent[lane];
    findings.lost -= findings.found;
    return findings;
}
