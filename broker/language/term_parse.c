/* Reads terms from JSON. Most reasons are worded as AWS words them. */
#include "broker/language/term.h"

#include <math.h>

#include "broker/language/cidr.h"
#include "broker/language/lexicon.h"

#define REFUSE(error, ...) error_set(error, EINVAL, __VA_ARGS__)
#define BAD_ANYTHING_BUT "Value of anything-but must be an array or single string/number value."

typedef int operand_parser(struct arena *arena, yyjson_val *operand, struct term *term,
                           struct error *error);

static struct term literal_of(struct arena *arena, yyjson_val *json) {
    struct term term = {TERM_LITERAL, .literal = value_of(json)};
    if (term.literal.type == VALUE_STRING)
        term.literal.text = arena_copy(arena, term.literal.text);
    return term;
}

/* An operator's name and operand are an object's only member. Its first fault is looked for before
 * a second member is, since that comes first in the text. */
static int open_operator(yyjson_val *object, struct slice *ret_name, yyjson_val **ret_operand,
                         struct error *error) {
    yyjson_obj_iter members = yyjson_obj_iter_with(object);
    yyjson_val *key = yyjson_obj_iter_next(&members);
    if (!key)
        return REFUSE(error, "Empty objects are not allowed");
    *ret_name = string_of(key);
    *ret_operand = yyjson_obj_iter_get_val(key);
    return 0;
}

static int close_operator(yyjson_val *object, struct error *error) {
    if (yyjson_obj_size(object) > 1)
        return REFUSE(error, "Only one key allowed in match expression");
    return 0;
}

/* For any `term->kind` whose operand is a string. */
static int parse_text(struct arena *arena, yyjson_val *operand, const char *name, struct term *term,
                      struct error *error) {
    if (!yyjson_is_str(operand))
        return REFUSE(error, "%s match pattern must be a string", name);
    struct slice text = string_of(operand);
    if (term->kind == TERM_WILDCARD)
        return wildcard_parse(arena, text, &term->wildcard, error);
    if (term->kind == TERM_CIDR)
        return cidr_parse(arena, text, &term->text, error);
    if (term->kind == TERM_LITERAL)
        *term = literal_of(arena, operand);
    else
        term->text = arena_copy(arena, text);
    return 0;
}

static int parse_affix(struct arena *arena, yyjson_val *operand, struct term *term,
                       struct error *error) {
    bool is_prefix = term->kind == TERM_PREFIX;
    if (!yyjson_is_obj(operand))
        return parse_text(arena, operand, is_prefix ? "prefix" : "suffix", term, error);
    struct slice name;
    yyjson_val *inner;
    int r = open_operator(operand, &name, &inner, error);
    if (r < 0)
        return r;
    if (!slice_is(name, "equals-ignore-case"))
        return REFUSE(error, "Unsupported %s pattern: %.*s", is_prefix ? "prefix" : "suffix",
                      SLICE_ARGS(name));
    term->kind = is_prefix ? TERM_ANY_CASE_PREFIX : TERM_ANY_CASE_SUFFIX;
    r = parse_text(arena, inner, "equals-ignore-case", term, error);
    return r < 0 ? r : close_operator(operand, error);
}

static bool is_sign(yyjson_val *json, const char *strict, const char *inclusive) {
    return yyjson_equals_str(json, strict) || yyjson_equals_str(json, inclusive);
}

/* Narrows `range` by a sign, which is valid, and the number after it. */
static int parse_bound(yyjson_val *sign, yyjson_val *number, struct range *range,
                       struct error *error) {
    const char *name = yyjson_get_str(sign);
    if (!yyjson_is_num(number))
        return REFUSE(error, "Value of %s must be numeric", name);
    double bound = value_of(number).number;
    bool inclusive = strchr(name, '=');
    if (name[0] != '<')
        range->low = inclusive ? bound : nextafter(bound, INFINITY);
    if (name[0] != '>')
        range->high = inclusive ? bound : nextafter(bound, -INFINITY);
    return 0;
}

static int parse_numeric(struct arena *arena, yyjson_val *operand, struct term *term,
                         struct error *error) {
    if (!yyjson_is_arr(operand))
        return REFUSE(error, "Value of numeric must be an array.");
    yyjson_val *sign = yyjson_arr_get(operand, 0), *number = yyjson_arr_get(operand, 1);
    if (!yyjson_is_str(sign))
        return REFUSE(error, "Value of numeric must start with =, <, <=, > or >=");
    bool from_below = is_sign(sign, ">", ">=");
    if (!from_below && !is_sign(sign, "<", "<=") && !yyjson_equals_str(sign, "="))
        return REFUSE(error, "Unrecognized numeric range operator: %s", yyjson_get_str(sign));
    term->range = (struct range){-INFINITY, INFINITY};
    int r = parse_bound(sign, number, &term->range, error);
    if (r < 0)
        return r;
    size_t used = 2;
    if (from_below && yyjson_arr_size(operand) > used) {
        yyjson_val *top_sign = yyjson_arr_get(operand, 2), *top = yyjson_arr_get(operand, 3);
        if (!yyjson_is_str(top_sign))
            return REFUSE(error, "A numeric range must go on with < or <=");
        if (!is_sign(top_sign, "<", "<="))
            return REFUSE(error, "Bad numeric range operator: %s", yyjson_get_str(top_sign));
        r = parse_bound(top_sign, top, &term->range, error);
        if (r < 0)
            return r;
        if (yyjson_get_num(number) >= yyjson_get_num(top))
            return REFUSE(error, "Bottom must be less than top");
        used = 4;
    }
    if (yyjson_arr_size(operand) > used)
        return REFUSE(error, "Too many elements in numeric expression");
    return 0;
}

static int parse_excluded_item(struct arena *arena, yyjson_val *item, struct term *term,
                               struct error *error) {
    switch (term->kind) {
    case TERM_LITERAL:
        if (!yyjson_is_str(item) && !yyjson_is_num(item))
            return REFUSE(error, "Inside anything but list, start|null|boolean is not supported.");
        *term = literal_of(arena, item);
        return 0;
    case TERM_ANY_CASE:
        if (!yyjson_is_str(item))
            return REFUSE(error, "Inside anything-but/equals-ignore-case list, "
                                 "number|start|null|boolean is not supported.");
        return parse_text(arena, item, "equals-ignore-case", term, error);
    case TERM_WILDCARD:
        return parse_text(arena, item, "wildcard", term, error);
    default:
        if (yyjson_equals_str(item, ""))
            return REFUSE(error, "Null prefix/suffix not allowed");
        return parse_text(arena, item, "prefix/suffix", term, error);
    }
}

/* `operand` is one item or a list of them. */
static int parse_excluded(struct arena *arena, yyjson_val *operand, enum term_kind kind,
                          struct term *term, struct error *error) {
    if (yyjson_is_obj(operand))
        return REFUSE(error, BAD_ANYTHING_BUT);
    bool is_list = yyjson_is_arr(operand);
    size_t count = is_list ? yyjson_arr_size(operand) : 1;
    if (count == 0)
        return REFUSE(error, "Empty arrays are not allowed");
    struct term *items = ARENA_NEW(arena, struct term, count);
    yyjson_arr_iter list = yyjson_arr_iter_with(operand);
    for (size_t i = 0; i < count; i++) {
        items[i].kind = kind;
        int r = parse_excluded_item(arena, is_list ? yyjson_arr_iter_next(&list) : operand,
                                    &items[i], error);
        if (r < 0)
            return r;
        if (kind == TERM_LITERAL && items[i].literal.type != items[0].literal.type)
            return REFUSE(error, "Inside anything but list, either all values are number or "
                                 "string, mixed type is not supported");
    }
    term->excluded = terms_arrange(items, count);
    term->lexicon = lexicon_new(arena, items, count);
    return 0;
}

static operand_parser parse_anything_but;

static int parse_exists(struct arena *arena, yyjson_val *operand, struct term *term,
                        struct error *error) {
    if (!yyjson_is_bool(operand))
        return REFUSE(error, "exists match pattern must be either true or false.");
    return 0;
}

static int parse_cidr(struct arena *arena, yyjson_val *operand, struct term *term,
                      struct error *error) {
    return parse_text(arena, operand, "prefix", term, error); /* AWS's slip. */
}

static const struct operator_row {
    const char *name;
    operand_parser *parse; /* NULL if the operand is a string. */
    enum term_kind kind;
    bool can_be_excluded;
} operators[] = {
    {"prefix", parse_affix, TERM_PREFIX, true},
    {"suffix", parse_affix, TERM_SUFFIX, true},
    {"equals-ignore-case", NULL, TERM_ANY_CASE, true},
    {"wildcard", NULL, TERM_WILDCARD, true},
    {"exactly", NULL, TERM_LITERAL, false},
    {"cidr", parse_cidr, TERM_CIDR, false},
    {"numeric", parse_numeric, TERM_RANGE, false},
    {"exists", parse_exists, TERM_EXISTS, false},
    {"anything-but", parse_anything_but, TERM_ANYTHING_BUT, false},
};

static const struct operator_row *find_operator(struct slice name) {
    for (size_t i = 0; i < G_N_ELEMENTS(operators); i++)
        if (slice_is(name, operators[i].name))
            return &operators[i];
    return NULL;
}

static int parse_anything_but(struct arena *arena, yyjson_val *operand, struct term *term,
                              struct error *error) {
    if (yyjson_is_null(operand) || yyjson_is_bool(operand))
        return REFUSE(error, BAD_ANYTHING_BUT);
    if (!yyjson_is_obj(operand))
        return parse_excluded(arena, operand, TERM_LITERAL, term, error);
    struct slice name;
    yyjson_val *inner;
    int r = open_operator(operand, &name, &inner, error);
    if (r < 0)
        return r;
    const struct operator_row *row = find_operator(name);
    if (!row || !row->can_be_excluded)
        return REFUSE(error, "Unsupported anything-but pattern: %.*s", SLICE_ARGS(name));
    r = parse_excluded(arena, inner, row->kind, term, error);
    return r < 0 ? r : close_operator(operand, error);
}

static int parse_term(struct arena *arena, yyjson_val *json, struct term *term,
                      struct error *error) {
    if (yyjson_is_arr(json))
        return REFUSE(error, "Match value must be String, number, true, false, or null");
    if (!yyjson_is_obj(json)) {
        *term = literal_of(arena, json);
        return 0;
    }
    struct slice name;
    yyjson_val *operand;
    int r = open_operator(json, &name, &operand, error);
    if (r < 0)
        return r;
    const struct operator_row *row = find_operator(name);
    if (!row)
        return REFUSE(error, "Unrecognized match type %.*s", SLICE_ARGS(name));
    term->kind = row->kind;
    r = row->parse ? row->parse(arena, operand, term, error)
                   : parse_text(arena, operand, row->name, term, error);
    return r < 0 ? r : close_operator(json, error);
}

int terms_parse(struct arena *arena, yyjson_val *array, struct terms *ret, bool *ret_may_be_absent,
                struct error *error) {
    if (yyjson_arr_size(array) == 0)
        return REFUSE(error, "Empty arrays are not allowed");
    struct term *items = ARENA_NEW(arena, struct term, yyjson_arr_size(array));
    size_t count = 0;
    bool may_be_absent = false;
    yyjson_arr_iter list = yyjson_arr_iter_with(array);
    for (yyjson_val *json; (json = yyjson_arr_iter_next(&list));) {
        int r = parse_term(arena, json, &items[count], error);
        if (r < 0)
            return r;
        if (yyjson_is_false(yyjson_obj_get(json, "exists")))
            may_be_absent = true;
        else
            count++;
    }
    *ret = terms_arrange(items, count);
    *ret_may_be_absent = may_be_absent;
    return 0;
}

bool term_name_is_reserved(struct slice name) {
    static const char *const unused[] = {
        "=",
        "<",
        "<=",
        ">",
        ">=",
        "regex",
        "not-wildcard",
        "not-equals-ignore-case",
        "date-after",
        "date-on-or-after",
        "date-before",
        "date-on-or-before",
        "in-date-range",
        "ip-address-in-range",
        "ip-address-not-in-range",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(unused); i++)
        if (slice_is(name, unused[i]))
            return true;
    return find_operator(name);
}
