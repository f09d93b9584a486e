#include "cli/report.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <yyjson.h>

#include "base/text.h"
#include "cli/json_line.h"
#include "cli/progress.h"

#define LABEL_COLUMNS 30
#define LABEL_COLUMNS_MAX 48

void report_free(struct report *r) {
    g_clear_pointer(&r->doc, yyjson_mut_doc_free);
}

void report_add(struct report *r, const struct shape *shape, const void *value) {
    if (!r->doc) {
        r->doc = yyjson_mut_doc_new(NULL);
        ASSERT(r->doc);
    }
    yyjson_mut_val *added = shape_to_json(shape, value, r->doc);
    yyjson_mut_val *root = yyjson_mut_doc_get_root(r->doc);
    yyjson_mut_doc_set_root(r->doc, root ? yyjson_mut_merge_patch(r->doc, root, added) : added);
}

void report_add_json(struct report *r, const char *name, yyjson_val *value) {
    yyjson_mut_obj_add_val(r->doc, yyjson_mut_doc_get_root(r->doc), name,
                           yyjson_val_mut_copy(r->doc, value));
}

static void print(struct slice text) {
    (void)fwrite(text.data, 1, text.size, stdout);
}

void report_print_json(struct slice json) {
    progress_hide();
    /* JSON lets U+0080 to U+009F stand unescaped, but terminals obey them. */
    for (const char *lead; (lead = memchr(json.data, 0xc2, json.size));) {
        print(slice_take(&json, lead - json.data));
        struct slice character = slice_take(&json, 2);
        uint8_t code = character.data[1];
        if (code < 0xa0)
            printf("\\u%04x", code);
        else
            print(character);
    }
    print(json);
    putchar('\n');
}

void report_print_document(struct slice json) {
    g_autoptr(yyjson_doc) doc = json_line_parse(json);
    g_autofree char *text = yyjson_write(doc, YYJSON_WRITE_PRETTY_TWO_SPACES, NULL);
    if (!text)
        report_print_line("%.*s", SLICE_ARGS(json));
    for (struct slice rest = slice_from_string(text); rest.data;)
        report_print_json(slice_split(&rest, '\n'));
}

void report_print_line(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    AUTO_BUFFER line = {0};
    text_add_printable(&line, slice_from_string(text));
    progress_hide();
    puts(buffer_string(&line));
}

void report_print_gap(void) {
    progress_hide();
    putchar('\n');
}

/* The columns of a terminal that the text takes, once it is escaped. */
static size_t width_of(struct slice text) {
    AUTO_BUFFER printable = {0};
    text_add_printable(&printable, text);
    g_autofree char *valid = g_utf8_make_valid(buffer_string(&printable), -1);
    size_t width = 0;
    for (const char *at = valid; *at; at = g_utf8_next_char(at)) {
        gunichar c = g_utf8_get_char(at);
        width += g_unichar_iszerowidth(c) ? 0 : 1 + !!g_unichar_iswide(c);
    }
    return width;
}

/* The column at which the values of an object's members line up, at any depth. */
static int value_column(yyjson_mut_val *value, int indent) {
    int column = LABEL_COLUMNS;
    yyjson_mut_arr_iter items = yyjson_mut_arr_iter_with(value);
    for (yyjson_mut_val *item; (item = yyjson_mut_arr_iter_next(&items));) {
        int inner = value_column(item, indent);
        column = MAX(column, inner);
    }
    yyjson_mut_obj_iter members = yyjson_mut_obj_iter_with(value);
    for (yyjson_mut_val *key; (key = yyjson_mut_obj_iter_next(&members));) {
        int own = indent + (int)width_of(slice_from_string(yyjson_mut_get_str(key))) + 2;
        int inner = value_column(yyjson_mut_obj_iter_get_val(key), indent + 2);
        column = MAX(column, MAX(inner, MIN(own, LABEL_COLUMNS_MAX)));
    }
    return column;
}

static void print_members(yyjson_mut_val *object, int indent, int column) {
    yyjson_mut_obj_iter members = yyjson_mut_obj_iter_with(object);
    for (yyjson_mut_val *key; (key = yyjson_mut_obj_iter_next(&members));) {
        const char *label = yyjson_mut_get_str(key);
        yyjson_mut_val *value = yyjson_mut_obj_iter_get_val(key);
        g_autofree char *json = yyjson_mut_val_write(value, 0, NULL);
        const char *text = yyjson_mut_get_str(value) ?: json;
        if (yyjson_mut_is_obj(yyjson_mut_arr_get_first(value))) {
            report_print_line("%*s%s", indent, "", label);
            yyjson_mut_arr_iter items = yyjson_mut_arr_iter_with(value);
            for (yyjson_mut_val *item; (item = yyjson_mut_arr_iter_next(&items));)
                print_members(item, indent + 2, column);
        } else if (yyjson_mut_obj_size(value) > 0 || !*text) {
            report_print_line("%*s%s", indent, "", label);
            print_members(value, indent + 2, column);
        } else if (!yyjson_mut_is_obj(value)) {
            int gap = MAX(column - indent - (int)width_of(slice_from_string(label)), 2);
            report_print_line("%*s%s%*s%s", indent, "", label, gap, "", text);
        }
    }
}

void report_print(const struct report *r, bool json) {
    if (!json) {
        yyjson_mut_val *root = yyjson_mut_doc_get_root(r->doc);
        print_members(root, 0, value_column(root, 0));
        return;
    }
    g_autofree char *text = yyjson_mut_write(r->doc, 0, NULL);
    ASSERT(text);
    report_print_json(slice_from_string(text));
}

void report_print_value(const struct shape *shape, const void *value) {
    AUTO_REPORT report = {0};
    report_add(&report, shape, value);
    report_print(&report, true);
}

void report_free_table(struct table *t) {
    buffer_free(&t->cells);
}

void report_add_row(struct table *t, const struct slice *cells, size_t columns) {
    t->columns = columns;
    buffer_add(&t->cells, slice_make(cells, columns * sizeof *cells));
}

struct slice report_count(struct arena *arena, int64_t count) {
    return arena_printf(arena, "%" PRId64, count);
}

struct slice report_time(struct arena *arena, int64_t time_ms) {
    AUTO_BUFFER time = {0};
    text_add_time(&time, time_ms, TIME_SECONDS);
    return arena_copy(arena, buffer_slice(&time));
}

void report_print_table(const struct table *t) {
    const struct slice *cells = (const void *)t->cells.data;
    size_t columns = t->columns;
    size_t count = t->cells.size / sizeof *cells;
    g_autofree size_t *widths = g_new0(size_t, columns);
    for (size_t i = 0; i < count; i++)
        widths[i % columns] = MAX(widths[i % columns], width_of(cells[i]));
    AUTO_BUFFER line = {0};
    size_t gap = 0;
    for (size_t i = 0; i < count; i++) {
        if (cells[i].size > 0) {
            memset(buffer_extend(&line, gap), ' ', gap);
            text_add_printable(&line, cells[i]);
            gap = 0;
        }
        gap += widths[i % columns] - width_of(cells[i]) + 2;
        if ((i + 1) % columns == 0) {
            report_print_line("%s", buffer_string(&line));
            line.size = gap = 0;
        }
    }
}
