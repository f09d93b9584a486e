#include "cli/help.h"

#include <inttypes.h>
#include <sys/ioctl.h>

#define COLUMNS_MIN 60
#define COLUMNS_MAX 100
#define INDENT 2
#define TERM_COLUMNS_MAX 28
/* A greater bound is there to catch nonsense, and tells the reader nothing. */
#define SHOWN_BOUND_MAX 100000000

struct page_writer {
    FILE *out;
    int columns;
    int at; /* The column. */
};

void help_add_option_form(struct buffer *out, const struct option_row *row) {
    if (row->letter)
        buffer_printf(out, "-%c, ", row->letter);
    buffer_printf(out, "--%s", row->name);
    if (row->placeholder)
        buffer_printf(out, " %s", row->placeholder);
}

void help_add_option_meaning(struct buffer *out, const struct option_row *row) {
    buffer_add(out, slice_from_string(row->help));
    if (row->choices) {
        g_autofree char *all = g_strjoinv(", ", (char **)row->choices);
        buffer_printf(out, " [%s]", all);
    } else if (row->kind == OPTION_KIND_NUMBER && row->max <= SHOWN_BOUND_MAX) {
        buffer_printf(out, " [%" PRId64 "..%" PRId64 "]", row->min, row->max);
    }
}

static void end_line(struct page_writer *w) {
    if (w->at > 0)
        (void)fputc('\n', w->out);
    w->at = 0;
}

static void fill(struct page_writer *w, struct slice words, int indent) {
    while (words.data) {
        struct slice word = slice_split(&words, ' ');
        if (w->at > indent && w->at + 1 + (int)word.size >= w->columns)
            end_line(w);
        int gap = w->at <= indent ? indent - w->at : 1;
        w->at += fprintf(w->out, "%*s%.*s", gap, "", SLICE_ARGS(word));
    }
}

static void print_summary(struct page_writer *w, const char *summary) {
    (void)fputc('\n', w->out);
    for (struct slice rest = slice_from_string(summary); rest.size > 0;) {
        struct slice line = slice_split(&rest, '\n');
        if (line.size > 0 && line.data[0] != ' ') {
            fill(w, line, 0);
        } else {
            end_line(w);
            (void)fprintf(w->out, "%.*s\n", SLICE_ARGS(line));
        }
    }
    end_line(w);
}

static void print_term(struct page_writer *w, const char *term, int term_columns,
                       struct slice meaning) {
    w->at = fprintf(w->out, "%*s%s", INDENT, "", term);
    if (w->at > INDENT + term_columns)
        end_line(w);
    fill(w, meaning, INDENT + term_columns + 2);
    end_line(w);
}

static void print_commands(struct page_writer *w, const struct command_view *view) {
    int widest = 0;
    for (const struct command *c = view->commands; c->name; c++)
        widest = MAX(widest, command_is_listed(c) ? (int)strlen(c->name) : 0);
    if (view->commands->run)
        (void)fputs("\nCommands:\n", w->out);
    for (const struct command *c = view->commands; c->name; c++) {
        if (!c->run)
            (void)fprintf(w->out, "\n%s:\n", c->name);
        else if (command_is_listed(c))
            print_term(w, c->name, widest, slice_from_string(c->summary));
    }
    (void)fprintf(w->out, "\n'" PROGRAM " help%s COMMAND' describes a command, with examples.\n",
                  view->path + strlen(PROGRAM));
}

static void print_options(struct page_writer *w, const struct option_row *rows, bool common) {
    AUTO_BUFFER form = {0};
    AUTO_BUFFER meaning = {0};
    int widest = 0;
    for (const struct option_row *row = rows; row->name; row++, form.size = 0) {
        help_add_option_form(&form, row);
        widest = MAX(widest, MIN((int)form.size, TERM_COLUMNS_MAX));
    }
    const char *heading = common ? "\nCommon options:\n" : "\nOptions:\n";
    for (const struct option_row *row = rows; row->name; row++, form.size = meaning.size = 0) {
        if (row->is_common != common)
            continue;
        (void)fputs(heading, w->out);
        heading = "";
        help_add_option_form(&form, row);
        help_add_option_meaning(&meaning, row);
        print_term(w, buffer_string(&form), widest, buffer_slice(&meaning));
    }
}

static void print_examples(FILE *out, const char *const *examples) {
    if (examples)
        (void)fputs("\nExamples:\n", out);
    for (size_t i = 0; examples && examples[i]; i++) {
        if (i > 0 && examples[i][0] == '#' && examples[i - 1][0] != '#')
            (void)fputc('\n', out);
        for (struct slice rest = slice_from_string(examples[i]); rest.data;) {
            struct slice line = slice_split(&rest, '\n');
            (void)fprintf(out, "%*s%.*s\n", INDENT, "", SLICE_ARGS(line));
        }
    }
}

void help_print(FILE *out, const struct command_view *view) {
    struct winsize window = {0};
    (void)ioctl(fileno(out), TIOCGWINSZ, &window);
    int columns = window.ws_col ?: COLUMNS_MAX;
    struct page_writer w = {out, CLAMP(columns, COLUMNS_MIN, COLUMNS_MAX), 0};
    const struct usage *usage = view->usage;
    (void)fprintf(out, "Usage:\n  %s %s%s%s\n", view->path, usage ? "[OPTION...]" : "COMMAND ...",
                  usage && usage->operands ? " " : "",
                  usage && usage->operands ? usage->operands : "");
    print_summary(&w, view->summary);
    if (!usage) {
        print_commands(&w, view);
        return;
    }
    print_options(&w, usage->options, false);
    print_options(&w, usage->options, true);
    print_examples(out, usage->examples);
}
