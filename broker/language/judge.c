#include "broker/language/judge.h"

#include "broker/language/expansion.h"
#include "broker/language/sweep.h"

/* The search gives way to the sweep once it has cost about as much as that would. */
#define QUICK_STEPS_BASE 2000
#define QUICK_STEPS_PER_LEAF 16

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
    struct sweep *sweep;
    const combination_set *possible; /* What the sweep has left open. */
    size_t visited;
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
    judge->arrays.steps_left -= (int64_t)count;
    for (size_t i = 0; i < count; i++) {
        struct finding *finding = &t->findings[nested[i]];
        const struct condition *condition = &t->pattern->conditions[nested[i]];
        if (finding->listed)
            continue;
        if (judge->arrays.steps_left <= 0)
            return VERDICT_UNDECIDED;
        finding->listed = true;
        uint64_t tests = judge->sieve.tests;
        finding->first_passing = VECTOR_COUNT(&judge->passing, uint32_t);
        sieve_list(&judge->sieve, t->document, t->paths[condition->field], condition,
                   &judge->passing);
        finding->end_passing = VECTOR_COUNT(&judge->passing, uint32_t);
        judge->arrays.steps_left -=
            (int64_t)MAX(judge->sieve.tests - tests, finding->end_passing - finding->first_passing);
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

static void search(struct trial *t, bool (*visit)(void *, const uint16_t *, size_t), size_t steps) {
    t->judge->arrays.document = t->document;
    t->judge->arrays.steps_left = (int64_t)steps;
    t->verdict = VERDICT_NO;
    expansion_run(t->pattern, &(struct expansion){.admit = admit, .visit = visit, .context = t});
}

static bool add_to_sweep(void *context, const uint16_t *conditions, size_t count) {
    sweep_add(((struct trial *)context)->sweep, conditions, count);
    return false;
}

static bool try_if_possible(void *context, const uint16_t *conditions, size_t count) {
    struct trial *t = context;
    size_t number = t->visited++;
    return (*t->possible)[number / 64] >> number % 64 & 1 && try_combination(t, conditions, count);
}

/* Kept apart from the common case, which it would slow. */
G_GNUC_NO_INLINE static enum verdict decide_by_sweep(struct trial *t) {
    t->sweep = sweep_new(t->document, t->pattern, t->paths);
    expansion_run(t->pattern,
                  &(struct expansion){.admit = admit, .visit = add_to_sweep, .context = t});
    combination_set possible;
    bool met = sweep_run(t->sweep, &possible);
    sweep_free(t->sweep);
    if (met)
        return VERDICT_YES;
    size_t steps = JUDGE_STEPS_BASE;
    for (size_t i = 0; i < t->pattern->field_count; i++)
        steps += (size_t)JUDGE_STEPS_PER_LEAF * t->paths[i]->leaf_count;
    t->possible = &possible;
    search(t, try_if_possible, steps);
    return t->verdict;
}

enum verdict judge_decide(struct judge *judge, const struct document *document,
                          const struct event_pattern *pattern, struct path *const *paths) {
    size_t size = pattern->condition_count * sizeof(struct finding);
    struct finding *findings = memset(buffer_reserve(&judge->findings, size), 0, size);
    struct trial t = {judge, document, pattern, paths, .findings = findings};
    size_t leaves = VECTOR_COUNT(&document->leaves, struct leaf);
    if (!judge->always_sweeps)
        search(&t, try_combination, QUICK_STEPS_BASE + QUICK_STEPS_PER_LEAF * leaves);
    if (judge->always_sweeps || t.verdict == VERDICT_UNDECIDED)
        t.verdict = decide_by_sweep(&t);
    vector_clear(&judge->passing);
    return t.verdict;
}

void judge_free(struct judge *judge) {
    sieve_clear(&judge->sieve);
    arrays_free(&judge->arrays);
    buffer_free(&judge->findings);
    buffer_free(&judge->passing);
    buffer_free(&judge->demands);
}
