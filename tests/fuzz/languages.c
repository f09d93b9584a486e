/* The targets for the languages that select and reshape events. */
#include <math.h>

#include "base/clock.h"
#include "base/text.h"
#include "broker/jsonata/jsonata.h"
#include "broker/language/explain.h"
#include "broker/language/matcher.h"
#include "broker/language/schedule.h"
#include "broker/language/template.h"
#include "protocol/json.h"
#include "tests/fuzz/fuzz.h"
#include "tests/unit/language/reference.h"
#include "tests/unit/support/vectors.h"

/* == pattern ==
 * A line with an event, and a line for each pattern. The combined matcher, the explanation of each
 * pattern alone, and the unit tests' plain reference must agree. */

#define PATTERNS_MAX 12
#define REFERENCE_STEPS_MAX 20000

struct member {
    struct event_pattern *pattern;
    struct matcher_entry *entry;
    enum verdict verdict;
};

static yyjson_doc *read_json(struct slice text) {
    return yyjson_read(text.data, text.size, YYJSON_READ_BIGNUM_AS_RAW);
}

/* The other dialects take what the standard one refuses, or less. */
static struct event_pattern *compile_pattern(struct slice text) {
    struct event_pattern *found = NULL;
    for (enum pattern_dialect d = PATTERN_STANDARD; d <= PATTERN_FLAT_LITERALS; d++) {
        g_autoptr(EventPattern) pattern = NULL;
        struct error error;
        if (!is_refusal(pattern_compile(text, d, &pattern, &error), &error) && !found)
            found = g_steal_pointer(&pattern);
    }
    return found;
}

/* The reference works on C strings and doubles, backtracks in a wildcard, and does not know the
 * dialect in which $or is a field. */
static bool suits_reference(yyjson_doc *doc) {
    yyjson_val *values = yyjson_doc_get_root(doc);
    for (size_t i = 0; i < yyjson_doc_get_val_count(doc); i++) {
        const char *text = yyjson_get_str(&values[i]);
        size_t size = yyjson_get_len(&values[i]);
        if (yyjson_equals_str(&values[i], "$or") && i + 1 < yyjson_doc_get_val_count(doc) &&
            !yyjson_is_obj(yyjson_arr_get_first(&values[i + 1])))
            return false;
        if (yyjson_is_raw(&values[i]) || (text && (strlen(text) != size || size > 20)))
            return false;
    }
    return yyjson_is_obj(values);
}

static void check_reference(const struct member *m, yyjson_doc *event) {
    g_autoptr(yyjson_doc) doc = read_json(m->pattern->text);
    double steps =
        m->pattern->last->combinations *
        pow((double)yyjson_doc_get_val_count(event) / 2 + 1, (double)m->pattern->condition_count);
    if (m->verdict != VERDICT_UNDECIDED && steps <= REFERENCE_STEPS_MAX && suits_reference(doc) &&
        suits_reference(event))
        g_assert_cmpint(reference_matches(yyjson_doc_get_root(doc), yyjson_doc_get_root(event)), ==,
                        m->verdict == VERDICT_YES);
}

static void judge_alone(struct member *m, yyjson_doc *event, struct arena *arena) {
    struct explanation why = pattern_explain(m->pattern, yyjson_doc_get_root(event), arena);
    m->verdict = why.verdict;
    g_assert_cmpint(why.count > 0, ==, why.verdict == VERDICT_NO);
    for (size_t i = 0; i < why.count; i++)
        g_assert_true(text_is_utf8(why.mismatches[i].text));
    check_reference(m, event);
}

static void check_combined(struct matcher *matcher, struct member *members, size_t count,
                           yyjson_doc *event) {
    g_autoptr(GPtrArray) hits = g_ptr_array_new();
    g_autoptr(GPtrArray) undecided = g_ptr_array_new();
    matcher_match(matcher, (yyjson_val *[MATCHER_PARTS]){yyjson_doc_get_root(event)}, hits,
                  undecided);
    for (struct member *m = members; m < members + count; m++) {
        bool is_hit = g_ptr_array_remove_fast(hits, m);
        if (m->verdict != VERDICT_UNDECIDED && !g_ptr_array_find(undecided, m, NULL))
            g_assert_cmpint(is_hit, ==, m->verdict == VERDICT_YES);
    }
    g_assert_cmpuint(hits->len, ==, 0);
}

static void run_pattern(struct input *in) {
    struct slice text = input_take_line(in);
    g_autoptr(yyjson_doc) event = read_json(json_is_valid(text) ? text : SLICE("{}"));
    struct matcher *matcher = matcher_new();
    struct member members[PATTERNS_MAX];
    size_t count = 0;
    while (in->rest.size > 0 && count < PATTERNS_MAX) {
        struct member *m = &members[count];
        if (!(m->pattern = compile_pattern(input_take_line(in))))
            continue;
        m->entry =
            matcher_add(matcher, (const struct event_pattern *[MATCHER_PARTS]){m->pattern}, m);
        judge_alone(m, event, &in->arena);
        count++;
    }
    for (size_t i = 0; i < count; i++) {
        check_combined(matcher, members + i, count - i, event);
        matcher_remove(matcher, members[i].entry);
        pattern_free(members[i].pattern);
    }
    g_assert_false(matcher_reads(matcher, 0));
    matcher_free(matcher);
}

const struct fuzz_target fuzz_pattern = {.run = run_pattern};

/* == jsonata ==
 * A line of JSON, and then an expression to evaluate on it. */

/* Short, so that endless expressions do not take up the run. */
#define TIME_US 20000

static void check_error(const struct jsonata_error *error) {
    g_assert_cmpuint(strlen(error->code), ==, 5);
    g_assert_true(text_is_utf8(slice_from_string(error->text)));
}

static void evaluate(struct jsonata_machine *m, const struct jsonata *expression) {
    struct jsonata_limits limits = JSONATA_LIMITS;
    limits.time_us = TIME_US;
    struct jsonata_result result;
    struct jsonata_error error;
    if (jsonata_evaluate(m, expression, limits, &result, &error) < 0) {
        check_error(&error);
        return;
    }
    g_assert_true(text_is_utf8(result.text));
    g_assert_cmpuint(result.text.size, <=, limits.bytes);
    if (result.kind != JSONATA_NOTHING && result.kind != JSONATA_STRING)
        g_assert_true(json_is_valid(result.text));
}

static void run_jsonata(struct input *in) {
    struct slice json = input_take_line(in);
    struct jsonata *expression;
    struct jsonata_error error;
    if (jsonata_compile(input_take_rest(in), &expression, &error) < 0) {
        check_error(&error);
        return;
    }
    struct jsonata_machine *m = jsonata_machine_new();
    jsonata_reset(m, 1700000000123);
    if (jsonata_bind(m, NULL, json, &error) < 0 || jsonata_bind(m, "events", json, &error) < 0)
        check_error(&error);
    evaluate(m, expression);
    jsonata_machine_free(m);
    jsonata_free(expression);
}

const struct fuzz_target fuzz_jsonata = {.run = run_jsonata};

/* == template ==
 * Lines: an event, and the paths named a and b. The rest is a template, for a rule and a pipe. */

#define EFFORT 100000

static void render_template(const struct template *t, yyjson_doc *event) {
    AUTO_BUFFER out = {0};
    struct template_input input = {yyjson_doc_get_root(event), 1700000000123, EFFORT};
    if (!t || template_render(t, &input, &out) < 0)
        return;
    g_assert_true(text_is_utf8(buffer_slice(&out)));
    yyjson_doc *doc = yyjson_read(buffer_string(&out), out.size, YYJSON_READ_NUMBER_AS_RAW);
    g_assert_true(doc || !template_is_json(t));
    yyjson_doc_free(doc);
}

static void run_template(struct input *in) {
    if (!text_is_utf8(in->rest))
        return;
    struct slice json = input_take_line(in);
    json = json_is_valid(json) ? json : SLICE("{}");
    yyjson_doc *event = yyjson_read(json.data, json.size, YYJSON_READ_NUMBER_AS_RAW);
    struct pair paths[] = {{.key = SLICE("a")}, {.key = SLICE("b")}};
    for (size_t i = 0; i < G_N_ELEMENTS(paths); i++) {
        paths[i].value = input_take_line(in);
        render_template(template_of_path(paths[i].value, i == 0, &in->arena), event);
    }
    struct slice text = input_take_rest(in);
    render_template(template_of_constant(text, &in->arena), event);

    struct pair constant = {SLICE("rule-name"), SLICE("a \"name\"")};
    const struct template_names names[] = {
        {"aws.events.", LIST(&constant, 1), LIST(paths, 2), false},
        {"aws.pipes.", LIST(&constant, 1), .is_for_pipe = true},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        struct template *t;
        struct error error;
        if (!is_refusal(template_compile(text, &names[i], &in->arena, &t, &error), &error))
            render_template(t, event);
    }
    yyjson_doc_free(event);
}

const struct fuzz_target fuzz_template = {.run = run_template};

/* == schedule ==
 * A line with a cron or rate expression, and then bytes that choose the time. */

#define SPAN_MS (10 * MINUTE_MS)

static void run_schedule(struct input *in) {
    struct schedule s;
    if (!schedule_parse(input_take_line(in), &s))
        return;
    uint32_t steps;
    input_take_into(in, &steps, sizeof steps);
    int64_t now_ms = DAY_MS + steps * 2003LL; /* Up to the year 2242. */
    int64_t since_ms = now_ms - input_take_byte(in) * HOUR_MS;
    int64_t after_ms = now_ms - SPAN_MS;
    int64_t tick_ms, again_ms;
    if (!schedule_last_tick(&s, since_ms, after_ms, now_ms, &tick_ms))
        return;
    g_assert_true(after_ms < tick_ms && tick_ms <= now_ms);
    g_assert_cmpint(s.period_ms ? (tick_ms - since_ms) % s.period_ms : tick_ms % MINUTE_MS, ==, 0);

    /* A tick is due from its own moment on, and only once. */
    g_assert_true(schedule_last_tick(&s, since_ms, tick_ms - 1, tick_ms, &again_ms));
    g_assert_cmpint(again_ms, ==, tick_ms);
    g_assert_false(schedule_last_tick(&s, since_ms, tick_ms, now_ms, &again_ms));
}

const struct fuzz_target fuzz_schedule = {.run = run_schedule};
