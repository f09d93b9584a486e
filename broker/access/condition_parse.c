#include "base/text.h"
#include "broker/access/condition.h"
#include "protocol/json.h"

/* A value's quotes and comma. */
#define PUNCTUATION_BYTES 3

static const struct {
    const char *name;
    enum condition_type type;
    bool is_negated;
    unsigned orders;
} operators[] = {
    {"StringEquals", CONDITION_STRING, false, 0},
    {"StringNotEquals", CONDITION_STRING, true, 0},
    {"StringEqualsIgnoreCase", CONDITION_FOLDED, false, 0},
    {"StringNotEqualsIgnoreCase", CONDITION_FOLDED, true, 0},
    {"StringLike", CONDITION_LIKE, false, 0},
    {"StringNotLike", CONDITION_LIKE, true, 0},
    {"NumericEquals", CONDITION_NUMBER, false, ORDER_EQUAL},
    {"NumericNotEquals", CONDITION_NUMBER, true, ORDER_EQUAL},
    {"NumericLessThan", CONDITION_NUMBER, false, ORDER_LESS},
    {"NumericLessThanEquals", CONDITION_NUMBER, false, ORDER_LESS | ORDER_EQUAL},
    {"NumericGreaterThan", CONDITION_NUMBER, false, ORDER_GREATER},
    {"NumericGreaterThanEquals", CONDITION_NUMBER, false, ORDER_GREATER | ORDER_EQUAL},
    {"DateEquals", CONDITION_TIME, false, ORDER_EQUAL},
    {"DateNotEquals", CONDITION_TIME, true, ORDER_EQUAL},
    {"DateLessThan", CONDITION_TIME, false, ORDER_LESS},
    {"DateLessThanEquals", CONDITION_TIME, false, ORDER_LESS | ORDER_EQUAL},
    {"DateGreaterThan", CONDITION_TIME, false, ORDER_GREATER},
    {"DateGreaterThanEquals", CONDITION_TIME, false, ORDER_GREATER | ORDER_EQUAL},
    {"Bool", CONDITION_BOOL, false, 0},
    {"BinaryEquals", CONDITION_BINARY, false, 0},
    {"IpAddress", CONDITION_ADDRESS, false, 0},
    {"NotIpAddress", CONDITION_ADDRESS, true, 0},
    {"ArnEquals", CONDITION_ARN, false, 0},
    {"ArnNotEquals", CONDITION_ARN, true, 0},
    {"ArnLike", CONDITION_ARN, false, 0},
    {"ArnNotLike", CONDITION_ARN, true, 0},
    {"Null", CONDITION_NULL, false, 0},
};

static bool take_prefix(struct slice *text, const char *prefix) {
    bool found = slice_starts_with(*text, slice_from_string(prefix));
    slice_take(text, found ? strlen(prefix) : 0);
    return found;
}

static bool parse_operator(struct slice name, struct condition *c) {
    if (take_prefix(&name, "ForAllValues:"))
        c->quantifier = QUANTIFIER_ALL;
    else if (take_prefix(&name, "ForAnyValue:"))
        c->quantifier = QUANTIFIER_ANY;
    for (size_t i = 0; i < G_N_ELEMENTS(operators); i++) {
        struct slice rest = name;
        if (!take_prefix(&rest, operators[i].name) || (rest.size && !slice_is(rest, "IfExists")))
            continue;
        c->type = operators[i].type;
        c->is_negated = operators[i].is_negated;
        c->orders = operators[i].orders;
        c->if_exists = rest.size;
        return c->type != CONDITION_NULL || (!c->if_exists && c->quantifier == QUANTIFIER_NONE);
    }
    return false;
}

static void add_operand(struct condition *c, union condition_operand operand, struct slice text) {
    c->operands[c->operand_count++] = operand;
    c->weight += text.size + PUNCTUATION_BYTES;
}

static int add_text(struct policy_reader *reader, struct condition *c, struct slice text) {
    enum glob_syntax syntax = c->type == CONDITION_LIKE ? GLOB_WILDCARDS : GLOB_PLAIN;
    /* A variable at the start holds an ARN, whose parts are not known yet. */
    if (c->type == CONDITION_ARN)
        syntax = reader->has_variables && slice_starts_with(text, SLICE("${")) ? GLOB_WILDCARDS
                                                                               : GLOB_ARN;
    struct glob glob;
    int r = glob_parse(reader, text, syntax, &glob);
    if (r < 0)
        return r;
    reader->searches +=
        glob.searches * (c->key.id == CONTEXT_METADATA ? CONDITION_METADATA_SEARCHES : 1);
    if (reader->searches > CONDITION_SEARCHES_MAX)
        return policy_refuse(reader,
                             "a policy's conditions can have at most %d runs of text between two "
                             "stars, with each on metadata counting as %d, and %s goes over that",
                             CONDITION_SEARCHES_MAX, CONDITION_METADATA_SEARCHES,
                             policy_quote(reader, text));
    struct slice literal = glob_literal(&glob);
    if (literal.data && c->type != CONDITION_FOLDED && c->type != CONDITION_BOOL)
        c->literals.items[c->literals.count++] = literal;
    else
        add_operand(c, (union condition_operand){.glob = glob}, text);
    return 0;
}

static int add_binary(struct policy_reader *reader, struct condition *c, struct slice text) {
    size_t size;
    g_autofree guchar *bytes = g_base64_decode(arena_copy(reader->scratch, text).data, &size);
    /* The decoder skips what it does not know. */
    AUTO_BUFFER again = {0};
    text_add_base64(&again, slice_make(bytes, size));
    if (!slice_equal(buffer_slice(&again), text))
        return policy_refuse_text(reader, text, "is not base64");
    c->literals.items[c->literals.count++] = arena_copy(reader->arena, slice_make(bytes, size));
    return 0;
}

static int add_parsed(struct policy_reader *reader, struct condition *c, struct slice text,
                      const char *complaint) {
    union condition_operand operand;
    if (!condition_read_operand(c->type, text, &operand))
        return policy_refuse_text(reader, text, complaint);
    add_operand(c, operand, text);
    return 0;
}

static int add_value(struct policy_reader *reader, struct condition *c, struct slice text) {
    switch (c->type) {
    case CONDITION_BOOL:
    case CONDITION_NULL:
        if (slice_is_folded(text, "true"))
            return add_text(reader, c, SLICE("true"));
        if (slice_is_folded(text, "false"))
            return add_text(reader, c, SLICE("false"));
        return policy_refuse_text(reader, text, "is neither true nor false");
    case CONDITION_BINARY:
        return add_binary(reader, c, text);
    case CONDITION_NUMBER:
        return add_parsed(reader, c, text, "is not a number");
    case CONDITION_TIME:
        return add_parsed(reader, c, text,
                          "is neither a time such as 2027-01-31T12:00:00Z nor seconds since 1970");
    case CONDITION_ADDRESS:
        return add_parsed(reader, c, text, "is not an IP address or CIDR block");
    default:
        return add_text(reader, c, text);
    }
}

static int parse_values(struct policy_reader *reader, yyjson_val *json, struct condition *c) {
    struct text_list values;
    int r = policy_read_list(reader, json, true, &values);
    if (r < 0)
        return r;
    c->literals.items = ARENA_NEW(reader->arena, struct slice, values.count);
    c->operands = ARENA_NEW(reader->arena, union condition_operand, values.count);
    for (size_t i = 0; i < values.count && r >= 0; i++)
        r = add_value(reader, c, values.items[i]);
    text_list_sort(&c->literals);
    return r;
}

/* Adds a condition like `model` for each key. */
static int parse_keys(struct policy_reader *reader, yyjson_val *keys, const struct condition *model,
                      struct condition_list *list) {
    int r = policy_check_object(reader, keys);
    if (r >= 0 && yyjson_obj_size(keys) == 0)
        return policy_refuse(reader, "there is no condition key");
    yyjson_obj_iter members = yyjson_obj_iter_with(keys);
    for (yyjson_val *key; r >= 0 && (key = yyjson_obj_iter_next(&members));) {
        struct condition *c = &list->items[list->count++];
        *c = *model;
        if (!condition_key_parse(reader->arena, json_string(key), &c->key))
            return policy_refuse_text(reader, json_string(key), "is not a known condition key");
        r = parse_values(reader, yyjson_obj_iter_get_val(key), c);
        if (r < 0)
            return policy_blame(reader, policy_quote(reader, json_string(key)), r);
    }
    return r;
}

int conditions_parse(struct policy_reader *reader, yyjson_val *element,
                     struct condition_list *ret) {
    int r = policy_check_object(reader, element);
    if (r < 0)
        return r;
    size_t count = 0;
    yyjson_obj_iter members = yyjson_obj_iter_with(element);
    for (yyjson_val *name; (name = yyjson_obj_iter_next(&members));)
        count += yyjson_obj_size(yyjson_obj_iter_get_val(name));

    struct condition_list list = {ARENA_NEW(reader->arena, struct condition, count), 0};
    members = yyjson_obj_iter_with(element);
    for (yyjson_val *name; (name = yyjson_obj_iter_next(&members));) {
        struct condition model = {0};
        if (!parse_operator(json_string(name), &model))
            return policy_refuse_text(reader, json_string(name), "is not a known operator");
        r = parse_keys(reader, yyjson_obj_iter_get_val(name), &model, &list);
        if (r < 0)
            return policy_blame(reader, yyjson_get_str(name), r);
    }
    *ret = list;
    return 0;
}
