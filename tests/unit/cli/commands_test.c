/* What holds for every command in the tree. */
#include "cli/commands.h"

#include "cli/help.h"

#define HELP_COLUMNS_MAX 100

/* Where the command's last word is in the example, or NULL. */
static char **find_command(char **words, const char *path) {
    g_auto(GStrv) wanted = g_strsplit(path, " ", -1);
    for (; *words; words++) {
        size_t same = 0;
        while (wanted[same] && g_strcmp0(words[same], wanted[same]) == 0)
            same++;
        if (!wanted[same])
            return words + same - 1;
    }
    return NULL;
}

/* The parser ends the process if it finds a mistake, and names it. */
static void check_example(const struct command_view *view, const char *example) {
    if (example[0] == '#')
        return;
    g_auto(GStrv) words = NULL;
    g_assert_true(g_shell_parse_argv(example, NULL, &words, NULL));
    char **argv = find_command(words, view->path);
    if (!argv) {
        g_test_fail_printf("not an example of %s: %s", view->path, example);
        return;
    }
    int argc = 0;
    while (argv[argc] && !g_strv_contains(WORDS("|", "<", ">", "&&", ")"), argv[argc]))
        argc++;
    options_parse(view->usage, argc, argv);
}

static void check_options(const struct command_view *view) {
    const struct option_row *rows = view->usage->options;
    for (const struct option_row *row = rows; row->name; row++) {
        g_autofree char *word = g_strconcat("--", row->name, NULL);
        if (options_find(rows, word) != row || !row->help || !*row->help)
            g_test_fail_printf("%s has %s twice, or with no help", view->path, word);
    }
    if (options_find(rows, "--endpoint") && !options_find(rows, "--json"))
        g_test_fail_printf("%s has no --json", view->path);
}

static void check_help(const struct command_view *view) {
    g_autofree char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    help_print(out, view);
    g_assert_cmpint(fclose(out), ==, 0);
    g_assert_nonnull(strstr(text, view->path));
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines; *line; line++) {
        if (g_utf8_strlen(*line, -1) > HELP_COLUMNS_MAX)
            g_test_fail_printf("too long a line in the help of %s: %s", view->path, *line);
    }
}

static void check_command(const struct command_view *view, void *leaf_count) {
    g_assert_nonnull(view->summary);
    check_help(view);
    for (const struct command *c = view->commands; c && c->name; c++) {
        if (command_is_listed(c) && !g_str_has_prefix(c->summary, ALIAS_OF))
            options_survey(c, check_command, leaf_count);
    }
    if (!view->usage)
        return;
    ++*(size_t *)leaf_count;
    check_options(view);
    if (!view->usage->examples) {
        g_test_message("%s has no example", view->path);
        g_test_fail();
    }
    for (const char *const *example = view->usage->examples; example && *example; example++)
        check_example(view, *example);
}

static void every_command_has_examples_that_parse(void) {
    size_t leaf_count = 0;
    options_survey(&(struct command){.run = command_trestle}, check_command, &leaf_count);
    g_assert_cmpuint(leaf_count, >, 70);
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/commands/examples", every_command_has_examples_that_parse);
    return g_test_run();
}
