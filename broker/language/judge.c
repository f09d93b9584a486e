#include "broker/language/judge.h"

#include "broker/language/expansion.h"

/* Lists of passing leaves are forgotten when they outgrow this. */
#define PASSING_BYTES_MAX (16 * MiB)

/* After this many combinations fail, it is worth asking whether all will. */
#define FAILURES_BEFORE_DOUBT 2

/* What is known of one condition. Combinations share it, so no leaf is tested twice for each. */
struct finding {
    enum condition_state state;
    bool listed;
    uint32_t first_passing; /* In the judge's `passing`, once listed. */
    uint32_t end_passing;
};

struct trial {
    struct judge *judge;
    const struct document *document;
    const struct event_pattern *pattern;
    struct path *const *paths;
    struct finding *findings;
    enum verdict verdict;
    unsigned failures;
};

enum condition_state judge_condition(struct sieve *sieve, const struct document *document,
                                     const struct path *path, const struct condition *condition) {
    if (path->leaf_count == 0 ? condition->may_be_absent
                              : sieve_any(sieve, document, path, condition))
        return CONDITION_HOLDS;
    return condition->may_be_absent && path->nested ? CONDITION_HOLDS_IF_HIDDEN : CONDITION_FAILS;
}

static bool admit(void *context, size_t index) {
    struct trial *t = context;
    struct finding *finding = &t->findings[index];
    const struct condition *condition = &t->pattern->conditions[index];
    if (finding->state == CONDITION_UNTESTED)
        finding->state =
            judge_condition(&t->judge->sieve, t->document, t->paths[condition->field], condition);
    return finding->state != CONDITION_FAILS;
}

static int compare_demands(const void *a, const void *b) {
    return COMPARE(((const struct demand *)a)->field, ((const struct demand *)b)->field);
}

static enum verdict check_arrays(struct trial *t, const uint16_t *nested, size_t count) {
    struct judge *judge = t->judge;
    if (judge->passing.size > PASSING_BYTES_MAX) {
        judge->passing.size = 0;
        for (size_t i = 0; i < t->pattern->condition_count; i++)
            t->findings[i].listed = false;
    }
    for (size_t i = 0; i < count; i++) {
        struct finding *finding = &t->findings[nested[i]];
        const struct condition *condition = &t->pattern->conditions[nested[i]];
        if (finding->listed)
            continue;
        finding->listed = true;
        finding->first_passing = VECTOR_COUNT(&judge->passing, uint32_t);
        sieve_list(&judge->sieve, t->document, t->paths[condition->field], condition,
                   &judge->passing);
        finding->end_passing = VECTOR_COUNT(&judge->passing, uint32_t);
    }
    const uint32_t *passing = (const void *)buffer_slice(&judge->passing).data;
    judge->demands.size = 0;
    for (size_t i = 0; i < count; i++) {
        const struct finding *finding = &t->findings[nested[i]];
        const struct condition *condition = &t->pattern->conditions[nested[i]];
        *VECTOR_PUSH(&judge->demands, struct demand) = (struct demand){
            .field = condition->field,
            .mode = condition->may_be_absent ? DEMAND_LEAF_OR_ABSENCE : DEMAND_LEAF,
            .passing = {passing + finding->first_passing, passing + finding->end_passing},
            .all = document_leaves_at(t->document, t->paths[condition->field]),
        };
    }
    vector_sort(&judge->demands, sizeof(struct demand), compare_demands);
    return arrays_solve(&judge->arrays, VECTOR_ITEMS(&judge->demands, struct demand), count);
}

/* Absence is left out, since the leaves that a combination adds may be what brings it about. */
static bool leaves_clash(void *context, const uint16_t *conditions, size_t count) {
    struct trial *t = context;
    uint16_t nested[PATTERN_CONDITIONS_MAX];
    size_t nested_count = 0;
    for (size_t i = 0; i < count; i++) {
        const struct condition *condition = &t->pattern->conditions[conditions[i]];
        if (t->paths[condition->field]->nested && !condition->may_be_absent)
            nested[nested_count++] = conditions[i];
    }
    return nested_count > 1 && check_arrays(t, nested, nested_count) == VERDICT_NO;
}

/* Whether the conditions outside every $or fail by themselves. */
static bool is_hopeless(struct trial *t) {
    return expansion_run(
        t->pattern,
        &(struct expansion){.visit = leaves_clash, .context = t, .combinations_max = 1});
}

static bool try_combination(void *context, const uint16_t *conditions, size_t count) {
    struct trial *t = context;
    uint16_t nested[PATTERN_CONDITIONS_MAX];
    size_t nested_count = 0;
    for (size_t i = 0; i < count; i++)
        if (t->paths[t->pattern->conditions[conditions[i]].field]->nested)
            nested[nested_count++] = conditions[i];
    if (nested_count > 1)
        t->verdict = check_arrays(t, nested, nested_count);
    else if (nested_count == 0 || t->findings[nested[0]].state == CONDITION_HOLDS)
        t->verdict = VERDICT_YES;
    return t->verdict != VERDICT_NO || (++t->failures == FAILURES_BEFORE_DOUBT && is_hopeless(t));
}

enum verdict judge_decide(struct judge *judge, const struct document *document,
                          const struct event_pattern *pattern, struct path *const *paths) {
    size_t size = pattern->condition_count * sizeof(struct finding);
    struct finding *findings = memset(buffer_reserve(&judge->findings, size), 0, size);
    struct trial trial = {judge, document, pattern, paths, findings, VERDICT_NO, 0};
    arrays_begin(&judge->arrays, document);
    expansion_run(pattern,
                  &(struct expansion){.admit = admit, .visit = try_combination, .context = &trial});
    vector_clear(&judge->passing);
    return trial.verdict;
}

void judge_free(struct judge *judge) {
    sieve_clear(&judge->sieve);
    arrays_free(&judge->arrays);
    buffer_free(&judge->findings);
    buffer_free(&judge->passing);
    buffer_free(&judge->demands);
}
