/* Looking at schemas, and turning their discovery on and off. */
#include <yyjson.h>

#include "broker/model/schemas.h"
#include "cli/commands.h"
#include "cli/resources.h"

#define REGISTRY_OPTION(name)                                                                      \
    OPTION_TEXT("registry", &(name), "NAME", "The registry (" DISCOVERED_REGISTRY ")")

static void print_schemas(const struct list *items) {
    AUTO_ARENA arena = {0};
    AUTO_TABLE table = {0};
    REPORT_ROW(&table, SLICE("NAME"), SLICE("VERSIONS"), SLICE("MODIFIED"));
    for (size_t i = 0; i < items->count; i++) {
        const struct schema_view *v = (const struct schema_view *)items->items + i;
        REPORT_ROW(&table, v->name, report_count(&arena, v->version_count.value), v->modified);
    }
    report_print_table(&table);
}

static int list_schemas(int argc, char **argv) {
    AUTO_SESSION s = {0};
    struct list_request request = {.registry = SLICE(DISCOVERED_REGISTRY)};
    const struct option_row options[] = {
        REGISTRY_OPTION(request.registry),
        SESSION_OPTIONS(s),
        {0},
    };
    options_parse(&(struct usage){.summary = "List a registry's schemas.",
                                  .options = options,
                                  .examples = WORDS("trestle schema list")},
                  argc, argv);
    int r =
        session_open(&s)
            ?: resource_print_list(&s, &operation_list_schemas.operation, request, print_schemas);
    if (r == -FAULT_NOT_FOUND && slice_is(request.registry, DISCOVERED_REGISTRY))
        return complain("nothing is being discovered; start with 'trestle schema discover BUS on'");
    return session_status(&s, r);
}

static int show_schema(int argc, char **argv) {
    AUTO_SESSION s = {0};
    struct schema_view request = {.registry = SLICE(DISCOVERED_REGISTRY)};
    const struct option_row options[] = {
        REGISTRY_OPTION(request.registry),
        OPTION_TEXT("version", &request.version, "N", "The version (the newest)"),
        SESSION_OPTIONS(s),
        {0},
    };
    const struct usage usage = {
        "NAME",  1,
        1,       "Print a schema's text.",
        options, WORDS("trestle schema show shop@OrderCreated --version 2")};
    request.name = slice_from_string(options_parse(&usage, argc, argv)[0]);
    if (request.name.size == 0)
        usage_error("NAME must not be empty");
    const struct operation *describe = &operation_describe_schema.operation;
    struct schema_view v = {0};
    int r = session_open(&s) ?: session_call(&s, describe, &request, &v);
    if (r < 0)
        return session_status(&s, r);
    if (s.json) {
        report_print_value(describe->output, &v);
        return EXIT_SUCCESS;
    }
    yyjson_doc *doc = yyjson_read(v.content.data, v.content.size, YYJSON_READ_NUMBER_AS_RAW);
    g_autofree char *text = yyjson_write(doc, YYJSON_WRITE_PRETTY_TWO_SPACES, NULL);
    yyjson_doc_free(doc);
    for (struct slice rest = slice_from_string(text); rest.data;)
        report_print_json(slice_split(&rest, '\n'));
    return EXIT_SUCCESS;
}

static int discover(int argc, char **argv) {
    AUTO_SESSION s = {0};
    const struct option_row options[] = {SESSION_OPTIONS(s), {0}};
    const struct usage usage = {"BUS on|off",
                                2,
                                2,
                                "Start or stop discovering schemas from a bus's new events.",
                                options,
                                WORDS("trestle schema discover orders on")};
    char **operands = options_parse(&usage, argc, argv);
    bool is_on = g_ascii_strcasecmp(operands[1], "on") == 0;
    if (!is_on && g_ascii_strcasecmp(operands[1], "off") != 0)
        usage_error("the last word must be on or off, not '%s'", operands[1]);
    struct schema_view request = {0}, v = {0};
    int r = resource_open_any_bus(&s, operands[0], &request.bus_arn);
    if (r < 0)
        return session_status(&s, r);
    request.name = discoverer_id_of(request.bus_arn, &s.arena);
    const struct operation *change =
        is_on ? &operation_start_discoverer.operation : &operation_stop_discoverer.operation;
    r = session_call(&s, change, &request, &v);
    if (r == -FAULT_NOT_FOUND && is_on)
        r = session_call_once(&s, &operation_create_discoverer.operation, &request, &v);
    if (r == 0 && s.json)
        report_print_value(change->output, &v);
    else if (r == 0)
        report_print_line("Discovery is %s for %s.", is_on ? "on" : "off", operands[0]);
    return session_status(&s, r);
}

int command_schema(int argc, char **argv) {
    static const struct command commands[] = {
        {"list", list_schemas, "List a registry's schemas"},
        {"show", show_schema, "Print a schema's text"},
        {"discover", discover, "Start or stop discovering schemas on a bus"},
        {0},
    };
    return options_dispatch(commands, "Schemas, and their discovery.", argc, argv);
}
