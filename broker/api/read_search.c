#include "broker/api/read_search.h"

#include "base/text.h"
#include "broker/language/vector.h"
#include "broker/targets/recipe.h"

#define REPLY_BYTES MiB

/* A step's share of work, in events, where this many bytes count as one more. */
#define STEP_SHARE 8192
#define BYTES_PER_EVENT 256
#define BLOCK_COST 64
/* A small event can be slow to judge, so a pattern also has only this much processor time. */
#define JUDGING_US 10000
/* How far a step follows a group's links before it turns round. */
#define LINKS_MAX 1000

struct slice search_place_text(const struct search_place *place, struct arena *arena) {
    AUTO_BUFFER text = {0};
    text_add_decimal(&text, place->first_offset);
    buffer_add_byte(&text, '.');
    text_add_decimal(&text, place->end_offset);
    for (size_t i = 0; i < place->waypoint_count; i++) {
        buffer_add_byte(&text, '.');
        text_add_decimal(&text, place->waypoints[i]);
    }
    return arena_copy(arena, buffer_slice(&text));
}

bool search_place_parse(struct slice text, uint64_t end_offset, struct search_place *ret) {
    *ret = (struct search_place){0};
    if (!text_parse_decimal(slice_split(&text, '.'), &ret->first_offset) ||
        !text_parse_decimal(slice_split(&text, '.'), &ret->end_offset) ||
        ret->first_offset >= ret->end_offset || ret->end_offset > end_offset)
        return false;
    while (text.data) {
        uint64_t offset;
        if (ret->waypoint_count == SEARCH_WAYPOINTS_MAX ||
            !text_parse_decimal(slice_split(&text, '.'), &offset) || offset >= end_offset)
            return false;
        end_offset = ret->waypoints[ret->waypoint_count++] = offset;
    }
    return true;
}

struct step {
    struct search *search;
    struct log_reader reader;
    struct buffer records; /* All that the reader's block has, so that any order is cheap. */
    int64_t share;
    int64_t judge_until_us; /* By the thread's clock. 0 before the first event. */
    int64_t look_again_us;  /* By the steady one, which is far cheaper to read, and no slower. */
    struct error *error;
};

static int fetch(struct step *step, uint64_t offset, struct event *ret) {
    struct log_reader *reader = &step->reader;
    const struct record *records = VECTOR_ITEMS(&step->records, struct record);
    if (step->records.size == 0 || offset < records->offset || offset >= reader->rest_end) {
        step->records.size = 0;
        reader->offset = offset;
        int r = log_reader_next(reader, step->error);
        if (r < 0)
            return r;
        ASSERT(r == 1);
        const char *bytes = reader->block->bytes;
        struct slice in = slice_make(bytes, reader->rest.data + reader->rest.size - bytes);
        step->share -= BLOCK_COST + (int64_t)(in.size / BYTES_PER_EVENT);
        for (struct record record = {.offset = reader->block_offset}; in.size > 0;
             record.offset++) {
            record_read(&in, &record);
            *VECTOR_PUSH(&step->records, struct record) = record;
        }
        records = VECTOR_ITEMS(&step->records, struct record);
    }
    event_read(&records[offset - records->offset], ret);
    return 0;
}

static int fetch_of_group(struct step *step, uint64_t offset, struct event *ret) {
    const struct search *s = step->search;
    int r = fetch(step, offset, ret);
    if (r == 0 &&
        (!slice_equal(ret->group_id, s->group_id) || !slice_equal(ret->account, s->group_account)))
        return refuse_next_token(step->error);
    return r;
}

/* A plain read is bounded by its reply. */
static bool may_go_on(const struct step *step) {
    const struct search *s = step->search;
    return s->count < s->count_max && s->text->size < REPLY_BYTES &&
           (step->share > 0 || (!s->filters && !s->group_id.data));
}

static enum verdict judge(struct step *step, const struct event *event) {
    const struct search *s = step->search;
    const struct cooking timer = {.clock = CLOCK_THREAD_CPUTIME_ID};
    step->judge_until_us = step->judge_until_us ?: cooking_now_us(&timer) + JUDGING_US;
    enum verdict verdict = filter_set_decide(s->filters, event, &s->view);
    int64_t now_us = g_get_monotonic_time();
    if (now_us < step->look_again_us)
        return verdict;
    int64_t left_us = step->judge_until_us - cooking_now_us(&timer);
    step->look_again_us = now_us + left_us;
    if (left_us <= 0)
        step->share = 0;
    return verdict;
}

/* An event that the pattern cannot decide is shown. */
static void consider(struct step *step, const struct event *event) {
    struct search *s = step->search;
    enum verdict verdict = s->filters ? judge(step, event) : VERDICT_YES;
    s->scanned_count++;
    step->share -= 1 + (int64_t)(event->record->body.size / BYTES_PER_EVENT);
    if (verdict == VERDICT_NO)
        return;
    size_t start = s->text->size;
    event_add_with_metadata(s->text, event, &s->view);
    s->events[s->count++].size = s->text->size - start;
}

static int scan(struct step *step) {
    struct search *s = step->search;
    struct search_place *place = &s->place;
    while (!search_is_finished(s) && may_go_on(step)) {
        struct event event;
        int r = fetch(step, s->is_backward ? place->end_offset - 1 : place->first_offset, &event);
        if (r < 0)
            return r;
        consider(step, &event);
        if (s->is_backward)
            place->end_offset--;
        else
            place->first_offset++;
    }
    return 0;
}

static bool has_earlier(const struct search_place *place, const struct record *record) {
    return record->group_sequence > 1 && record->previous_offset >= place->first_offset;
}

/* Drops the waypoints that lie before what is left. With the last one, the search ends. */
static void settle(struct search_place *place) {
    while (place->waypoint_count > 0 &&
           place->waypoints[place->waypoint_count - 1] < place->first_offset)
        place->waypoint_count--;
    if (place->waypoint_count == 0)
        place->first_offset = place->end_offset;
}

static int follow_backward(struct step *step) {
    struct search *s = step->search;
    struct search_place *place = &s->place;
    while (!search_is_finished(s) && may_go_on(step)) {
        uint64_t offset = place->waypoints[0];
        struct event event;
        int r = fetch_of_group(step, offset, &event);
        if (r < 0)
            return r;
        if (offset < place->end_offset)
            consider(step, &event);
        place->waypoints[0] = event.record->previous_offset;
        place->waypoint_count = has_earlier(place, event.record);
        place->end_offset = MIN(place->end_offset, offset);
        settle(place);
    }
    return 0;
}

/* When there is no room, the one whose neighbours are closest goes, which keeps the rest spread. */
static void add_waypoint(struct search_place *place, uint64_t offset) {
    uint64_t *points = place->waypoints;
    if (offset + 1 >= place->end_offset)
        place->waypoint_count = 0;
    if (place->waypoint_count == SEARCH_WAYPOINTS_MAX) {
        size_t spare = 1;
        for (size_t i = 2; i + 1 < SEARCH_WAYPOINTS_MAX; i++) {
            if (points[i - 1] - points[i + 1] < points[spare - 1] - points[spare + 1])
                spare = i;
        }
        memmove(points + spare, points + spare + 1,
                (--place->waypoint_count - spare) * sizeof *points);
    }
    points[place->waypoint_count++] = offset;
}

/* Goes back from the oldest waypoint. If it gets to the start of what is left, it gives those
 * events in order. Otherwise it leaves a waypoint where it stopped. */
static int follow_forward(struct step *step) {
    struct search *s = step->search;
    struct search_place *place = &s->place;
    uint64_t offsets[LINKS_MAX];
    size_t count = 0;
    struct event event;
    for (uint64_t offset = place->waypoints[place->waypoint_count - 1];;
         offset = event.record->previous_offset) {
        if (count == LINKS_MAX || step->share <= 0) {
            add_waypoint(place, offset);
            return 0;
        }
        int r = fetch_of_group(step, offset, &event);
        if (r < 0)
            return r;
        offsets[count++] = offset;
        if (!has_earlier(place, event.record))
            break;
    }
    step->share = STEP_SHARE;
    while (count > 0 && !search_is_finished(s) && may_go_on(step)) {
        uint64_t offset = offsets[--count];
        int r = fetch(step, offset, &event);
        if (r < 0)
            return r;
        if (offset < place->end_offset)
            consider(step, &event);
        place->first_offset = MIN(offset + 1, place->end_offset);
        settle(place);
    }
    return 0;
}

static int advance(struct step *step) {
    struct search *s = step->search;
    uint64_t kept_offset = s->log->kept_offset;
    s->place.first_offset = MAX(s->place.first_offset, MIN(kept_offset, s->place.end_offset));
    if (!s->group_id.data)
        return scan(step);
    if (!search_is_finished(s))
        settle(&s->place);
    if (search_is_finished(s))
        return 0;
    return s->is_backward ? follow_backward(step) : follow_forward(step);
}

int search_step(struct search *s, struct error *error) {
    struct step step = {s, log_reader_at(s->log, 0), .share = STEP_SHARE, .error = error};
    step.reader.uses_cache = s->group_id.data && !s->is_backward; /* It passes each block again. */
    s->text->size = 0;
    int r;
    do
        r = advance(&step);
    while (r == -ERANGE); /* Retention overtook the search. */
    log_reader_release(&step.reader);
    buffer_free(&step.records);

    struct slice all = buffer_slice(s->text);
    for (size_t i = 0; i < s->count; i++)
        s->events[i] = slice_take(&all, s->events[i].size);
    return s->count > 0 ? 0 : r;
}
