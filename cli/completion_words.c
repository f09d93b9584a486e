#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/completion.h"
#include "cli/names.h"

#define BROKER_PATIENCE_S 3

struct completion {
    char **words; /* Those before the cursor's that are still to be placed. Ended by NULL. */
    const char *typed;
    struct session session;
};

static void offer(const struct completion *c, struct slice word, const char *meaning) {
    if (slice_starts_with(word, slice_from_string(c->typed)) &&
        g_regex_match_simple("^[[:graph:]]+\\z", word.data, 0, 0))
        printf("%s\t%.*s\n", word.data, (int)strcspn(meaning, "\n"), meaning);
}

static void offer_all(const struct completion *c, const char *const *words) {
    for (; *words; words++)
        offer(c, slice_from_string(*words), "");
}

static void give_up(int number) {
    _exit(EXIT_FAILURE);
}

/* A broker that is away or refuses is no cause to disturb the prompt. */
static void offer_names(struct completion *c, const char *kind) {
    (void)signal(SIGALRM, give_up);
    alarm(BROKER_PATIENCE_S);
    struct list names = {0};
    if (session_open(&c->session) == 0)
        names = names_list(&c->session, kind);
    for (size_t i = 0; i < names.count; i++)
        offer(c, ((struct slice *)names.items)[i], "");
}

static void offer_values(struct completion *c, const char *placeholder,
                         const char *const *choices) {
    bool is_file = strstr(placeholder, "FILE") || strstr(placeholder, "PATH");
    bool is_folder = strstr(placeholder, "DIR") || strstr(placeholder, "FOLDER");
    puts(choices ? "words" : is_file ? "files" : is_folder ? "folders" : "words");
    g_auto(GStrv) alternatives = g_strsplit(placeholder, "|", -1);
    if (choices)
        offer_all(c, choices);
    else if (g_ascii_islower(placeholder[0]))
        offer_all(c, (const char *const *)alternatives);
    else if (g_strv_contains(WORDS("START", "PLACE"), placeholder))
        offer_all(c, WORDS("latest", "horizon"));
    else if (names_has_kind(placeholder))
        offer_names(c, placeholder);
}

static void offer_options(const struct completion *c, const struct option_row *rows) {
    puts("words");
    for (const struct option_row *row = rows; row->name; row++) {
        g_autofree char *word = g_strconcat("--", row->name, NULL);
        offer(c, slice_from_string(word), row->help);
    }
    offer(c, SLICE("--help"), "Describe the command");
}

/* The last of the operands' placeholders stands for all further ones. */
static void offer_operand(struct completion *c, const struct usage *usage, size_t index) {
    g_auto(GStrv) placeholders = g_strsplit(usage->operands, " ", -1);
    char *placeholder = placeholders[MIN(index, g_strv_length(placeholders) - 1)];
    offer_values(c, g_strstrip(g_strdelimit(placeholder, "[].", ' ')), NULL);
}

/* Steps over the option that `words` starts with, and heeds it if it names the broker. Returns its
 * row if its value is the word at the cursor. */
static const struct option_row *pass_option(struct completion *c, const struct option_row *rows) {
    const char *word = *c->words++;
    const struct option_row *row = options_find(rows, word);
    if (!row || row->kind == OPTION_KIND_FLAG)
        return NULL;
    const char *equals = strchr(word, '=');
    if (!equals && !*c->words)
        return row;
    const char *value = equals ? equals + 1 : *c->words++;
    if (row->is_common && g_str_equal(row->name, "endpoint"))
        c->session.endpoint = value;
    if (row->is_common && g_str_equal(row->name, "profile"))
        c->session.profile_name = value;
    return NULL;
}

static void complete_leaf(struct completion *c, const struct usage *usage) {
    const struct option_row *row = NULL;
    size_t operands = 0;
    while (*c->words) {
        if (c->words[0][0] == '-' && c->words[0][1]) {
            row = pass_option(c, usage->options);
        } else {
            operands++;
            c->words++;
        }
    }
    const char *equals = strchr(c->typed, '=');
    if (!row && equals && (row = options_find(usage->options, c->typed)))
        c->typed = equals + 1;
    if (row)
        offer_values(c, row->placeholder ?: "", row->choices);
    else if (c->typed[0] == '-' || operands >= usage->operands_max)
        offer_options(c, usage->options);
    else
        offer_operand(c, usage, operands);
}

static void complete(const struct command_view *view, void *completion) {
    struct completion *c = completion;
    if (view->usage) {
        complete_leaf(c, view->usage);
        return;
    }
    const struct option_row common[] = {SESSION_OPTIONS(c->session), {0}};
    while (*c->words && c->words[0][0] == '-') {
        if (pass_option(c, common))
            return;
    }
    c->words += *c->words && g_str_equal(*c->words, "help");
    const char *word = *c->words;
    if (!word)
        puts("words");
    for (const struct command *row = view->commands; row->name; row++) {
        if (command_is_listed(row) && !word) {
            offer(c, slice_from_string(row->name), row->summary);
        } else if (command_is_listed(row) && g_str_equal(row->name, word)) {
            c->words++;
            options_survey(row, complete, c);
        }
    }
}

/* A letter is added, so that the word at the cursor is there even if it is empty. */
static char **split_line(const char *line) {
    for (const char *const *end = WORDS("x", "x'", "x\""); *end; end++) {
        g_autofree char *closed = g_strconcat(line, *end, NULL);
        char **words;
        if (g_shell_parse_argv(closed, NULL, &words, NULL))
            return words;
    }
    return NULL;
}

int completion_words(int argc, char **argv) {
    const struct usage usage = {"LINE",
                                1,
                                1,
                                "Print what can follow the start of a command line.",
                                (const struct option_row[]){{0}},
                                WORDS("trestle completion words -- 'trestle bus cr'")};
    g_auto(GStrv) words = split_line(options_parse(&usage, argc, argv)[0]);
    size_t count = words ? g_strv_length(words) : 0;
    if (count < 2 || !*words[count - 1])
        return EXIT_FAILURE;
    g_autofree char *typed = g_steal_pointer(&words[count - 1]);
    typed[strlen(typed) - 1] = '\0';
    struct completion c = {words + 1, typed, {.retry_s = NUMBER(0)}};
    options_survey(&(struct command){.run = command_trestle}, complete, &c);
    session_close(&c.session);
    return EXIT_SUCCESS;
}
