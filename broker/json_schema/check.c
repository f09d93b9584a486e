/* A check stops at the first flaw, and puts that in words only if it is the verdict.
 *
 * `seen` has a mark for each item or member of the value that some keyword has evaluated. It is
 * NULL unless an unevaluatedItems or unevaluatedProperties will ask. */
#include <math.h>

#include "base/text.h"
#include "broker/json_schema/rules.h"
#include "protocol/json.h"

/* In rough nanoseconds. */
#define BUDGET_FOR_EACH_VALUE 200000
#define BUDGET_PER_BYTE 40
#define STEP_COST 5
#define SEARCH_COST 20
#define DIVISION_COST 50

#define DEPTH_MAX 500

struct checker {
    const struct json_schema *schema;
    int64_t budget; /* Once it is negative, everything fails. */
    unsigned depth;
    bool is_too_deep;
    struct flaw flaw;
};

static bool check(struct checker *c, const struct rules *rules, yyjson_val *value, bool *seen);

static bool spend(struct checker *c, size_t cost) {
    c->budget -= (int64_t)cost;
    return c->budget >= 0;
}

static bool judge(struct checker *c, bool holds, const struct rule *rule, yyjson_val *value,
                  size_t count) {
    if (!holds)
        c->flaw = (struct flaw){value, rule, rule->wanted_types, .count = count};
    return holds;
}

static void mark(bool *seen, size_t i) {
    if (seen)
        seen[i] = true;
}

/* What a schema has evaluated counts only if the value satisfies it. */
static bool attempt(struct checker *c, const struct rules *rules, yyjson_val *value, bool *seen) {
    if (!seen)
        return check(c, rules, value, NULL);
    size_t count = yyjson_get_len(value);
    g_autofree bool *own = g_new0(bool, count + 1);
    if (!spend(c, SEARCH_COST + count) || !check(c, rules, value, own))
        return false;
    for (size_t i = 0; i < count; i++)
        seen[i] |= own[i];
    return true;
}

/* Decimal fractions are inexact as doubles, and 19.99 must be a multiple of 0.01. */
static bool is_multiple(long double n, long double of) {
    long double ratio = n / of;
    if (n == floorl(n) && of == floorl(of) && fabsl(ratio) < 0x1p64L)
        return fmodl(n, of) == 0;
    return fabsl(ratio - roundl(ratio)) <= 2 * DBL_EPSILON * fabsl(ratio);
}

static bool fits_number(struct checker *c, const struct rule *rule, yyjson_val *value) {
    if (!spend(c, yyjson_is_raw(value) ? 10 * DIVISION_COST : 0))
        return false;
    long double n = json_number_of(value);
    switch (rule->keyword) {
    case KEY_MINIMUM:
        return n >= rule->number;
    case KEY_EXCLUSIVE_MINIMUM:
        return n > rule->number;
    case KEY_MAXIMUM:
        return n <= rule->number;
    case KEY_EXCLUSIVE_MAXIMUM:
        return n < rule->number;
    case KEY_MULTIPLE_OF:
        return spend(c, DIVISION_COST) && is_multiple(n, rule->number);
    default: {
        int bits = rule->format->integer_bits;
        return !bits || (n == floorl(n) && n >= -ldexpl(1, bits - 1) && n < ldexpl(1, bits - 1));
    }
    }
}

static bool fits_format(struct checker *c, const struct rule *rule, yyjson_val *value) {
    if (!yyjson_is_str(value))
        return fits_number(c, rule, value);
    return !rule->format->admits_text || (spend(c, DIVISION_COST + 2 * yyjson_get_len(value)) &&
                                          rule->format->admits_text(json_string(value)));
}

static bool check_size(struct checker *c, const struct rule *rule, yyjson_val *value) {
    size_t size = yyjson_get_len(value);
    if (yyjson_is_str(value) && spend(c, size))
        size = text_length(json_string(value));
    bool is_least = (rule->keyword - KEY_MIN_LENGTH) % 2 == 0;
    return judge(c, is_least ? size >= rule->number : size <= rule->number, rule, value, size);
}

static bool is_listed(struct checker *c, const struct rule *rule, yyjson_val *value) {
    uint64_t hash = json_hash_of(c->schema, value, &c->budget);
    return bsearch(&hash, rule->hashes, rule->count, sizeof hash, compare_uint64s);
}

static bool is_unique(struct checker *c, yyjson_val *array) {
    size_t i, count = yyjson_arr_size(array);
    if (count < 2 || !spend(c, count * SEARCH_COST))
        return true;
    g_autofree uint64_t *hashes = g_new(uint64_t, count);
    yyjson_val *item;
    yyjson_arr_foreach(array, i, count, item) {
        hashes[i] = json_hash_of(c->schema, item, &c->budget);
    }
    qsort(hashes, count, sizeof *hashes, compare_uint64s);
    for (i = 1; i < count && hashes[i - 1] != hashes[i];)
        i++;
    return i == count;
}

static bool check_items(struct checker *c, const struct rules *rules, const struct rule *rule,
                        yyjson_val *array, bool *seen) {
    const struct rule *prefix = rules_find(rules, KEY_PREFIX_ITEMS);
    size_t i, count, prefix_count = prefix ? prefix->count : 0;
    yyjson_val *item;
    yyjson_arr_foreach(array, i, count, item) {
        if (rule == prefix && i == prefix_count)
            break;
        if (!spend(c, 1))
            return false;
        if (rule != prefix && (i < prefix_count || (rule->keyword != KEY_ITEMS && seen && seen[i])))
            continue;
        if (!check(c, rule->schema ?: rule->members[i].schema, item, NULL))
            return false;
        mark(seen, i);
    }
    return true;
}

static bool check_contains(struct checker *c, const struct rules *rules, const struct rule *rule,
                           yyjson_val *array, bool *seen) {
    size_t i, count, found = 0;
    yyjson_val *item;
    yyjson_arr_foreach(array, i, count, item) {
        if (check(c, rule->schema, item, NULL)) {
            found++;
            mark(seen, i);
        }
    }
    const struct rule *least = rules_find(rules, KEY_MIN_CONTAINS);
    const struct rule *most = rules_find(rules, KEY_MAX_CONTAINS);
    return judge(c, found >= (least ? least->number : 1), least ?: rule, array, found) &&
           (!most || judge(c, found <= most->number, most, array, found));
}

/* These three keywords are checked in one pass. */
static bool check_member(struct checker *c, const struct rules *rules, yyjson_val *key,
                         bool *is_evaluated) {
    const struct rule *named = rules_find(rules, KEY_PROPERTIES);
    const struct rule *patterns = rules_find(rules, KEY_PATTERN_PROPERTIES);
    const struct rule *others = rules_find(rules, KEY_ADDITIONAL_PROPERTIES);
    struct slice name = json_string(key);
    const struct member *m =
        named ? bsearch(&name, named->members, named->count, sizeof *m, compare_slices) : NULL;
    if (!spend(c, SEARCH_COST + name.size / 8) || (m && !check(c, m->schema, key + 1, NULL)))
        return false;
    bool is_known = m;
    for (size_t i = 0; patterns && i < patterns->count && c->budget >= 0; i++) {
        if (!js_regex_test(patterns->members[i].regex, name, &c->budget))
            continue;
        if (!check(c, patterns->members[i].schema, key + 1, NULL))
            return false;
        is_known = true;
    }
    *is_evaluated |= is_known || others;
    return is_known || !others || check(c, others->schema, key + 1, NULL);
}

static bool check_members(struct checker *c, const struct rules *rules, const struct rule *rule,
                          yyjson_val *object, bool *seen) {
    if (rule->keyword <= KEY_ADDITIONAL_PROPERTIES && rule > rules->items &&
        rule[-1].keyword >= KEY_PROPERTIES)
        return true;
    size_t i, count;
    yyjson_val *key, *value;
    yyjson_obj_foreach(object, i, count, key, value) {
        bool is_evaluated = seen && seen[i];
        if (rule->keyword == KEY_PROPERTY_NAMES) {
            if (check(c, rule->schema, key, NULL))
                continue;
            c->flaw = (struct flaw){object, rule, .key = key};
            return false;
        }
        if (rule->keyword != KEY_UNEVALUATED_PROPERTIES
                ? !check_member(c, rules, key, &is_evaluated)
                : !is_evaluated && !check(c, rule->schema, value, NULL))
            return false;
        if (is_evaluated || rule->keyword == KEY_UNEVALUATED_PROPERTIES)
            mark(seen, i);
    }
    return true;
}

static yyjson_val *find_member(struct checker *c, yyjson_val *object, struct slice name) {
    return spend(c, STEP_COST + yyjson_obj_size(object) * (1 + name.size / 64))
               ? yyjson_obj_getn(object, name.data, name.size)
               : NULL;
}

static bool check_required(struct checker *c, const struct rule *rule, yyjson_val *names,
                           yyjson_val *object, yyjson_val *needed_by) {
    size_t i, count;
    yyjson_val *name;
    yyjson_arr_foreach(names, i, count, name) {
        if (find_member(c, object, json_string(name)))
            continue;
        c->flaw = (struct flaw){object, rule, .missing = json_string(name), .key = needed_by};
        return false;
    }
    return true;
}

static bool check_dependencies(struct checker *c, const struct rule *rule, yyjson_val *object,
                               bool *seen) {
    for (size_t i = 0; i < rule->count && c->budget >= 0; i++) {
        const struct member *m = &rule->members[i];
        yyjson_val *value = find_member(c, object, m->name);
        if (value && !(m->schema ? check(c, m->schema, object, seen)
                                 : check_required(c, rule, m->names, object, value - 1)))
            return false;
    }
    return true;
}

/* How likely it is that the alternative with this flaw is the one that was meant. */
static int promise_of(const struct flaw *flaw, yyjson_val *value) {
    enum keyword keyword = flaw->rule ? flaw->rule->keyword : KEY_COUNT;
    return keyword == KEY_TYPE && flaw->value == value   ? 0
           : keyword == KEY_CONST || keyword == KEY_ENUM ? 1
                                                         : 2;
}

static bool check_alternatives(struct checker *c, const struct rule *rule, yyjson_val *value,
                               bool *seen) {
    struct flaw best = {0};
    size_t found = 0, ties = 0;
    for (size_t i = 0; i < rule->count; i++) {
        found += attempt(c, rule->members[i].schema, value, seen);
        if (c->budget < 0 || (found > 0 && !seen && rule->keyword == KEY_ANY_OF))
            break;
        if (found > 0)
            continue;
        int lead = i == 0 ? 1
                          : promise_of(&c->flaw, value) - promise_of(&best, value)
                                ?: COMPARE(c->flaw.value, best.value);
        ties = lead > 0 ? 0 : ties + (lead == 0);
        if (lead > 0)
            best = c->flaw;
        else if (lead == 0)
            best.wanted_types |= c->flaw.wanted_types;
    }
    if (found > 0)
        return judge(c, found == 1 || rule->keyword == KEY_ANY_OF, rule, value, found);
    bool is_unclear = ties > 0 && promise_of(&best, value) == 1;
    c->flaw = is_unclear ? (struct flaw){.value = best.value, .rule = rule} : best;
    return false;
}

static bool check_rule(struct checker *c, const struct rules *rules, const struct rule *rule,
                       yyjson_val *value, bool *seen) {
    switch (rule->keyword) {
    case KEY_TYPE:
        return judge(c, json_types_of(value) & rule->wanted_types, rule, value, 0);
    case KEY_CONST:
    case KEY_ENUM:
        return judge(c, is_listed(c, rule, value), rule, value, 0);
    case KEY_MINIMUM ... KEY_MULTIPLE_OF:
        return judge(c, fits_number(c, rule, value), rule, value, 0);
    case KEY_MIN_LENGTH ... KEY_MAX_PROPERTIES:
        return check_size(c, rule, value);
    case KEY_PATTERN:
        return judge(c, js_regex_test(rule->regex, json_string(value), &c->budget), rule, value, 0);
    case KEY_FORMAT:
        return judge(c, fits_format(c, rule, value), rule, value, 0);
    case KEY_PREFIX_ITEMS:
    case KEY_ITEMS:
    case KEY_UNEVALUATED_ITEMS:
        return check_items(c, rules, rule, value, seen);
    case KEY_CONTAINS:
        return check_contains(c, rules, rule, value, seen);
    case KEY_UNIQUE_ITEMS:
        return judge(c, yyjson_is_false(rule->given) || is_unique(c, value), rule, value, 0);
    case KEY_PROPERTIES ... KEY_PROPERTY_NAMES:
    case KEY_UNEVALUATED_PROPERTIES:
        return check_members(c, rules, rule, value, seen);
    case KEY_REQUIRED:
        return check_required(c, rule, rule->given, value, NULL);
    case KEY_DEPENDENT_REQUIRED ... KEY_DEPENDENCIES:
        return check_dependencies(c, rule, value, seen);
    case KEY_REF:
        return check(c, rule->schema, value, seen);
    case KEY_ALL_OF:
        for (size_t i = 0; i < rule->count; i++) {
            if (!check(c, rule->members[i].schema, value, seen))
                return false;
        }
        return true;
    case KEY_ANY_OF:
    case KEY_ONE_OF:
        return check_alternatives(c, rule, value, seen);
    case KEY_NOT:
        return judge(c, !check(c, rule->schema, value, NULL), rule, value, 0);
    default: {
        const struct rule *branch =
            rules_find(rules, attempt(c, rule->schema, value, seen) ? KEY_THEN : KEY_ELSE);
        return !branch || check(c, branch->schema, value, seen);
    }
    }
}

static bool check(struct checker *c, const struct rules *rules, yyjson_val *value, bool *seen) {
    if (c->depth == DEPTH_MAX) {
        c->is_too_deep = true;
        c->budget = -1;
    }
    if (!spend(c, STEP_COST * (1 + rules->count)) || yyjson_is_false(rules->given)) {
        c->flaw = (struct flaw){.value = value};
        return false;
    }
    unsigned types = json_types_of(value);
    if (rules->passes_null && types == TYPE_NULL)
        return true;
    /* It sees only its own marks, and if it holds has evaluated everything. */
    bool asks =
        yyjson_is_ctn(value) &&
        rules_find(rules, types == TYPE_ARRAY ? KEY_UNEVALUATED_ITEMS : KEY_UNEVALUATED_PROPERTIES);
    size_t count = asks ? yyjson_get_len(value) : 0;
    g_autofree bool *own = asks ? g_new0(bool, count + 1) : NULL;
    bool holds = spend(c, count);
    c->depth++;
    for (size_t i = 0; holds && i < rules->count; i++) {
        const struct rule *rule = &rules->items[i];
        holds = !(rule->types & types) || check_rule(c, rules, rule, value, own ?: seen);
    }
    c->depth--;
    if (holds && seen)
        memset(seen, true, count);
    return holds;
}

bool json_schema_check(const struct json_schema *schema, yyjson_val *value, const char *name,
                       size_t text_bytes, int64_t *allowance, struct buffer *why) {
    int64_t budget = MIN(BUDGET_FOR_EACH_VALUE + BUDGET_PER_BYTE * (int64_t)text_bytes, *allowance);
    struct checker c = {schema, .budget = budget};
    bool holds = check(&c, schema->root, value, NULL);
    *allowance -= budget - c.budget;
    if (c.budget < 0)
        buffer_printf(why, "%s %s to check against the contract", name ?: "the event",
                      c.is_too_deep ? "is nested too deeply" : "takes too much work");
    else if (!holds)
        json_add_flaw(why, &c.flaw, value, name);
    return holds && c.budget >= 0;
}
