/* Every run's verdict rests on the audit, so it must catch each kind of fault, and only that. */
#include "bench/audit.h"

#include <math.h>

#include "bench/batch.h"

#define LANES 4
#define PER_LANE 500
#define TOTAL ((uint64_t)LANES * PER_LANE)
#define SIZE_BYTES 256

struct fixture {
    struct events events;
    struct stencil payload;
    uint64_t sent[LANES];
    struct audit audit;
    struct buffer text;
};

struct variant {
    const char *name;
    struct event_plan plan;
};

static void set_up(struct fixture *f, const void *plan) {
    events_init(&f->events, LANES, plan);
    stencil_init(&f->payload, &f->events, NULL, NULL);
    for (size_t lane = 0; lane < LANES; lane++)
        f->sent[lane] = PER_LANE;
    audit_init(&f->audit, &f->events, f->sent);
}

static void tear_down(struct fixture *f, const void *plan) {
    audit_free(&f->audit);
    stencil_free(&f->payload);
    events_free(&f->events);
    buffer_free(&f->text);
}

static struct event make(struct fixture *f, uint64_t number) {
    struct event event;
    events_make(&f->events, number, &event);
    return event;
}

static void write_event(struct fixture *f, uint64_t number) {
    struct event event = make(f, number);
    stencil_add(&f->payload, &event, &f->text);
}

static void submit_text(struct fixture *f) {
    audit_take(&f->audit, buffer_slice(&f->text));
    f->text.size = 0;
}

static void submit(struct fixture *f, uint64_t from, uint64_t until) {
    for (uint64_t number = from; number < until; number++) {
        write_event(f, number);
        submit_text(f);
    }
}

static void expect(struct fixture *f, struct findings expected, bool clean) {
    struct findings actual = audit_conclude(&f->audit);
    g_assert_cmpuint(actual.found, ==, TOTAL - expected.lost);
    expected.found = actual.found;
    g_assert_cmpmem(&actual, sizeof actual, &expected, sizeof expected);
    g_assert_true(findings_are_clean(&actual) == clean);
}

static void lanes_may_overtake_each_other(struct fixture *f, const void *plan) {
    for (uint32_t lane = LANES; lane-- > 0;) {
        for (uint64_t index = 0; index < PER_LANE; index++) {
            buffer_add(&f->text, SLICE("{\"version\":\"0\",\"id\":\"other\",\"detail\":"));
            write_event(f, events_number(&f->events, lane, index));
            buffer_add(&f->text, SLICE("},"));
        }
        submit_text(f);
    }
    expect(f, (struct findings){0}, true);
}

static void groups_may_overtake_each_other(struct fixture *f, const void *plan) {
    for (uint32_t strand = events_strands(&f->events); strand-- > 0;) {
        for (uint64_t number = 0; number < TOTAL; number++) {
            if (make(f, number).strand == strand)
                submit(f, number, number + 1);
        }
    }
    expect(f, (struct findings){0}, true);
}

static void loss_is_caught(struct fixture *f, const void *plan) {
    submit(f, 1, 700);
    submit(f, 701, TOTAL - 1);
    expect(f, (struct findings){.lost = 3}, false);
}

static void a_duplicate_is_caught(struct fixture *f, const void *plan) {
    submit(f, 0, TOTAL);
    submit(f, 0, 1);
    expect(f, (struct findings){.duplicated = 1}, false);
}

static void a_duplicate_does_not_hide_a_loss(struct fixture *f, const void *plan) {
    submit(f, 0, TOTAL - 1);
    submit(f, TOTAL - 2, TOTAL - 1);
    expect(f, (struct findings){.lost = 1, .duplicated = 1}, false);
}

static void disorder_in_a_group_is_caught(struct fixture *f, const void *plan) {
    struct event first = make(f, 0);
    uint64_t next = LANES;
    while (memcmp(make(f, next).group, first.group, f->events.blanks[PART_GROUP].size) != 0)
        next += LANES;
    submit(f, 1, next + 1);
    submit(f, 0, 1);
    submit(f, next + 1, TOTAL);
    expect(f, (struct findings){.out_of_order = 1}, false);
}

static void any_changed_byte_is_caught(struct fixture *f, const void *plan) {
    size_t size = f->events.forms[0].size;
    for (size_t at = 0; at < size; at++) {
        write_event(f, 0);
        g_assert_cmpuint(f->text.size, ==, size);
        f->text.data[at] ^= 1;
        submit_text(f);
    }
    submit(f, 1, TOTAL);
    expect(f, (struct findings){.lost = 1, .damaged = size}, false);
}

static void cut_and_unsent_events_are_caught(struct fixture *f, const void *plan) {
    submit(f, 0, TOTAL + 1);
    write_event(f, 0);
    f->text.size--;
    submit_text(f);
    expect(f, (struct findings){.damaged = 2}, false);
}

static void an_event_of_another_group_is_caught(struct fixture *f, const void *plan) {
    for (uint64_t number = 0; number < TOTAL; number++) {
        write_event(f, number);
        audit_take_group(&f->audit, buffer_slice(&f->text),
                         make(f, number).group_index + (number == 7));
        f->text.size = 0;
    }
    expect(f, (struct findings){.misdirected = 1}, false);
}

/* Makes the last two lanes lone, and submits all events, with their first ones in this order. */
static uint64_t digest_lone_order(struct fixture *f, uint64_t first, uint64_t second) {
    f->events.lanes = f->events.first_lone_lane = LANES - 2;
    events_add_lone_lanes(&f->events, 2);
    audit_free(&f->audit);
    audit_init(&f->audit, &f->events, f->sent);
    submit(f, 0, LANES - 2);
    submit(f, first, first + 1);
    submit(f, second, second + 1);
    submit(f, LANES, TOTAL);
    expect(f, (struct findings){0}, true);
    g_assert_cmpuint(f->audit.lone_found, ==, TOTAL / 2);
    return f->audit.lone_order;
}

static void order_across_lone_lanes_shows(struct fixture *f, const void *plan) {
    uint64_t straight = digest_lone_order(f, LANES - 2, LANES - 1);
    g_assert_cmpuint(digest_lone_order(f, LANES - 2, LANES - 1), ==, straight);
    g_assert_cmpuint(digest_lone_order(f, LANES - 1, LANES - 2), !=, straight);
}

static void every_group_is_used(struct fixture *f, const void *plan) {
    g_autoptr(GHashTable) names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (uint64_t number = 0; number < TOTAL; number++) {
        struct event event = make(f, number);
        g_hash_table_add(names, g_strndup(event.group, f->events.blanks[PART_GROUP].size));
    }
    g_assert_cmpuint(g_hash_table_size(names), ==, f->events.groups);
}

static void no_blank_is_left(struct fixture *f, const void *plan) {
    for (uint64_t number = 0; number < TOTAL; number++)
        write_event(f, number);
    g_assert_true(g_utf8_validate_len(f->text.data, f->text.size, NULL));
}

static void a_duplicate_that_is_kept_is_caught(struct fixture *f, const void *plan) {
    for (uint32_t lane = 0; lane < LANES; lane++) {
        for (struct batch batch = {lane, .count = 50}; batch.first_index < PER_LANE;) {
            batch_add(&f->events, &batch, &f->payload, &f->text);
            batch.first_index += batch.count;
            batch.duplicates = 30;
        }
    }
    submit_text(f);
    expect(f, (struct findings){.duplicated = 30ULL * LANES * (PER_LANE / 50 - 1)}, false);
}

static void a_batch_is_cut_to_fit(void) {
    struct events events;
    events_init(&events, 1, &(struct event_plan){1, .size_bytes = PUBLISH_BYTES_MAX / 8});
    struct batch batch = {.first_index = 5, .count = 10, .duplicates = 10};
    batch_fit(&events, &batch, 0);
    g_assert_cmpuint(batch.count, ==, 4);
    g_assert_cmpuint(batch.duplicates, ==, 4);
    batch_fit(&events, &batch, 1);
    g_assert_cmpuint(batch_entries(&batch), ==, 7);
    events_free(&events);
}

static void skew_follows_zipf(void) {
    enum {
        GROUPS = 10,
        DRAWS = 40000
    };
    const double exponents[] = {0.5, 1, 2};
    for (size_t i = 0; i < G_N_ELEMENTS(exponents); i++) {
        struct events events;
        events_init(&events, 1, &(struct event_plan){GROUPS, exponents[i], .size_bytes = 128});
        double counts[GROUPS] = {0};
        for (uint64_t number = 0; number < DRAWS; number++) {
            struct event event;
            events_make(&events, number, &event);
            counts[event.group_index]++;
        }
        double sum = 0;
        for (int rank = 1; rank <= GROUPS; rank++)
            sum += pow(rank, -exponents[i]);
        for (int rank = 1; rank <= GROUPS; rank++) {
            double expected = DRAWS * pow(rank, -exponents[i]) / sum;
            g_assert_cmpfloat_with_epsilon(counts[rank - 1], expected, 4 * sqrt(expected));
        }
        events_free(&events);
    }
}

/* With fewer groups than lanes, with groups that the lanes cannot share evenly, and in each shape.
 */
static void add_test(const char *name, void (*test)(struct fixture *, const void *)) {
    static char *texts[] = {"{\"id\":\"own\",\"text\":\"####@@@@~~~~\xc3\xa9\"}", "{}",
                            "{\"inner\":{\"benchId\":\"x\"}}"};
    static GPtrArray samples = {(void **)texts, G_N_ELEMENTS(texts)};
    static const struct variant variants[] = {
        {"3-groups", {3, .size_bytes = SIZE_BYTES}},
        {"50-skewed-orders", {50, .skew = 0.7, .orders = true}},
        {"1-group-of-samples", {1, .samples = &samples}},
        {"50-groups-of-samples", {50, .samples = &samples}},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(variants); i++) {
        g_autofree char *path = g_strdup_printf("/audit/%s/%s", variants[i].name, name);
        g_test_add(path, struct fixture, &variants[i].plan, set_up, test, tear_down);
    }
}
#define ADD_TEST(test) add_test(#test, test)

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    ADD_TEST(lanes_may_overtake_each_other);
    ADD_TEST(groups_may_overtake_each_other);
    ADD_TEST(loss_is_caught);
    ADD_TEST(a_duplicate_is_caught);
    ADD_TEST(a_duplicate_does_not_hide_a_loss);
    ADD_TEST(disorder_in_a_group_is_caught);
    ADD_TEST(any_changed_byte_is_caught);
    ADD_TEST(cut_and_unsent_events_are_caught);
    ADD_TEST(an_event_of_another_group_is_caught);
    ADD_TEST(order_across_lone_lanes_shows);
    ADD_TEST(every_group_is_used);
    ADD_TEST(no_blank_is_left);
    ADD_TEST(a_duplicate_that_is_kept_is_caught);
    g_test_add_func("/events/a_batch_is_cut_to_fit", a_batch_is_cut_to_fit);
    g_test_add_func("/events/skew_follows_zipf", skew_follows_zipf);
    return g_test_run();
}
