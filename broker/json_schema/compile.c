/* Only what the root reaches is compiled, each subschema once, from a list rather than the stack.
 */
#include "base/text.h"
#include "broker/json_schema/rules.h"
#include "protocol/json.h"

#define CHAIN_MAX 64
/* The members and items that all its references may pass on their way. */
#define REFERENCE_STEPS_MAX 4000000

enum operand {
    TYPES,
    VALUE,
    VALUES,
    NUMBER,
    COUNT,
    FLAG,
    REGEX,
    FORMAT,
    NAMES,
    REFERENCE,
    SCHEMA,
    SCHEMAS,
    NAMED_SCHEMAS,
    PATTERN_SCHEMAS,
    DEPENDENCIES,
};

#define ANY_TYPE ((1U << TYPE_COUNT) - 1)

static const struct {
    const char *name;
    enum operand operand;
    unsigned types;
} keywords[KEY_COUNT] = {
    [KEY_TYPE] = {"type", TYPES, ANY_TYPE},
    [KEY_CONST] = {"const", VALUE, ANY_TYPE},
    [KEY_ENUM] = {"enum", VALUES, ANY_TYPE},
    [KEY_MINIMUM] = {"minimum", NUMBER, TYPE_NUMBER},
    [KEY_EXCLUSIVE_MINIMUM] = {"exclusiveMinimum", NUMBER, TYPE_NUMBER},
    [KEY_MAXIMUM] = {"maximum", NUMBER, TYPE_NUMBER},
    [KEY_EXCLUSIVE_MAXIMUM] = {"exclusiveMaximum", NUMBER, TYPE_NUMBER},
    [KEY_MULTIPLE_OF] = {"multipleOf", NUMBER, TYPE_NUMBER},
    [KEY_MIN_LENGTH] = {"minLength", COUNT, TYPE_STRING},
    [KEY_MAX_LENGTH] = {"maxLength", COUNT, TYPE_STRING},
    [KEY_MIN_ITEMS] = {"minItems", COUNT, TYPE_ARRAY},
    [KEY_MAX_ITEMS] = {"maxItems", COUNT, TYPE_ARRAY},
    [KEY_MIN_PROPERTIES] = {"minProperties", COUNT, TYPE_OBJECT},
    [KEY_MAX_PROPERTIES] = {"maxProperties", COUNT, TYPE_OBJECT},
    [KEY_PATTERN] = {"pattern", REGEX, TYPE_STRING},
    [KEY_FORMAT] = {"format", FORMAT, TYPE_STRING | TYPE_NUMBER},
    [KEY_PREFIX_ITEMS] = {"prefixItems", SCHEMAS, TYPE_ARRAY},
    [KEY_ITEMS] = {"items", SCHEMA, TYPE_ARRAY},
    [KEY_ADDITIONAL_ITEMS] = {"additionalItems", SCHEMA, 0},
    [KEY_CONTAINS] = {"contains", SCHEMA, TYPE_ARRAY},
    [KEY_MIN_CONTAINS] = {"minContains", COUNT, 0},
    [KEY_MAX_CONTAINS] = {"maxContains", COUNT, 0},
    [KEY_UNIQUE_ITEMS] = {"uniqueItems", FLAG, TYPE_ARRAY},
    [KEY_PROPERTIES] = {"properties", NAMED_SCHEMAS, TYPE_OBJECT},
    [KEY_PATTERN_PROPERTIES] = {"patternProperties", PATTERN_SCHEMAS, TYPE_OBJECT},
    [KEY_ADDITIONAL_PROPERTIES] = {"additionalProperties", SCHEMA, TYPE_OBJECT},
    [KEY_PROPERTY_NAMES] = {"propertyNames", SCHEMA, TYPE_OBJECT},
    [KEY_REQUIRED] = {"required", NAMES, TYPE_OBJECT},
    [KEY_DEPENDENT_REQUIRED] = {"dependentRequired", DEPENDENCIES, TYPE_OBJECT},
    [KEY_DEPENDENT_SCHEMAS] = {"dependentSchemas", NAMED_SCHEMAS, TYPE_OBJECT},
    [KEY_DEPENDENCIES] = {"dependencies", DEPENDENCIES, TYPE_OBJECT},
    [KEY_REF] = {"$ref", REFERENCE, ANY_TYPE},
    [KEY_ALL_OF] = {"allOf", SCHEMAS, ANY_TYPE},
    [KEY_ANY_OF] = {"anyOf", SCHEMAS, ANY_TYPE},
    [KEY_ONE_OF] = {"oneOf", SCHEMAS, ANY_TYPE},
    [KEY_NOT] = {"not", SCHEMA, ANY_TYPE},
    [KEY_IF] = {"if", SCHEMA, ANY_TYPE},
    [KEY_THEN] = {"then", SCHEMA, 0},
    [KEY_ELSE] = {"else", SCHEMA, 0},
    [KEY_UNEVALUATED_ITEMS] = {"unevaluatedItems", SCHEMA, TYPE_ARRAY},
    [KEY_UNEVALUATED_PROPERTIES] = {"unevaluatedProperties", SCHEMA, TYPE_OBJECT},
};

/* These constrain nothing, and nor does any that starts with x-. */
static const char *const annotations[] = {"$schema",
                                          "$id",
                                          "id",
                                          "$anchor",
                                          "$comment",
                                          "$defs",
                                          "definitions",
                                          "components",
                                          "title",
                                          "description",
                                          "default",
                                          "example",
                                          "examples",
                                          "deprecated",
                                          "readOnly",
                                          "writeOnly",
                                          "contentEncoding",
                                          "contentMediaType",
                                          "contentSchema",
                                          "discriminator",
                                          "externalDocs",
                                          "xml",
                                          NULL};

struct compiler {
    struct json_schema *schema;
    yyjson_val *document;
    struct rules **by_place; /* For each of the document's values. */
    struct rules *first, **last;
    size_t effort;
    size_t reference_steps;
    bool has_reference;
    yyjson_val *inner_id; /* It would change what a reference means. */
    struct error *error;
};

static int refuse(struct compiler *c, yyjson_val *at, const char *complaint) {
    AUTO_BUFFER path = {0};
    json_add_path(&path, 0, c->document, at);
    return error_set(c->error, EINVAL, "%s %s", path.size > 0 ? buffer_string(&path) : "it",
                     complaint);
}

static int demand(struct compiler *c, bool holds, yyjson_val *at, const char *complaint) {
    return holds ? 0 : refuse(c, at, complaint);
}

static struct rules *rules_at(struct compiler *c, yyjson_val *value) {
    struct rules **rules = &c->by_place[value - c->document];
    if (!*rules) {
        *rules = *c->last = ARENA_NEW(&c->schema->arena, struct rules, 1);
        (*rules)->given = value;
        c->last = &(*rules)->next;
    }
    return *rules;
}

static int read_types(struct compiler *c, struct rule *rule) {
    bool is_list = yyjson_is_arr(rule->given);
    yyjson_val *name = rule->given + is_list;
    for (size_t left = is_list ? yyjson_arr_size(rule->given) : 1; left > 0; left--, name++) {
        size_t type = 0;
        while (type < TYPE_COUNT && !yyjson_equals_str(name, json_type_names[type]))
            type++;
        if (type == TYPE_COUNT)
            return refuse(c, name,
                          "must be object, array, string, number, integer, boolean or null");
        rule->wanted_types |= 1U << type;
    }
    return demand(c, rule->wanted_types, rule->given, "must not be empty");
}

static int read_values(struct compiler *c, struct rule *rule, bool is_list) {
    rule->count = is_list ? yyjson_arr_size(rule->given) : 1;
    if (rule->count == 0)
        return refuse(c, rule->given, "must be an array that is not empty");
    rule->hashes = ARENA_NEW(&c->schema->arena, uint64_t, rule->count);
    yyjson_val *value = rule->given + is_list;
    for (size_t i = 0; i < rule->count; i++, value = unsafe_yyjson_get_next(value))
        rule->hashes[i] = json_hash_of(c->schema, value, &(int64_t){0});
    qsort(rule->hashes, rule->count, sizeof *rule->hashes, compare_uint64s);
    return 0;
}

static int read_number(struct compiler *c, struct rule *rule, bool is_count) {
    unsigned types = json_types_of(rule->given);
    rule->number = types & TYPE_NUMBER ? json_number_of(rule->given) : 0;
    if (is_count)
        return demand(c, types & TYPE_INTEGER && rule->number >= 0, rule->given,
                      "must be a whole number, 0 or more");
    if (rule->keyword == KEY_MULTIPLE_OF)
        return demand(c, rule->number > 0, rule->given, "must be a number above 0");
    return demand(c, types & TYPE_NUMBER, rule->given, "must be a number");
}

static int read_regex(struct compiler *c, yyjson_val *pattern, yyjson_val *at,
                      const struct js_regex **ret) {
    if (!yyjson_is_str(pattern))
        return refuse(c, at, "must be a string");
    struct js_regex *regex;
    struct jsonata_error cause;
    if (js_regex_compile(json_string(pattern), &c->effort, &regex, &cause) < 0) {
        g_autofree char *complaint = g_strconcat("is refused: ", cause.text, NULL);
        return refuse(c, at, complaint);
    }
    g_ptr_array_add(c->schema->regexes, regex);
    *ret = regex;
    return 0;
}

static int read_format(struct compiler *c, struct rule *rule) {
    if (!yyjson_is_str(rule->given))
        return refuse(c, rule->given, "must be a string");
    rule->format = json_format_named(json_string(rule->given));
    AUTO_BUFFER complaint = {0};
    buffer_add(&complaint, SLICE("is "));
    json_add_brief(&complaint, rule->given);
    buffer_add(&complaint, SLICE(", which Trestle cannot check"));
    return demand(c, rule->format, rule->given, buffer_string(&complaint));
}

static int check_names(struct compiler *c, yyjson_val *names) {
    bool is_sound = yyjson_is_arr(names);
    for (size_t i = 0; is_sound && i < yyjson_arr_size(names); i++)
        is_sound = yyjson_is_str(names + 1 + i);
    return demand(c, is_sound, names, "must be an array of strings");
}

/* NULL if there is nothing there. */
static yyjson_val *follow(struct compiler *c, const char *pointer) {
    yyjson_val *at = c->document;
    while (at && *pointer) {
        const char *end = strchrnul(pointer + 1, '/');
        c->reference_steps += yyjson_is_ctn(at) ? yyjson_get_len(at) : 0;
        at = yyjson_ptr_getn(at, pointer, end - pointer);
        pointer = end;
    }
    return at;
}

static int read_reference(struct compiler *c, struct rule *rule) {
    const char *text = yyjson_get_str(rule->given);
    if (!text || text[0] != '#' || (text[1] && text[1] != '/'))
        return refuse(c, rule->given, "must point into this document, as #/$defs/Name does");
    g_autofree char *pointer = g_uri_unescape_string(text + 1, NULL);
    yyjson_val *target = pointer ? follow(c, pointer) : NULL;
    if (c->reference_steps > REFERENCE_STEPS_MAX)
        return refuse(c, rule->given, "is one of too many references into too large a document");
    if (!target)
        return refuse(c, rule->given, "points at nothing");
    c->has_reference = true;
    rule->schema = rules_at(c, target);
    rule->schema->is_referred_to = true;
    return 0;
}

static int read_list(struct compiler *c, struct rule *rule) {
    rule->members = ARENA_NEW(&c->schema->arena, struct member, yyjson_arr_size(rule->given));
    size_t i;
    yyjson_val *item;
    yyjson_arr_foreach(rule->given, i, rule->count, item) {
        rule->members[i].schema = rules_at(c, item);
    }
    return demand(c, rule->count > 0, rule->given, "must be an array that is not empty");
}

static int read_map(struct compiler *c, struct rule *rule, enum operand operand) {
    int r = demand(c, yyjson_is_obj(rule->given), rule->given, "must be an object");
    rule->members = ARENA_NEW(&c->schema->arena, struct member, yyjson_obj_size(rule->given) + 1);
    size_t i;
    yyjson_val *key, *item;
    yyjson_obj_foreach(rule->given, i, rule->count, key, item) {
        struct member *m = &rule->members[i];
        m->name = json_string(key);
        if (operand == DEPENDENCIES && (yyjson_is_arr(item) || rule->keyword != KEY_DEPENDENCIES))
            r = r ?: check_names(c, m->names = item);
        else
            m->schema = rules_at(c, item);
        if (operand == PATTERN_SCHEMAS)
            r = r ?: read_regex(c, key, item, &m->regex);
    }
    qsort(rule->members, rule->count, sizeof *rule->members, compare_slices);
    for (i = 1; r == 0 && i < rule->count; i++)
        r = demand(c, !slice_equal(rule->members[i - 1].name, rule->members[i].name), rule->given,
                   "has a name twice");
    return r;
}

static int read_rule(struct compiler *c, struct rule *rule) {
    enum operand operand = keywords[rule->keyword].operand;
    switch (operand) {
    case TYPES:
        return read_types(c, rule);
    case VALUE:
    case VALUES:
        return read_values(c, rule, operand == VALUES);
    case NUMBER:
    case COUNT:
        return read_number(c, rule, operand == COUNT);
    case FLAG:
        return demand(c, yyjson_is_bool(rule->given), rule->given, "must be true or false");
    case REGEX:
        return read_regex(c, rule->given, rule->given, &rule->regex);
    case FORMAT:
        return read_format(c, rule);
    case NAMES:
        return check_names(c, rule->given);
    case REFERENCE:
        return read_reference(c, rule);
    case SCHEMA:
        rule->schema = rules_at(c, rule->given);
        return 0;
    case SCHEMAS:
        return read_list(c, rule);
    default:
        return read_map(c, rule, operand);
    }
}

/* Puts what older drafts say in the words of the newest. */
static int modernise(struct compiler *c, yyjson_val **given) {
    for (enum keyword bound = KEY_MINIMUM; bound <= KEY_MAXIMUM; bound += 2) {
        yyjson_val **exclusive = &given[bound + 1];
        if (yyjson_is_true(*exclusive) && !given[bound])
            return refuse(c, *exclusive, "is true, but has no bound beside it");
        if (yyjson_is_bool(*exclusive))
            *exclusive = yyjson_is_true(*exclusive) ? g_steal_pointer(&given[bound]) : NULL;
    }
    yyjson_val *additional = g_steal_pointer(&given[KEY_ADDITIONAL_ITEMS]);
    if (additional && given[KEY_PREFIX_ITEMS])
        return refuse(c, additional, "does not go with prefixItems; use items");
    if (yyjson_is_arr(given[KEY_ITEMS]) && !given[KEY_PREFIX_ITEMS]) {
        given[KEY_PREFIX_ITEMS] = given[KEY_ITEMS];
        given[KEY_ITEMS] = additional;
    }
    return 0;
}

static int sort_keyword(struct compiler *c, struct rules *rules, yyjson_val *key,
                        yyjson_val **given) {
    struct slice name = json_string(key);
    yyjson_val *value = key + 1;
    for (enum keyword k = 0; k < KEY_COUNT; k++) {
        if (!slice_is(name, keywords[k].name))
            continue;
        if (given[k])
            return refuse(c, value, "is given twice");
        given[k] = value;
        return 0;
    }
    if (slice_is(name, "nullable")) {
        rules->passes_null = yyjson_is_true(value);
        return demand(c, yyjson_is_bool(value), value, "must be true or false");
    }
    if ((slice_is(name, "$id") || slice_is(name, "id")) && rules->given != c->document &&
        yyjson_is_str(value) && *yyjson_get_str(value) != '#')
        c->inner_id = value;
    return demand(c,
                  slice_starts_with(name, SLICE("x-")) || g_strv_contains(annotations, name.data),
                  value, "is not a keyword that Trestle can check");
}

static int read_rules(struct compiler *c, struct rules *rules) {
    if (!yyjson_is_obj(rules->given))
        return demand(c, yyjson_is_bool(rules->given), rules->given,
                      "must be a schema: an object, true or false");
    yyjson_val *given[KEY_COUNT] = {0}, *key, *value;
    size_t i, count;
    int r = 0;
    yyjson_obj_foreach(rules->given, i, count, key, value) {
        r = r ?: sort_keyword(c, rules, key, given);
    }
    r = r ?: modernise(c, given);
    rules->items = ARENA_NEW(&c->schema->arena, struct rule, MIN(count, KEY_COUNT));
    for (enum keyword k = 0; r == 0 && k < KEY_COUNT; k++) {
        if (!given[k])
            continue;
        struct rule *rule = &rules->items[rules->count++];
        *rule = (struct rule){.keyword = k, .types = keywords[k].types, .given = given[k]};
        rules->keywords |= 1ULL << k;
        r = read_rule(c, rule);
    }
    /* Beside a type, nullable only widens that. */
    struct rule *type = rules_find(rules, KEY_TYPE);
    if (type && rules->passes_null) {
        type->wanted_types |= TYPE_NULL;
        rules->passes_null = false;
    }
    return r;
}

/* Follows the keywords that apply a schema to the same value, which must come to an end. */
static int check_chain(struct compiler *c, struct rules *rules, unsigned length) {
    if (!rules || length < rules->checked_lengths)
        return 0;
    if (rules->is_on_path)
        return refuse(c, rules->given, "refers to itself without end");
    if (length > CHAIN_MAX)
        return refuse(c, rules->given,
                      "lies under more than " G_STRINGIFY(CHAIN_MAX) " schemas for one value");
    rules->is_on_path = true;
    int r = 0;
    for (size_t n = 0; n < rules->count; n++) {
        const struct rule *rule = &rules->items[n];
        if (rule->keyword < KEY_DEPENDENT_SCHEMAS || rule->keyword > KEY_ELSE)
            continue;
        r = r ?: check_chain(c, rule->schema, length + 1);
        for (size_t i = 0; i < rule->count; i++)
            r = r ?: check_chain(c, rule->members[i].schema, length + 1);
    }
    rules->is_on_path = false;
    rules->checked_lengths = length + 1;
    return r;
}

/* Of an OpenAPI document without an AWSEvent. */
static int choose_root(struct compiler *c, yyjson_val *components) {
    size_t i, count, found = 0;
    yyjson_val *key, *value;
    yyjson_obj_foreach(components, i, count, key, value) {
        if (count == 1 || !rules_at(c, value)->is_referred_to) {
            c->schema->root = rules_at(c, value);
            found++;
        }
    }
    return demand(c, found == 1, c->document,
                  "must have in components.schemas an AWSEvent, or just one schema that no other "
                  "refers to");
}

static int compile(struct compiler *c) {
    yyjson_val *components = yyjson_ptr_get(c->document, "/components/schemas");
    yyjson_val *root = yyjson_obj_get(c->document, "openapi")
                           ? yyjson_obj_get(components, "AWSEvent")
                           : c->document;
    if (root) {
        c->schema->root = rules_at(c, root);
    } else {
        size_t i, count;
        yyjson_val *key, *value;
        yyjson_obj_foreach(components, i, count, key, value) {
            rules_at(c, value);
        }
    }
    int r = 0;
    for (struct rules *rules = c->first; r == 0 && rules; rules = rules->next)
        r = read_rules(c, rules);
    for (struct rules *rules = c->first; r == 0 && rules; rules = rules->next)
        r = check_chain(c, rules, 0);
    if (r == 0 && c->inner_id && c->has_reference)
        return refuse(c, c->inner_id,
                      "starts a document within the document, where $ref cannot go");
    return r ?: root ? 0 : choose_root(c, components);
}

int json_schema_compile(struct slice text, struct json_schema **ret, struct error *error) {
    AUTO_BUFFER scratch = {0};
    struct error cause = {.text = "it cannot be read"};
    yyjson_doc *doc = json_check(text, &scratch, &cause) == 0 ? json_schema_read(text) : NULL;
    if (!doc)
        return error_set(error, EINVAL, "it is not JSON: %s", cause.text);
    struct json_schema *schema = g_new0(struct json_schema, 1);
    schema->doc = doc;
    schema->regexes = g_ptr_array_new_with_free_func((GDestroyNotify)js_regex_free);
    crypto_shorthash_keygen(schema->hash_key);
    g_autofree struct rules **by_place = g_new0(struct rules *, yyjson_doc_get_val_count(doc));
    struct compiler c = {schema, yyjson_doc_get_root(doc), by_place, .error = error};
    c.last = &c.first;
    int r = compile(&c);
    if (r < 0)
        json_schema_free(schema);
    else
        *ret = schema;
    return r;
}

void json_schema_free(struct json_schema *schema) {
    if (!schema)
        return;
    g_ptr_array_unref(schema->regexes);
    yyjson_doc_free(schema->doc);
    arena_free(&schema->arena);
    g_free(schema);
}

struct slice json_schema_annotation(const struct json_schema *schema, const char *keyword) {
    yyjson_val *value = yyjson_obj_get(schema->root->given, keyword);
    return yyjson_is_str(value) ? json_string(value) : (struct slice){0};
}
