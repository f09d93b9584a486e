#include "broker/language/expansion.h"

/* The walk runs from the end of the text, so the first array that it meets for a field wins. */
struct walk {
    const struct event_pattern *pattern;
    const struct expansion *expansion;
    uint16_t chosen[PATTERN_CONDITIONS_MAX];
    uint16_t claims[PATTERN_CONDITIONS_MAX]; /* For each field, by the steps passed so far. */
};

static void claim(struct walk *w, const struct step *step, int change) {
    for (size_t i = step->first_condition; i < step->end_condition; i++)
        w->claims[w->pattern->conditions[i].field] += change;
}

static bool walk(struct walk *w, const struct step *from, size_t count, size_t allowance) {
    const struct expansion *x = w->expansion;
    const struct step *step = from;
    for (; step && (!step->branches || step->branch_count > allowance); step = step->before) {
        size_t condition = step->first_condition;
        if (!step->branches && w->claims[w->pattern->conditions[condition].field] == 0) {
            if (x->admit && !x->admit(x->context, condition))
                break;
            w->chosen[count++] = condition;
        }
        claim(w, step, 1);
    }
    if (!step && x->visit(x->context, w->chosen, count))
        return true;
    for (size_t i = 0; step && step->branches && i < step->branch_count; i++)
        if (walk(w, step->branches[i], count,
                 x->combinations_max ? allowance / step->branch_count : allowance))
            return true;
    for (; from != step; from = from->before)
        claim(w, from, -1);
    return false;
}

bool expansion_run(const struct event_pattern *pattern, const struct expansion *expansion) {
    struct walk w;
    w.pattern = pattern;
    w.expansion = expansion;
    memset(w.claims, 0, pattern->field_count * sizeof *w.claims);
    return walk(&w, pattern->last, 0,
                expansion->combinations_max ? expansion->combinations_max : SIZE_MAX);
}
