#include "broker/schemas/document.h"

#include "base/text.h"

#define COMPONENT_PATH "#/components/schemas/"
#define ROOT_NAME "AWSEvent"
#define WORD_CHARS_MAX 180

/* In the order of enum form_type's bits. */
static const char *const type_names[] = {"null", "boolean", "number", "string", "array", "object"};

static struct slice pascal_case(struct slice text, struct arena *arena) {
    char word[WORD_CHARS_MAX];
    size_t size = 0;
    for (size_t i = 0; i < text.size && size < sizeof word; i++) {
        bool is_first = i == 0 || !g_ascii_isalnum(text.data[i - 1]);
        if (g_ascii_isalnum(text.data[i]))
            word[size++] = (char)(is_first ? g_ascii_toupper(text.data[i]) : text.data[i]);
    }
    return size > 0 ? arena_copy(arena, slice_make(word, size)) : SLICE("Unnamed");
}

struct slice document_name(struct event_label label, struct arena *arena) {
    struct slice given = label.source.size > 0 ? label.source : SLICE("unnamed");
    g_autofree char *source = g_strndup(given.data, MIN(given.size, WORD_CHARS_MAX));
    g_strcanon(source, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "._", '-');
    return arena_printf(arena, "%s@%s", source, pascal_case(label.type, arena).data);
}

struct component {
    struct slice name;
    const struct form *form;
};

struct writer {
    struct buffer out;
    struct arena *arena;
    GHashTable *name_counts;
    GArray *components; /* Those that have been referred to. */
};

/* A word has no underscore, so a numbered name is no other's. */
static struct slice name_component(struct writer *w, struct slice word) {
    size_t count = GPOINTER_TO_SIZE(g_hash_table_lookup(w->name_counts, word.data)) + 1;
    g_hash_table_insert(w->name_counts, (char *)word.data, GSIZE_TO_POINTER(count));
    return count == 1 ? word : arena_printf(w->arena, "%s_%zu", word.data, count);
}

static void add_type(struct writer *w, const struct form *f, enum form_type type) {
    buffer_printf(&w->out, "\"type\":\"%s\"%s", type_names[g_bit_nth_lsf(type, -1)],
                  f->types & FORM_NULL ? ",\"nullable\":true" : "");
}

static void add_value(struct writer *w, const struct form *f, struct slice key);

static void add_value_of_type(struct writer *w, const struct form *f, enum form_type type,
                              struct slice key) {
    buffer_add_byte(&w->out, '{');
    if (type == FORM_OBJECT) {
        struct component c = {name_component(w, pascal_case(key, w->arena)), f};
        g_array_append_val(w->components, c);
        buffer_printf(&w->out, "\"$ref\":\"" COMPONENT_PATH "%s\"", c.name.data);
    } else {
        add_type(w, f, type);
    }
    if (type == FORM_ARRAY) {
        buffer_add(&w->out, SLICE(",\"items\":"));
        add_value(w, f->items ?: &(struct form){0},
                  arena_printf(w->arena, "%s item", pascal_case(key, w->arena).data));
    }
    buffer_add_byte(&w->out, '}');
}

/* Where only null has been seen, or nothing, any value will do. */
static void add_value(struct writer *w, const struct form *f, struct slice key) {
    unsigned types = f->types & ~FORM_NULL;
    bool has_several = types & (types - 1);
    if (types == 0)
        buffer_add(&w->out, f->types ? SLICE("{\"nullable\":true}") : SLICE("{}"));
    if (has_several)
        buffer_add(&w->out, SLICE("{\"anyOf\":["));
    while (types) {
        unsigned type = types & -types;
        types -= type;
        add_value_of_type(w, f, type, key);
        if (has_several)
            buffer_add(&w->out, types ? SLICE(",") : SLICE("]}"));
    }
}

/* Without the braces around it. */
static void add_object(struct writer *w, const struct form *f) {
    AUTO_BUFFER required = {0};
    add_type(w, f, FORM_OBJECT);
    buffer_add(&w->out, SLICE(",\"properties\":{"));
    GTreeNode *first = g_tree_node_first(f->members);
    for (GTreeNode *node = first; node; node = g_tree_node_next(node)) {
        const struct form *member = g_tree_node_value(node);
        if (node != first)
            buffer_add_byte(&w->out, ',');
        text_add_json_string(&w->out, member->key);
        buffer_add_byte(&w->out, ':');
        add_value(w, member, member->key);
        if (form_is_required(f, member)) {
            buffer_add(&required, required.size > 0 ? SLICE(",") : SLICE(",\"required\":["));
            text_add_json_string(&required, member->key);
        }
    }
    buffer_add_byte(&w->out, '}');
    if (required.size > 0)
        buffer_printf(&w->out, "%s]", buffer_string(&required));
}

static void add_envelope(struct writer *w, const struct form *detail, struct slice type) {
    buffer_add(&w->out,
               SLICE("\"type\":\"object\",\"required\":[\"detail-type\",\"resources\",\"detail\","
                     "\"id\",\"source\",\"time\",\"region\",\"version\",\"account\"],"
                     "\"properties\":{\"detail\":"));
    add_value(w, detail, type);
    const char *const strings[] = {"account", "detail-type", "id", "region", "source", "version"};
    for (size_t i = 0; i < G_N_ELEMENTS(strings); i++)
        buffer_printf(&w->out, ",\"%s\":{\"type\":\"string\"}", strings[i]);
    buffer_add(&w->out, SLICE(",\"resources\":{\"type\":\"array\",\"items\":{\"type\":\"string\"}},"
                              "\"time\":{\"type\":\"string\",\"format\":\"date-time\"}}"));
}

struct slice document_write(const struct form *form, struct event_label label, bool is_enveloped,
                            struct arena *arena) {
    g_autoptr(GHashTable) name_counts = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GArray) components = g_array_new(false, false, sizeof(struct component));
    struct writer w = {.arena = arena, .name_counts = name_counts, .components = components};
    buffer_printf(&w.out,
                  "{\"openapi\":\"3.0.0\",\"info\":{\"version\":\"1.0.0\",\"title\":\"%s\"},"
                  "\"paths\":{},\"components\":{\"schemas\":{\"%s\":{\"x-amazon-events-source\":",
                  pascal_case(label.type, arena).data, name_component(&w, SLICE(ROOT_NAME)).data);
    text_add_json_string(&w.out, label.source);
    buffer_add(&w.out, SLICE(",\"x-amazon-events-detail-type\":"));
    text_add_json_string(&w.out, label.type);
    buffer_add_byte(&w.out, ',');
    if (is_enveloped)
        add_envelope(&w, form, label.type);
    else
        add_object(&w, form);
    for (guint i = 0; i < components->len; i++) {
        struct component c = g_array_index(components, struct component, i);
        buffer_printf(&w.out, "},\"%s\":{", c.name.data);
        add_object(&w, c.form);
    }
    buffer_add(&w.out, SLICE("}}}}"));
    struct slice text = arena_copy(arena, buffer_slice(&w.out));
    buffer_free(&w.out);
    return text;
}

static struct slice text_of(yyjson_val *string) {
    return slice_make(yyjson_get_str(string), yyjson_get_len(string));
}

static void read_value(struct inference *i, struct form *f, yyjson_val *schema,
                       yyjson_val *components) {
    const char *ref = yyjson_get_str(yyjson_obj_get(schema, "$ref"));
    schema = ref ? yyjson_obj_get(components, ref + strlen(COMPONENT_PATH)) : schema;
    size_t index, count;
    yyjson_val *key, *each;
    yyjson_val *choices = yyjson_obj_get(schema, "anyOf");
    yyjson_arr_foreach(choices, index, count, each) {
        read_value(i, f, each, components);
    }
    f->types |= yyjson_obj_get(schema, "nullable") ? FORM_NULL : 0;
    for (size_t bit = 0; bit < G_N_ELEMENTS(type_names); bit++)
        f->types |= yyjson_equals_str(yyjson_obj_get(schema, "type"), type_names[bit]) << bit;
    yyjson_val *items = yyjson_obj_get(schema, "items");
    if (yyjson_obj_size(items) > 0)
        read_value(i, inference_items(i, f), items, components);

    /* As if one object had had every key, and another only those that are required. */
    yyjson_val *properties = yyjson_obj_get(schema, "properties");
    if (!properties)
        return;
    form_begin_object(f);
    yyjson_obj_foreach(properties, index, count, key, each) {
        read_value(i, inference_member(i, f, arena_copy(&i->arena, text_of(key))), each,
                   components);
    }
    form_begin_object(f);
    yyjson_val *required = yyjson_obj_get(schema, "required");
    yyjson_arr_foreach(required, index, count, key) {
        inference_member(i, f, text_of(key));
    }
}

bool document_read_form(struct slice openapi, bool is_enveloped, struct inference *ret) {
    yyjson_doc *doc = yyjson_read(openapi.data, openapi.size, 0);
    yyjson_val *components = yyjson_doc_ptr_get(doc, "/components/schemas");
    yyjson_val *root = yyjson_obj_get(components, ROOT_NAME);
    /* Nothing that is inferred has a format. */
    bool fits = is_enveloped == (yyjson_ptr_get(root, "/properties/time/format") != NULL);
    if (fits)
        read_value(ret, &ret->root,
                   is_enveloped ? yyjson_ptr_get(root, "/properties/detail") : root, components);
    yyjson_doc_free(doc);
    return fits;
}

static void convert(yyjson_mut_doc *doc, yyjson_mut_val *schema, struct arena *arena);

static void convert_each(yyjson_mut_doc *doc, yyjson_mut_val *schemas, struct arena *arena) {
    size_t index, count;
    yyjson_mut_val *key, *each;
    yyjson_mut_obj_foreach(schemas, index, count, key, each) {
        convert(doc, each, arena);
    }
}

static void convert(yyjson_mut_doc *doc, yyjson_mut_val *schema, struct arena *arena) {
    if (!schema)
        return;
    yyjson_mut_val *ref = yyjson_mut_obj_get(schema, "$ref");
    if (ref) {
        const char *name = yyjson_mut_get_str(ref) + strlen(COMPONENT_PATH);
        yyjson_mut_set_str(ref, arena_printf(arena, "#/definitions/%s", name).data);
    }
    if (yyjson_mut_obj_remove_key(schema, "nullable") && yyjson_mut_obj_get(schema, "type")) {
        const char *types[] = {yyjson_mut_get_str(yyjson_mut_obj_remove_key(schema, "type")),
                               "null"};
        yyjson_mut_obj_add_val(doc, schema, "type", yyjson_mut_arr_with_str(doc, types, 2));
    }
    yyjson_mut_val *choices = yyjson_mut_obj_get(schema, "anyOf");
    for (size_t i = 0; i < yyjson_mut_arr_size(choices); i++)
        convert(doc, yyjson_mut_arr_get(choices, i), arena);
    convert(doc, yyjson_mut_obj_get(schema, "items"), arena);
    convert_each(doc, yyjson_mut_obj_get(schema, "properties"), arena);
}

struct slice document_to_draft4(struct slice openapi, struct arena *arena) {
    yyjson_doc *read = yyjson_read(openapi.data, openapi.size, 0);
    yyjson_mut_doc *doc = yyjson_doc_mut_copy(read, NULL);
    yyjson_doc_free(read);
    yyjson_mut_val *definitions =
        yyjson_mut_val_mut_copy(doc, yyjson_mut_doc_ptr_get(doc, "/components/schemas"));
    convert_each(doc, definitions, arena);
    yyjson_mut_val *root = yyjson_mut_obj_remove_key(definitions, ROOT_NAME);
    yyjson_mut_obj_add_str(doc, root, "$schema", "http://json-schema.org/draft-04/schema#");
    yyjson_mut_obj_add_str(doc, root, "title",
                           yyjson_mut_get_str(yyjson_mut_doc_ptr_get(doc, "/info/title")));
    yyjson_mut_obj_add_val(doc, root, "definitions", definitions);
    g_autofree char *text = yyjson_mut_val_write(root, 0, NULL);
    yyjson_mut_doc_free(doc);
    return arena_copy(arena, slice_from_string(text));
}
