#include "cli/options.h"

#include <inttypes.h>
#include <setjmp.h>
#include <stdio.h>

#include "base/spelling.h"
#include "base/text.h"
#include "cli/help.h"
#include "cli/progress.h"

/* The words that led to the running command. */
static char command_path[128];

static struct arena values;

struct survey {
    command_visitor *visit;
    void *context;
    jmp_buf end;
};

/* Set while a command runs only to describe itself. */
static struct survey *survey;

__attribute__((format(printf, 1, 0))) static void print_message(const char *format,
                                                                va_list arguments) {
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    AUTO_BUFFER line = {0};
    text_add_printable(&line, slice_from_string(valid));
    progress_hide();
    (void)fprintf(stderr, "trestle: %s\n", buffer_string(&line));
}

int complain(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    print_message(format, arguments);
    va_end(arguments);
    return EXIT_FAILURE;
}

void usage_error(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    print_message(format, arguments);
    va_end(arguments);
    (void)fprintf(stderr, "Try '%s --help'.\n", command_path);
    exit(EXIT_USAGE);
}

size_t options_choose(const char *option, const char *given, const char *const *words) {
    for (size_t i = 0; words[i]; i++) {
        if (g_ascii_strcasecmp(given, words[i]) == 0)
            return i;
    }
    g_autofree char *all = g_strjoinv(", ", (char **)words);
    usage_error("--%s must be one of %s; not '%s'", option, all, given);
}

static void enter(const char *name) {
    if (*command_path)
        g_strlcat(command_path, " ", sizeof command_path);
    g_strlcat(command_path, name, sizeof command_path);
}

void options_survey(const struct command *command, command_visitor *visit, void *context) {
    g_autofree char *outer_path = g_strdup(command_path);
    struct survey this = {.visit = visit, .context = context};
    if (command->name)
        enter(command->name);
    else
        g_strlcpy(command_path, PROGRAM, sizeof command_path);
    if (setjmp(this.end) == 0) {
        survey = &this;
        command->run(1, (char *[]){(char *)command->name, NULL});
        g_assert_not_reached();
    }
    g_strlcpy(command_path, outer_path, sizeof command_path);
}

static void answer_survey(const struct command_view *view) {
    struct survey *asking = g_steal_pointer(&survey);
    if (!asking)
        return;
    asking->visit(view, asking->context);
    longjmp(asking->end, 1);
}

/* `help A B` becomes `A B --help`. */
static void rewrite_help(int argc, char **argv) {
    for (int turns = argc - 1; turns > 0 && g_str_equal(argv[1], "help"); turns--) {
        memmove(argv + 1, argv + 2, (argc - 2) * sizeof *argv);
        argv[argc - 1] = "--help";
    }
}

/* What people type for a command out of habit from other tools. */
static struct slice usual_meaning(const char *word) {
    static const char *const habits[][2] = {
        {"ls", "list"},      {"rm", "delete"},   {"del", "delete"},    {"remove", "delete"},
        {"add", "create"},   {"new", "create"},  {"info", "describe"}, {"show", "describe"},
        {"get", "describe"}, {"edit", "update"}, {"send", "publish"},  {"produce", "publish"},
        {"consume", "tail"}, {"topic", "bus"},   {"stream", "bus"},    {"consumer", "subscriber"},
        {"start", "serve"},  {"stop", "pause"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(habits); i++) {
        if (g_str_equal(word, habits[i][0]))
            return slice_from_string(habits[i][1]);
    }
    return (struct slice){0};
}

G_GNUC_NORETURN static void refuse_command(const struct command *commands, const char *word) {
    if (word[0] == '-')
        usage_error("a command must come before options such as %.*s", (int)strcspn(word, "="),
                    word);
    struct spelling spelling = {.given = slice_from_string(word)};
    struct slice meant = {0};
    for (const struct command *c = commands; c->name; c++) {
        if (!command_is_listed(c))
            continue;
        spelling_consider(&spelling, slice_from_string(c->name));
        if (slice_is(usual_meaning(word), c->name))
            meant = usual_meaning(word);
    }
    meant = slice_or(meant, spelling.nearest);
    if (meant.data)
        usage_error("unknown command '%s'; did you mean '%s'?", word, meant.data);
    usage_error("unknown command '%s'", word);
}

int options_dispatch(const struct command *commands, const char *summary, int argc, char **argv) {
    if (!*command_path)
        enter(PROGRAM);
    const struct command_view view = {command_path, summary, .commands = commands};
    answer_survey(&view);
    if (argc < 2) {
        help_print(stderr, &view);
        return EXIT_USAGE;
    }
    rewrite_help(argc, argv);
    if (g_strv_contains(WORDS("--help", "-h"), argv[1])) {
        help_print(stdout, &view);
        return EXIT_SUCCESS;
    }
    for (const struct command *c = commands; c->name; c++) {
        if (c->run && g_str_equal(argv[1], c->name)) {
            enter(c->name);
            return c->run(argc - 1, argv + 1);
        }
    }
    refuse_command(commands, argv[1]);
}

const struct option_row *options_find(const struct option_row *rows, const char *word) {
    struct slice name = slice_make(word, strcspn(word, "="));
    bool is_long = slice_starts_with(name, SLICE("--"));
    slice_take(&name, is_long ? 2 : 0);
    for (const struct option_row *row = rows; row->name; row++) {
        if (is_long ? slice_is(name, row->name)
                    : word[0] == '-' && row->letter && word[1] == row->letter && !word[2])
            return row;
    }
    return NULL;
}

void options_defer(const struct option_row *rows, int argc, char **argv) {
    int name = 1;
    for (const struct option_row *row; name < argc && (row = options_find(rows, argv[name]));)
        name += row->kind == OPTION_KIND_FLAG || strchr(argv[name], '=') ? 1 : 2;
    int end = name;
    while (end < argc && !g_str_equal(argv[end], "--"))
        end++;
    for (int i = 1; i < name && name < end; i++) {
        char *first = argv[1];
        memmove(argv + 1, argv + 2, (end - 2) * sizeof *argv);
        argv[end - 1] = first;
    }
}

static struct slice keep(const char *string) {
    return arena_copy(&values, slice_from_string(string));
}

static struct slice keep_text(const struct option_row *row, const char *string) {
    if (!g_utf8_validate(string, -1, NULL))
        usage_error("--%s must be UTF-8 text", row->name);
    return keep(string);
}

static struct number parse_number(const struct option_row *row, const char *string) {
    gint64 value;
    if (!g_ascii_string_to_signed(string, 10, row->min, row->max, &value, NULL))
        usage_error("--%s must be a whole number from %" PRId64 " to %" PRId64 ", not '%s'",
                    row->name, row->min, row->max, string);
    return NUMBER(value);
}

static struct list parse_texts(const struct option_row *row, char **strings, size_t count) {
    struct slice *texts = ARENA_NEW(&values, struct slice, count);
    for (size_t i = 0; i < count; i++)
        texts[i] = keep_text(row, strings[i]);
    return LIST(texts, count);
}

static struct list parse_pairs(const struct option_row *row, char **strings, size_t count) {
    struct pair *pairs = ARENA_NEW(&values, struct pair, count);
    for (size_t i = 0; i < count; i++) {
        pairs[i].value = keep_text(row, strings[i]);
        pairs[i].key = slice_split(&pairs[i].value, '=');
        /* The value is not shown, since it can be a secret. */
        if (!pairs[i].value.data || pairs[i].key.size == 0)
            usage_error("--%s must have the form %s", row->name, row->placeholder);
        for (size_t j = 0; j < i; j++) {
            if (slice_equal(pairs[i].key, pairs[j].key))
                usage_error("--%s has '%.*s' twice", row->name, SLICE_ARGS(pairs[i].key));
        }
    }
    return LIST(pairs, count);
}

/* What GOption found for one row. */
struct found {
    gboolean flag;
    char **strings;
};

static void store(const struct option_row *row, const struct found *found) {
    if (found->flag)
        *(bool *)row->value = true;
    if (!found->strings)
        return;
    size_t count = g_strv_length(found->strings);
    size_t choice = 0;
    for (size_t i = 0; row->choices && i < count; i++) {
        choice = options_choose(row->name, found->strings[i], row->choices);
        g_free(found->strings[i]);
        found->strings[i] = g_strdup(row->choices[choice]);
    }
    if (row->kind == OPTION_KIND_TEXTS)
        *(struct list *)row->value = parse_texts(row, found->strings, count);
    else if (row->kind == OPTION_KIND_PAIRS)
        *(struct list *)row->value = parse_pairs(row, found->strings, count);
    else if (count > 1)
        usage_error("--%s may be given only once", row->name);
    else if (row->kind == OPTION_KIND_NUMBER)
        *(struct number *)row->value = parse_number(row, found->strings[0]);
    else if (row->kind == OPTION_KIND_CHOICE)
        *(struct number *)row->value = NUMBER(choice);
    else if (row->kind == OPTION_KIND_TEXT)
        *(struct slice *)row->value = keep_text(row, found->strings[0]);
    else
        *(const char **)row->value = keep(found->strings[0]).data;
}

/* Values are taken as file names, which GOption leaves as bytes whatever the locale. */
static GOptionEntry entry_for(const struct option_row *row, struct found *found) {
    bool is_flag = row->kind == OPTION_KIND_FLAG;
    return (GOptionEntry){
        .long_name = row->name,
        .short_name = row->letter,
        .arg = is_flag ? G_OPTION_ARG_NONE : G_OPTION_ARG_FILENAME_ARRAY,
        .arg_data = is_flag ? (void *)&found->flag : (void *)&found->strings,
    };
}

static char **keep_operands(const struct usage *usage, char **strings) {
    size_t count = strings ? g_strv_length(strings) : 0;
    if (count < usage->operands_min)
        usage_error("expected %s", usage->operands);
    /* It is not shown, since it can be a secret that has lost its option. */
    if (count > 0 && usage->operands_max == 0)
        usage_error("unexpected argument: this command takes only options");
    if (count > usage->operands_max)
        usage_error("unexpected argument '%s'", strings[usage->operands_max]);
    char **kept = ARENA_NEW(&values, char *, count + 1);
    for (size_t i = 0; i < count; i++)
        kept[i] = (char *)keep(strings[i]).data;
    return kept;
}

/* The value of a misspelt --name=value can be a secret. */
G_GNUC_NORETURN static void refuse_option(const struct usage *usage, const GError *cause) {
    const char *word = strchr(cause->message, '-') ?: "";
    int size = (int)strcspn(word, "=");
    if (cause->code != G_OPTION_ERROR_UNKNOWN_OPTION)
        usage_error("%.*s needs a value", size, word);
    size_t dashes = strspn(word, "-");
    struct spelling spelling = {.given = slice_make(word + dashes, size - dashes)};
    for (const struct option_row *row = usage->options; row->name; row++)
        spelling_consider(&spelling, slice_from_string(row->name));
    if (spelling.nearest.data)
        usage_error("unknown option %.*s; did you mean --%s?", size, word, spelling.nearest.data);
    usage_error("unknown option %.*s", size, word);
}

/* GOption takes `-n 5`, but not the `-n5` that people know from other tools. And it would take
 * `--force=no` for `--force`. */
static char **prepare_words(const struct usage *usage, int *argc, char **argv) {
    char **split = ARENA_NEW(&values, char *, (2 * (size_t)*argc + 1));
    int count = 0;
    int i = 0;
    for (; i < *argc && !g_str_equal(argv[i], "--"); i++) {
        char *word = argv[i];
        const struct option_row *row = options_find(usage->options, word);
        if (row && row->kind == OPTION_KIND_FLAG && strchr(word, '='))
            usage_error("--%s takes no value", row->name);
        if (word[0] == '-' && word[1] && g_ascii_isdigit(word[2])) {
            char *option = (char *)arena_printf(&values, "%.2s", word).data;
            if (options_find(usage->options, option)) {
                split[count++] = option;
                word += 2;
            }
        }
        split[count++] = word;
        if (row && row->kind != OPTION_KIND_FLAG && !strchr(word, '=') && i + 1 < *argc)
            split[count++] = argv[++i];
    }
    while (i < *argc)
        split[count++] = argv[i++];
    *argc = count;
    return split;
}

char **options_parse(const struct usage *usage, int argc, char **argv) {
    const struct command_view view = {command_path, usage->summary, .usage = usage};
    answer_survey(&view);
    size_t count = 0;
    while (usage->options[count].name)
        count++;
    g_autofree struct found *found = g_new0(struct found, count + 1);
    g_autofree GOptionEntry *entries = g_new0(GOptionEntry, count + 3);
    for (size_t i = 0; i < count; i++)
        entries[i] = entry_for(&usage->options[i], &found[i]);
    const struct option_row rest = {.kind = OPTION_KIND_TEXTS, .name = G_OPTION_REMAINING};
    entries[count] = entry_for(&rest, &found[count]);
    const struct option_row help = {.kind = OPTION_KIND_FLAG, .name = "help", .letter = 'h'};
    struct found wants_help = {0};
    entries[count + 1] = entry_for(&help, &wants_help);

    g_autoptr(GOptionContext) context = g_option_context_new(NULL);
    g_option_context_set_help_enabled(context, false);
    g_option_context_add_main_entries(context, entries, NULL);
    g_autoptr(GError) cause = NULL;
    argv = prepare_words(usage, &argc, argv);
    if (!g_option_context_parse(context, &argc, &argv, &cause))
        refuse_option(usage, cause);
    if (wants_help.flag) {
        help_print(stdout, &view);
        exit(EXIT_SUCCESS);
    }

    for (size_t i = 0; i < count; i++) {
        store(&usage->options[i], &found[i]);
        g_strfreev(found[i].strings);
    }
    g_auto(GStrv) operands = found[count].strings;
    return keep_operands(usage, operands);
}
