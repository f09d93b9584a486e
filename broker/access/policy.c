#include "broker/access/policy.h"

#include "broker/access/policy_parts.h"

#define ACTION_BYTES_MAX 128

bool policy_is_public(const struct policy *policy) {
    for (size_t i = 0; i < policy->count; i++) {
        const struct statement *s = &policy->statements[i];
        if (!s->is_deny && s->principals.has_everyone && !conditions_pin_caller(&s->conditions))
            return true;
    }
    return false;
}

static bool covers_caller(const struct principal_set *set, const struct policy_question *question) {
    bool is_listed = set->has_everyone || text_list_has(&set->accounts, question->account) ||
                     text_list_has(&set->arns, question->principal_arn);
    return is_listed != set->is_negated;
}

static bool covers(const struct glob_set *set, struct slice value, bool is_deny,
                   const struct policy_question *question) {
    struct policy_trial trial = {.question = question};
    bool is_listed = false;
    for (size_t i = 0; i < set->count && !is_listed; i++)
        is_listed = glob_matches(&set->items[i], value, &trial);
    return trial.in_doubt ? is_deny : is_listed != set->is_negated;
}

void policy_select(const struct policy *policy, const struct policy_question *question,
                   struct arena *arena, struct policy_selection *selection) {
    if (!policy)
        return;
    char lower[ACTION_BYTES_MAX];
    struct slice action = {lower, question->action.size};
    ASSERT(action.size <= sizeof lower);
    for (size_t i = 0; i < action.size; i++)
        lower[i] = g_ascii_tolower(question->action.data[i]);

    const struct statement **grown = NULL;
    for (size_t i = 0; i < policy->count; i++) {
        const struct statement *s = &policy->statements[i];
        if (!covers(&s->actions, action, s->is_deny, question) ||
            !covers_caller(&s->principals, question) ||
            !covers(&s->resources, question->resource, s->is_deny, question))
            continue;
        if (!grown) {
            grown = arena_alloc(arena, (selection->count + policy->count - i) * sizeof(void *));
            for (size_t k = 0; k < selection->count; k++)
                grown[k] = selection->statements[k];
            selection->statements = grown;
        }
        grown[selection->count++] = s;
        selection->depends_on_event |= s->depends_on_event;
    }
}

static bool spells_out(const struct glob_set *actions, struct slice action) {
    for (size_t i = 0; !actions->is_negated && i < actions->count; i++) {
        if (slice_equal_folded(glob_literal(&actions->items[i]), action))
            return true;
    }
    return false;
}

void policy_keep_explicit(struct policy_selection *selection, struct slice action) {
    size_t count = 0;
    for (size_t i = 0; i < selection->count; i++) {
        const struct statement *s = selection->statements[i];
        if (s->is_deny || spells_out(&s->actions, action))
            selection->statements[count++] = s;
    }
    selection->count = count;
}

enum policy_effect policy_decide(const struct policy_selection *selection,
                                 const struct policy_question *question) {
    struct policy_trial trial = {.question = question};
    enum policy_effect effect = EFFECT_NONE;
    for (size_t i = 0; i < selection->count; i++) {
        const struct statement *s = selection->statements[i];
        if ((!s->is_deny && effect == EFFECT_ALLOW) ||
            !conditions_hold(&s->conditions, s->is_deny, &trial))
            continue;
        if (s->is_deny)
            return EFFECT_DENY;
        effect = EFFECT_ALLOW;
    }
    return effect;
}
