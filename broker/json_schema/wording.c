/* A flaw as a sentence: the field, what it is, and what the contract wants. */
#include "broker/json_schema/rules.h"
#include "protocol/json.h"

#define CHOICES_SHOWN_MAX 5

/* What comes before the keyword's value. */
static const char *const demands[KEY_COUNT] = {
    [KEY_CONST] = "",
    [KEY_MINIMUM] = "at least ",
    [KEY_EXCLUSIVE_MINIMUM] = "more than ",
    [KEY_MAXIMUM] = "at most ",
    [KEY_EXCLUSIVE_MAXIMUM] = "less than ",
    [KEY_MULTIPLE_OF] = "a multiple of ",
    [KEY_MIN_LENGTH] = "at least ",
    [KEY_MAX_LENGTH] = "at most ",
    [KEY_MIN_ITEMS] = "at least ",
    [KEY_MAX_ITEMS] = "at most ",
    [KEY_MIN_PROPERTIES] = "at least ",
    [KEY_MAX_PROPERTIES] = "at most ",
    [KEY_MIN_CONTAINS] = "at least ",
    [KEY_MAX_CONTAINS] = "at most ",
    [KEY_PATTERN] = "a match for ",
    [KEY_FORMAT] = "the format ",
};

/* NULL unless the keyword counts something. */
static const char *unit_of(enum keyword keyword) {
    switch (keyword) {
    case KEY_MIN_LENGTH ... KEY_MAX_LENGTH:
        return "character";
    case KEY_MIN_ITEMS ... KEY_MAX_ITEMS:
        return "item";
    case KEY_MIN_PROPERTIES ... KEY_MAX_PROPERTIES:
        return "field";
    case KEY_CONTAINS ... KEY_MAX_CONTAINS:
        return "matching item";
    default:
        return NULL;
    }
}

static void add_types(struct buffer *out, unsigned types) {
    const char *joint = "";
    for (unsigned i = 0; i < TYPE_COUNT; i++) {
        if (!(types & 1U << i))
            continue;
        const char *name = json_type_names[i];
        buffer_printf(out, "%s%s%s", joint,
                      1U << i == TYPE_NULL   ? ""
                      : strchr("aio", *name) ? "an "
                                             : "a ",
                      name);
        joint = " or ";
    }
}

static void add_choices(struct buffer *out, yyjson_val *choices) {
    size_t i, count;
    yyjson_val *choice;
    yyjson_arr_foreach(choices, i, count, choice) {
        if (i == CHOICES_SHOWN_MAX) {
            buffer_printf(out, " or %zu more", count - i);
            return;
        }
        buffer_add(out, i == 0 ? SLICE("") : i + 1 < count ? SLICE(", ") : SLICE(" or "));
        json_add_brief(out, choice);
    }
}

static void add_demand(struct buffer *out, const struct flaw *flaw) {
    const struct rule *rule = flaw->rule;
    if (rule->keyword == KEY_CONST && yyjson_is_ctn(rule->given)) {
        buffer_add(out, SLICE("the value of its const"));
    } else if (demands[rule->keyword]) {
        buffer_add(out, slice_from_string(demands[rule->keyword]));
        json_add_brief(out, rule->given);
    } else if (rule->keyword == KEY_TYPE) {
        add_types(out, flaw->wanted_types);
    } else if (rule->keyword == KEY_ENUM) {
        add_choices(out, rule->given);
    } else if (rule->keyword == KEY_CONTAINS) {
        buffer_add(out, SLICE("at least 1"));
    } else if (rule->keyword == KEY_UNIQUE_ITEMS) {
        buffer_add(out, SLICE("no item twice"));
    } else if (flaw->count > 0) {
        buffer_printf(out, "it to fit one alternative, and it fits %zu", flaw->count);
    } else {
        buffer_add(out, SLICE("a value that one of its alternatives allows"));
    }
}

void json_add_flaw(struct buffer *out, const struct flaw *flaw, yyjson_val *root,
                   const char *name) {
    size_t start = out->size;
    buffer_add(out, slice_from_string(name));
    json_add_path(out, start, root, flaw->value);
    if (flaw->missing.data) {
        json_add_step(out, start, flaw->missing);
        buffer_add(out, SLICE(" is missing; the contract requires it"));
        if (flaw->key) {
            buffer_add(out, SLICE(" beside "));
            json_add_brief(out, flaw->key);
        }
        return;
    }
    if (flaw->key) {
        json_add_step(out, start, json_string(flaw->key));
        buffer_add(out, SLICE(" has a name that the contract does not allow"));
        return;
    }
    if (out->size == start)
        buffer_add(out, SLICE("the event"));
    const char *unit = flaw->rule ? unit_of(flaw->rule->keyword) : NULL;
    if (unit) {
        buffer_printf(out, " has %zu %s%s", flaw->count, unit, flaw->count == 1 ? "" : "s");
    } else {
        buffer_add(out, SLICE(" is "));
        json_add_brief(out, flaw->value);
    }
    if (!flaw->rule || flaw->rule->keyword == KEY_NOT) {
        buffer_printf(out, "; the contract allows no such %s", flaw->rule ? "value" : "field");
        return;
    }
    buffer_add(out, SLICE("; the contract wants "));
    add_demand(out, flaw);
}
