#include "cli/commands.h"
#include "cli/kind.h"
#include "cli/queues.h"
#include "cli/tags.h"

#define RESOURCE_HELP                                                                              \
    " A RESOURCE is an ARN, or KIND:NAME with one of these kinds: bus, classic, subscriber, "      \
    "queue, rule, archive, replay, pipe, source, connection, destination, registry, schema, "      \
    "discoverer."

static const struct kind *const kinds[] = {
    &kind_rule,       &kind_archive,     &kind_replay,   &kind_pipe,   &kind_source,
    &kind_connection, &kind_destination, &kind_registry, &kind_schema, &kind_discoverer,
};

struct tagged {
    const char *given;
    const char *bus;
    const char *registry;
};

static int open_resource(struct session *s, const struct tagged *t, struct slice *ret_arn) {
    struct slice rest = *ret_arn = slice_from_string(t->given);
    struct slice word = slice_split(&rest, ':');
    const char *name = rest.data;
    if (!name)
        usage_error("say what kind '%s' is, as in bus:%s or queue:%s", t->given, t->given,
                    t->given);
    if (t->bus && !slice_is(word, "subscriber") && !slice_is(word, "rule"))
        usage_error("--bus is only for subscriber:NAME and rule:NAME");
    if (t->registry && !slice_is(word, "schema"))
        usage_error("--registry is only for schema:NAME");
    if (slice_is(word, "arn"))
        return session_open(s);
    if (slice_is(word, "bus") || slice_is(word, "classic"))
        return resource_open_any_bus(s, slice_is(word, "bus") ? name : t->given, ret_arn);
    if (slice_is(word, "subscriber"))
        return resource_open_subscriber(s, name, t->bus, ret_arn);
    if (slice_is(word, "queue"))
        return session_open(s) ?: queues_find_arn(s, name, ret_arn);
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        if (slice_is(word, kinds[i]->command))
            return session_open(s)
                       ?: kind_find_arn(s, kinds[i], name, t->bus ?: t->registry, ret_arn);
    }
    usage_error("there is no kind '%.*s'." RESOURCE_HELP, SLICE_ARGS(word));
}

static int show(struct session *s, struct slice arn) {
    struct tagging tagging = {0};
    int r = tags_list(s, arn, &tagging.tags);
    if (r == 0 && s->json)
        report_print_value(operation_list_tags.output, &tagging);
    if (r < 0 || s->json)
        return r;
    AUTO_TABLE table = {0};
    REPORT_ROW(&table, SLICE("KEY"), SLICE("VALUE"));
    const struct pair *tags = tagging.tags.items;
    for (size_t i = 0; i < tagging.tags.count; i++)
        REPORT_ROW(&table, tags[i].key, tags[i].value);
    report_print_table(&table);
    return 0;
}

static struct tagging read_change(char **words, bool is_removal, struct arena *arena) {
    size_t count = g_strv_length(words);
    struct slice *keys = ARENA_NEW(arena, struct slice, count);
    struct pair *tags = ARENA_NEW(arena, struct pair, count);
    for (size_t i = 0; i < count; i++) {
        keys[i] = tags[i].value = slice_from_string(words[i]);
        tags[i].key = slice_split(&tags[i].value, '=');
        if (!g_utf8_validate(words[i], -1, NULL))
            usage_error("a tag must be UTF-8 text");
        if (!is_removal && !tags[i].value.data)
            usage_error("'%s' must have the form KEY=VALUE", words[i]);
        for (size_t j = 0; !is_removal && j < i; j++) {
            if (slice_equal(tags[j].key, tags[i].key))
                usage_error("the tag '%.*s' is given twice", SLICE_ARGS(tags[i].key));
        }
    }
    return is_removal ? (struct tagging){.keys = LIST(keys, count)}
                      : (struct tagging){.tags = LIST(tags, count)};
}

/* Each prints the tags as they are afterwards. */
static int run(struct usage usage, bool is_removal, int argc, char **argv) {
    AUTO_SESSION s = {0};
    struct tagged t = {0};
    const struct option_row options[] = {
        OPTION_STRING("bus", &t.bus, "BUS", "A subscriber's or rule's bus, if several have one"),
        OPTION_STRING("registry", &t.registry, "REGISTRY", "A schema's registry"),
        SESSION_OPTIONS(s),
        {0},
    };
    usage.options = options;
    char **operands = options_parse(&usage, argc, argv);
    t.given = *operands++;
    struct tagging change = read_change(operands, is_removal, &s.arena);
    int r = open_resource(&s, &t, &change.arn);
    if (r == 0 && *operands)
        r = tags_change(&s, change);
    if (r < 0)
        return session_status(&s, r);
    r = show(&s, change.arn);
    return session_status(&s, *operands && r == -FAULT_ACCESS_DENIED ? 0 : r);
}

static int command_list(int argc, char **argv) {
    return run((struct usage){"RESOURCE", 1, 1, "List a resource's tags." RESOURCE_HELP,
                              .examples = WORDS("trestle tag list queue:jobs")},
               false, argc, argv);
}

static int command_add(int argc, char **argv) {
    return run((struct usage){"RESOURCE TAG=VALUE...", 2, SIZE_MAX,
                              "Set tags, and list all that there are then." RESOURCE_HELP,
                              .examples = WORDS("trestle tag add rule:large team=shop tier=1")},
               false, argc, argv);
}

static int command_remove(int argc, char **argv) {
    return run((struct usage){"RESOURCE TAG...", 2, SIZE_MAX,
                              "Remove tags, and list those that are left." RESOURCE_HELP,
                              .examples = WORDS("trestle tag remove pipe:rush tier")},
               true, argc, argv);
}

int command_tag(int argc, char **argv) {
    static const struct command commands[] = {
        {"list", command_list, "List a resource's tags"},
        {"add", command_add, "Set tags"},
        {"remove", command_remove, "Remove tags"},
        {0},
    };
    return options_dispatch(commands, "Tags label a resource, for people and for policies.", argc,
                            argv);
}
