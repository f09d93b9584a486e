/* The man page, in roff, from the tree of commands. */
#include "cli/commands.h"
#include "cli/help.h"
#include "cli/session.h"

#define SOURCE_COLUMNS 64

/* clang-format off */
static const char opening[] =
    ".nh\n"
    ".ad l\n"
    ".SH NAME\n"
    "trestle \\- an event backbone that speaks Amazon EventBridge's APIs\n"
    ".SH SYNOPSIS\n"
    "\\fBtrestle\\fR \\fICOMMAND\\fR [\\fIOPTION\\fR...] [\\fIOPERAND\\fR...]\n"
    ".SH DESCRIPTION\n"
    "\\fBtrestle serve\\fR runs the broker,\n"
    "and most other commands are clients of its API.\n"
    "Results go to standard output, and messages and progress to standard error.\n"
    "Where a resource is named, its ARN works too.\n"
    ".PP\n"
    "After an option's meaning, (parentheses) hold its default,\n"
    "and [brackets] what it can be.\n"
    "A \\fITIME\\fR is a time with its zone (2026\\-08\\-31T07:00:00Z)\n"
    "or an age (90s, 10m, 2h, 1d).\n"
    ".SH COMMON OPTIONS\n"
    "Every command that calls a broker takes these, also before its name.\n";

static const char closing[] =
    ".SH ENVIRONMENT\n"
    ".TP\n"
    ".B AWS_ENDPOINT_URL\n"
    "The broker, unless \\fB\\-\\-endpoint\\fR,\n"
    "\\fBAWS_ENDPOINT_URL_EVENTBRIDGEV2\\fR or\n"
    "\\fBAWS_ENDPOINT_URL_EVENTSV2\\fR names another.\n"
    ".TP\n"
    "\\fBAWS_ACCESS_KEY_ID\\fR, \\fBAWS_SECRET_ACCESS_KEY\\fR\n"
    "The key, unless \\fB\\-\\-profile\\fR is given.\n"
    ".TP\n"
    ".B AWS_PROFILE\n"
    "The profile that has whatever the environment does not.\n"
    ".TP\n"
    "\\fBAWS_SHARED_CREDENTIALS_FILE\\fR, \\fBAWS_CONFIG_FILE\\fR\n"
    "The files of profiles,\n"
    "by default \\fI\\(ti/.aws/credentials\\fR and \\fI\\(ti/.aws/config\\fR.\n"
    "A broker that generated its root key\n"
    "keeps it in \\fIcredentials\\fR in its data folder.\n"
    ".TP\n"
    ".B AWS_CA_BUNDLE\n"
    "A PEM file of authorities to trust in place of the system's.\n"
    ".SH EXIT STATUS\n"
    "0 is success, 1 a failure, and 2 bad usage, unless a command says otherwise.\n";
/* clang-format on */

/* As a line of text, whatever it starts with. */
static void print_line(const char *font, struct slice text) {
    printf("%s", *font || (text.size > 0 && text.data[0] == '.') ? "\\&" : "");
    printf("%s", font);
    for (size_t i = 0; i < text.size; i++) {
        static const char *const escapes[128] = {
            ['\\'] = "\\e",  ['-'] = "\\-",   ['\''] = "\\(aq", ['"'] = "\\(dq",
            ['`'] = "\\(ga", ['~'] = "\\(ti", ['^'] = "\\(ha",
        };
        uint8_t c = text.data[i];
        if (c < G_N_ELEMENTS(escapes) && escapes[c])
            printf("%s", escapes[c]);
        else
            putchar(c);
    }
    puts(*font ? "\\fR" : "");
}

/* In short lines, which roff fills again. */
static void print_prose(struct slice text) {
    while (text.size > 0) {
        const char *space =
            text.size > SOURCE_COLUMNS ? memrchr(text.data, ' ', SOURCE_COLUMNS) : NULL;
        print_line("", slice_take(&text, space ? (size_t)(space - text.data) : text.size));
        text = slice_trim(text);
    }
}

static void print_lines(const char *text) {
    for (struct slice rest = slice_from_string(text); rest.size > 0;) {
        struct slice line = slice_split(&rest, '\n');
        if (line.size == 0) {
            puts(".PP");
        } else if (line.data[0] != ' ') {
            print_prose(line);
        } else {
            puts(".nf");
            print_line("", line);
            puts(".fi");
        }
    }
}

/* A reproducible build names the date. */
static void print_title(void) {
    const char *epoch = g_getenv("SOURCE_DATE_EPOCH");
    g_autoptr(GDateTime) time =
        epoch ? g_date_time_new_from_unix_utc(g_ascii_strtoll(epoch, NULL, 10))
              : g_date_time_new_now_utc();
    g_autofree char *date = time ? g_date_time_format(time, "%F") : NULL;
    printf(".TH TRESTLE 1 \"%s\" \"" PROGRAM " " TRESTLE_VERSION "\" \"User Commands\"\n",
           date ?: "");
}

static void print_options(const struct option_row *rows, bool common) {
    for (const struct option_row *row = rows; row->name; row++) {
        if (row->is_common != common)
            continue;
        AUTO_BUFFER form = {0};
        AUTO_BUFFER meaning = {0};
        help_add_option_form(&form, row);
        help_add_option_meaning(&meaning, row);
        puts(".TP");
        print_line("\\fB", buffer_slice(&form));
        print_lines(buffer_string(&meaning));
    }
}

static void print_examples(const char *const *examples) {
    puts(".PP\nExamples:\n.RS 2\n.nf");
    for (; *examples; examples++) {
        for (struct slice rest = slice_from_string(*examples); rest.data;)
            print_line("", slice_split(&rest, '\n'));
    }
    puts(".fi\n.RE");
}

static void print_command(const struct command_view *view, void *unused);

static void print_group(const struct command_view *view) {
    for (const struct command *c = view->commands; c->name; c++) {
        if (!command_is_listed(c))
            continue;
        if (!g_str_has_prefix(c->summary, ALIAS_OF)) {
            options_survey(c, print_command, NULL);
            continue;
        }
        printf(".SS %s %s\n", view->path, c->name);
        print_lines(c->summary);
    }
}

static void print_command(const struct command_view *view, void *unused) {
    const struct usage *usage = view->usage;
    if (!g_str_equal(view->path, PROGRAM)) {
        g_autofree char *title = g_strconcat(view->path, usage && usage->operands ? " " : NULL,
                                             usage ? usage->operands : NULL, NULL);
        printf(".SS ");
        print_line("", slice_from_string(title));
        print_lines(view->summary);
    }
    if (!usage) {
        print_group(view);
        return;
    }
    print_options(usage->options, false);
    if (usage->examples)
        print_examples(usage->examples);
}

int command_manual(int argc, char **argv) {
    const struct usage usage = {
        .summary = "Print the man page, as roff. It has the help of every command.",
        .options = (const struct option_row[]){{0}},
        .examples = WORDS("trestle manual | man -l -"),
    };
    options_parse(&usage, argc, argv);
    struct session any;
    print_title();
    printf("%s", opening);
    print_options((const struct option_row[]){SESSION_OPTIONS(any), {0}}, true);
    puts(".SH COMMANDS");
    options_survey(&(struct command){.run = command_trestle}, print_command, NULL);
    printf("%s", closing);
    return EXIT_SUCCESS;
}
