#include "base/text.h"
#include "broker/language/template_parts.h"
#include "broker/language/term.h"

/* Compactly, and with `is_quoted` false as it would be with every string's quotes removed. */
static void add_value(struct buffer *out, yyjson_val *value, bool is_quoted) {
    if (yyjson_is_str(value) && is_quoted) {
        text_add_json_string(out, string_of(value));
    } else if (yyjson_is_str(value) || yyjson_is_raw(value)) {
        buffer_add(out, string_of(value));
    } else if (!yyjson_is_ctn(value)) {
        buffer_add(out, yyjson_is_null(value)    ? SLICE("null")
                        : yyjson_get_bool(value) ? SLICE("true")
                                                 : SLICE("false"));
    } else {
        bool is_object = yyjson_is_obj(value);
        yyjson_val *item = unsafe_yyjson_get_first(value);
        buffer_add_byte(out, is_object ? '{' : '[');
        for (size_t i = 0; i < yyjson_get_len(value) << is_object; i++) {
            if (i > 0)
                buffer_add_byte(out, is_object && i % 2 ? ':' : ',');
            add_value(out, item, is_quoted);
            item = unsafe_yyjson_get_next(item);
        }
        buffer_add_byte(out, is_object ? '}' : ']');
    }
}

/* In AWS's order, and with its spelling of detail-type. */
static void add_summary(struct buffer *out, yyjson_val *event, bool is_quoted) {
    static const char *const keys[] = {"id",     "account", "detail-type", "time",
                                       "source", "region",  "resources",   "version"};
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
        buffer_printf(out, is_quoted ? "%c\"%s\":" : "%c%s:", i == 0 ? '{' : ',',
                      g_str_equal(keys[i], "detail-type") ? "detailType" : keys[i]);
        add_value(out, yyjson_obj_get(event, keys[i]), is_quoted);
    }
    buffer_add_byte(out, '}');
}

struct rendering {
    struct template_input *input;
    GPtrArray *found;
    struct buffer value;
    size_t effort;
};

static void add_found(struct rendering *r, const struct piece *piece, struct buffer *out) {
    GPtrArray *found = r->found;
    g_ptr_array_set_size(found, 0);
    r->effort += json_path_select(&piece->path, r->input->event, found);
    bool is_quoted = piece->place != PLACE_IN_QUOTES;
    if (piece->path.has_wildcard) {
        buffer_add_byte(out, '[');
        for (guint i = 0; i < found->len; i++) {
            if (i > 0)
                buffer_add_byte(out, ',');
            add_value(out, found->pdata[i], is_quoted);
        }
        buffer_add_byte(out, ']');
    } else if (found->len == 0) {
        buffer_add(out, piece->text);
    } else {
        yyjson_val *value = found->pdata[0];
        add_value(out, value, yyjson_is_str(value) ? piece->place == PLACE_BARE : is_quoted);
    }
}

static void add_piece(struct rendering *r, const struct piece *piece, struct buffer *out) {
    bool is_string = piece->source == FROM_CONSTANT || piece->source == FROM_INGESTION_TIME;
    bool is_escaped = piece->place == PLACE_IN_STRING || piece->place == PLACE_IN_QUOTES;
    bool gets_quotes = is_string && piece->place == PLACE_BARE;
    struct buffer *to = is_escaped || gets_quotes ? &r->value : out;
    r->value.size = 0;
    if (piece->source == FROM_PATH)
        add_found(r, piece, to);
    else if (piece->source == FROM_SUMMARY)
        add_summary(to, r->input->event, piece->place != PLACE_IN_QUOTES);
    else if (piece->source == FROM_INGESTION_TIME)
        text_add_time(to, r->input->ingestion_ms, TIME_MILLISECONDS);
    else
        buffer_add(to, piece->text);
    if (to == out)
        return;
    size_t start = out->size;
    text_add_json_string(out, buffer_slice(to));
    if (is_escaped) {
        out->size -= 2;
        memmove(out->data + start, out->data + start + 1, out->size - start);
    }
}

int template_render(const struct template *t, struct template_input *input, struct buffer *out) {
    g_autoptr(GPtrArray) found = g_ptr_array_new();
    struct rendering r = {input, found, .effort = 0};
    int result = 0;
    for (size_t i = 0; result == 0 && i < t->count; i++) {
        const struct piece *piece = &t->pieces[i];
        size_t start = out->size;
        if (piece->source == FROM_LITERAL)
            buffer_add(out, piece->text);
        else
            add_piece(&r, piece, out);
        r.effort += out->size - start;
        result = out->size > TEMPLATE_OUTPUT_BYTES_MAX ? -E2BIG
                 : r.effort > input->effort_left       ? -ETIME
                                                       : 0;
    }
    input->effort_left -= MIN(r.effort, input->effort_left);
    buffer_free(&r.value);
    return result;
}
