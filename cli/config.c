/* Checks and shows the daemon's settings. It calls no broker. */
#include <inttypes.h>
#include <sodium.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/configuration.h"
#include "cli/report.h"
#include "storage/keyring.h"

#define PACKAGE_FILE "/etc/trestle/trestle.conf"
#define WHICH_FILE "FILE is by default that in TRESTLE_CONFIG, or " PACKAGE_FILE " if it exists."

struct verdict {
    bool set;
    struct slice file;
    struct number is_valid;
    struct list problems;
    struct list unchecked;
};

struct entry {
    bool set;
    struct slice name;
    struct slice value, source, place;
    struct slice variable, takes, fallback, meaning;
    struct number is_live;
};

struct listing {
    bool set;
    struct list entries;
};

/* clang-format off */
static const struct shape shape_texts = LIST_OF(shape_string);

static const struct shape shape_verdict = STRUCTURE_OF(struct verdict,
    OPTIONAL(file, "File", shape_string),
    OPTIONAL(is_valid, "Valid", shape_boolean),
    OPTIONAL(problems, "Problems", shape_texts),
    OPTIONAL(unchecked, "Unchecked", shape_texts));

static const struct shape shape_entry = STRUCTURE_OF(struct entry,
    OPTIONAL(name, "Name", shape_string),
    OPTIONAL(value, "Value", shape_string),
    OPTIONAL(source, "Source", shape_string),
    OPTIONAL(place, "Place", shape_string),
    OPTIONAL(variable, "Variable", shape_string),
    OPTIONAL(takes, "Takes", shape_string),
    OPTIONAL(fallback, "Default", shape_string),
    OPTIONAL(is_live, "Reloads", shape_boolean),
    OPTIONAL(meaning, "Meaning", shape_string));

static const struct shape shape_entries = LIST_OF(shape_entry);

static const struct shape shape_listing = STRUCTURE_OF(struct listing,
    OPTIONAL(entries, "Settings", shape_entries));
/* clang-format on */

/* A path may be any bytes. */
static struct slice as_text(const char *bytes, struct arena *arena) {
    g_autofree char *valid = bytes ? g_utf8_make_valid(bytes, -1) : NULL;
    return arena_copy(arena, slice_from_string(valid));
}

static void choose_file(struct setting_flags *flags, const char *operand) {
    if (operand && flags->path)
        usage_error("give FILE or --config, not both");
    flags->path = operand ?: flags->path ?: configuration_named_file();
    if (!flags->path && (access(PACKAGE_FILE, F_OK) == 0 || errno != ENOENT))
        flags->path = PACKAGE_FILE;
}

static struct verdict judge(const struct setting_flags *flags, struct arena *arena) {
    static const struct slice keyring = {"keyring", sizeof "keyring" - 1};
    g_autoptr(GArray) problems = g_array_new(false, false, sizeof(struct error));
    g_autoptr(Configuration) c = NULL;
    struct error error;
    if (configuration_load(flags, &c, &error) < 0 || configuration_read_root_key(c, &error) < 0)
        g_array_append_val(problems, error);
    if (c)
        configuration_try(c, problems);
    struct slice *texts = ARENA_NEW(arena, struct slice, (problems->len + 1));
    for (guint i = 0; i < problems->len; i++)
        texts[i] = as_text(g_array_index(problems, struct error, i).text, arena);
    return (struct verdict){
        true, as_text(flags->path, arena), NUMBER(problems->len == 0), LIST(texts, problems->len),
        LIST((void *)&keyring, c && keyring_is_credential(c->options.keyring_path))};
}

static void print_verdict(const struct verdict *v, bool is_quiet) {
    for (size_t i = 0; i < v->problems.count; i++)
        complain("%s", ((const struct slice *)v->problems.items)[i].data);
    if (is_quiet || !v->is_valid.value)
        return;
    if (v->file.data)
        report_print_line("%s is valid.", v->file.data);
    else
        report_print_line("There is no config file. The environment and the defaults are valid.");
    if (v->unchecked.count > 0)
        report_print_line("The keyring was not checked: only the daemon can read its credentials.");
}

static int command_check(int argc, char **argv) {
    bool json = false, is_quiet = false;
    const struct option_row options[] = {
        OPTION_FLAG("quiet", &is_quiet, "Print only what is wrong", .letter = 'q'),
        OPTION_FLAG("json", &json, "Print JSON"),
        {0},
    };
    const struct usage usage = {
        "[FILE]",
        0,
        1,
        "Check a config file and the environment, with the certificates, keys, addresses and other "
        "files that they name. It changes nothing, and the daemon may be running.\n\n" WHICH_FILE,
        options,
        WORDS("trestle config check", "trestle config check trestle.conf")};
    struct setting_flags flags = {0};
    choose_file(&flags, options_parse(&usage, argc, argv)[0]);
    if (sodium_init() < 0)
        return complain("cannot start libsodium");
    AUTO_ARENA arena = {0};
    struct verdict verdict = judge(&flags, &arena);
    if (json)
        report_print_value(&shape_verdict, &verdict);
    else
        print_verdict(&verdict, is_quiet);
    return verdict.is_valid.value ? EXIT_SUCCESS : EXIT_FAILURE;
}

static struct entry describe_value(const struct setting *s, const struct setting_value *v,
                                   struct arena *arena) {
    static const char *const sources[] = {[SOURCE_DEFAULT] = "default",
                                          [SOURCE_FILE] = "file",
                                          [SOURCE_ENVIRONMENT] = "environment",
                                          [SOURCE_FLAG] = "flag"};
    return (struct entry){.set = true,
                          .name = slice_from_string(s->name),
                          .value = as_text(v->text && s->is_secret ? "(hidden)" : v->text, arena),
                          .source = slice_from_string(sources[v->source]),
                          .place = as_text(v->place, arena)};
}

static int command_show(int argc, char **argv) {
    bool json = false;
    struct setting_flags flags = {0};
    const struct option_row json_row = OPTION_FLAG("json", &json, "Print JSON");
    const struct usage usage = {
        "[FILE]",
        0,
        1,
        "Show the values that 'trestle serve' would use with this file, environment and options, "
        "and where each comes from. Secrets are hidden.\n\n" WHICH_FILE,
        configuration_options(&flags, &json_row),
        WORDS("trestle config show", "trestle config show trestle.conf --threads 4")};
    choose_file(&flags, options_parse(&usage, argc, argv)[0]);
    g_autoptr(Configuration) c = NULL;
    struct error error;
    if (configuration_load(&flags, &c, &error) < 0)
        return complain("%s", error.text);

    AUTO_TABLE table = {0};
    REPORT_ROW(&table, SLICE("SETTING"), SLICE("VALUE"), SLICE("FROM"));
    struct entry entries[SETTINGS_MAX];
    size_t count = 0;
    for (const struct setting *s = settings; s->name; s++, count++) {
        struct entry e = entries[count] = describe_value(s, &c->values[count], &c->arena);
        REPORT_ROW(&table, e.name,
                   slice_or(e.value, arena_printf(&c->arena, "(%s)", setting_default(s))),
                   slice_or(e.place, e.source));
    }
    if (json)
        report_print_value(&shape_listing, &(struct listing){true, LIST(entries, count)});
    else
        report_print_table(&table);
    return EXIT_SUCCESS;
}

static struct entry describe_setting(const struct setting *s, struct arena *arena) {
    return (struct entry){.set = true,
                          .name = slice_from_string(s->name),
                          .variable = slice_from_string(setting_variable(s, arena)),
                          .takes = s->kind == SETTING_NUMBER
                                       ? arena_printf(arena, "%s, %" PRId64 " to %" PRId64,
                                                      s->placeholder, s->min, s->max)
                                       : slice_from_string(s->placeholder ?: "yes or no"),
                          .fallback = slice_from_string(setting_default(s)),
                          .meaning = slice_from_string(s->help),
                          .is_live = NUMBER(s->is_live)};
}

static int command_list(int argc, char **argv) {
    bool json = false;
    const struct option_row options[] = {OPTION_FLAG("json", &json, "Print JSON"), {0}};
    options_parse(&(struct usage){.summary = "Describe every setting.",
                                  .options = options,
                                  .examples = WORDS("trestle config list")},
                  argc, argv);
    AUTO_ARENA arena = {0};
    struct entry entries[SETTINGS_MAX];
    size_t count = 0;
    for (; settings[count].name; count++)
        entries[count] = describe_setting(&settings[count], &arena);
    if (json) {
        report_print_value(&shape_listing, &(struct listing){true, LIST(entries, count)});
        return EXIT_SUCCESS;
    }
    for (const struct entry *e = entries; e < entries + count; e++) {
        report_print_line("%s = %s", e->name.data, e->takes.data);
        report_print_line("    %s.", e->meaning.data);
        report_print_line("    Default: %s.%s", e->fallback.data,
                          e->is_live.value ? " A reload applies it." : "");
    }
    return EXIT_SUCCESS;
}

int command_config(int argc, char **argv) {
    static const struct command commands[] = {
        {"check", command_check, "Check the config file, and the files that it names"},
        {"show", command_show, "Show each setting's value, and where it comes from"},
        {"list", command_list, "Describe every setting"},
        {0},
    };
    return options_dispatch(commands, "The settings of 'trestle serve'.", argc, argv);
}
