#include "broker/model/contract.h"

#include "base/text.h"
#include "cli/commands.h"
#include "cli/resources.h"
#include "cli/text_file.h"
#include "cli/unmatched.h"

#define LABEL_OPTIONS(b)                                                                           \
    OPTION_TEXT("source", &(b).source, "SOURCE", "The events' source"),                            \
        OPTION_TEXT("type", &(b).type, "TYPE", "Their type; '' for events that have none")

static void print_modes(const struct contract_view *view) {
    report_print_line("Bus %.*s: unknown types %.*s, bad payloads %.*s",
                      SLICE_ARGS(resource_name(view->bus_arn)), SLICE_ARGS(view->unknown_types),
                      SLICE_ARGS(view->bad_payloads));
}

static struct slice origin_of(struct session *s, const struct binding *b) {
    return b->schema_arn.data
               ? arena_printf(&s->arena, "version %.*s", SLICE_ARGS(b->schema_version))
           : b->describes.data ? SLICE("inline")
                               : SLICE("any payload");
}

static void print_bindings(struct session *s, const struct list *bindings) {
    const struct binding *first = bindings->items;
    AUTO_TABLE table = {0};
    REPORT_ROW(&table, SLICE("SOURCE"), SLICE("TYPE"), SLICE("SCHEMA"), SLICE("DESCRIBES"),
               SLICE("APPROVED"), SLICE("BY"));
    for (const struct binding *b = first; b < first + bindings->count; b++) {
        AUTO_BUFFER time = {0};
        text_add_time(&time, b->approved_ms.value, TIME_SECONDS);
        REPORT_ROW(&table, report_or_dash(b->source), report_or_dash(b->type), origin_of(s, b),
                   report_or_dash(b->describes), arena_copy(&s->arena, buffer_slice(&time)),
                   b->approved_by);
    }
    report_print_gap();
    report_print_table(&table);
    if (first->schema.data)
        report_print_gap();
    for (struct slice rest = first->schema; rest.data && rest.size > 0;) {
        struct slice line = slice_split(&rest, '\n');
        report_print_line("%.*s", SLICE_ARGS(line));
    }
}

static void print_proposals(const struct list *proposals) {
    const struct contract_proposal *first = proposals->items;
    AUTO_TABLE table = {0};
    REPORT_ROW(&table, SLICE("SOURCE"), SLICE("TYPE"), SLICE("PROPOSED"), SLICE("APPROVED"),
               SLICE("SCHEMA"));
    for (const struct contract_proposal *p = first; p < first + proposals->count; p++)
        REPORT_ROW(&table, report_or_dash(p->source), report_or_dash(p->type), p->schema_version,
                   report_or_dash(p->approved_version), p->schema_arn);
    report_print_gap();
    report_print_line("Discovered, and waiting for 'trestle contract approve --proposal':");
    report_print_table(&table);
}

static int describe(int argc, char **argv) {
    AUTO_SESSION s = {0};
    struct binding request = {0};
    const struct option_row options[] = {LABEL_OPTIONS(request), SESSION_OPTIONS(s), {0}};
    const struct usage usage = {
        "BUS",
        1,
        1,
        "Show a bus's contract, and the proposals that wait.\n"
        "With --source and --type, also show that binding's schema.",
        options,
        WORDS("trestle contract describe orders",
              "trestle contract describe orders --source shop --type order.created")};
    struct contract_view view = {0};
    int r = resource_open_any_bus(&s, options_parse(&usage, argc, argv)[0], &request.bus_arn)
                ?: session_call(&s, &operation_describe_contract, &request, &view);
    if (r == 0 && s.json) {
        report_print_value(operation_describe_contract.output, &view);
    } else if (r == 0) {
        print_modes(&view);
        if (view.bindings.count > 0)
            print_bindings(&s, &view.bindings);
        if (view.proposals.count > 0)
            print_proposals(&view.proposals);
    }
    return session_status(&s, r);
}

#define MODES WORDS("off", "report", "reject")

/* Absent if the option is. */
static struct slice mode_name(struct number choice) {
    return slice_from_string(choice.set ? shape_contract_mode.choices[choice.value] : NULL);
}

static int set(int argc, char **argv) {
    AUTO_SESSION s = {0};
    struct number unknown_types = {0}, bad_payloads = {0};
    const struct option_row options[] = {
        OPTION_CHOICE("unknown-types", &unknown_types, MODES, "MODE",
                      "For a source and type with no binding"),
        OPTION_CHOICE("bad-payloads", &bad_payloads, MODES, "MODE",
                      "For a payload that breaks its schema"),
        SESSION_OPTIONS(s),
        {0},
    };
    const struct usage usage = {
        "BUS",
        1,
        1,
        "Say what a bus does with events that break its contract.\n"
        "A new contract reports both kinds.",
        options,
        WORDS("trestle contract set orders --unknown-types reject --bad-payloads report")};
    const char *bus = options_parse(&usage, argc, argv)[0];
    struct contract_view view = {0};
    struct contract_view request = {.unknown_types = mode_name(unknown_types),
                                    .bad_payloads = mode_name(bad_payloads)};
    int r = resource_open_any_bus(&s, bus, &request.bus_arn)
                ?: session_call(&s, &operation_put_contract, &request, &view);
    if (r == 0 && s.json)
        report_print_value(operation_put_contract.output, &view);
    else if (r == 0)
        print_modes(&view);
    return session_status(&s, r);
}

static int take_proposal(struct session *s, struct binding *request) {
    struct contract_view view = {0};
    int r = session_call(s, &operation_describe_contract, request, &view);
    if (r < 0)
        return r;
    if (view.proposals.count != 1)
        return error_set(&s->error, ENOENT, "%s; 'trestle contract describe' lists them",
                         view.proposals.count > 1
                             ? "several proposals fit, so give --source and --type"
                             : "no such proposal waits");
    const struct contract_proposal *p = view.proposals.items;
    request->source = p->source;
    request->type = p->type;
    request->schema_arn = p->schema_arn;
    request->schema_version = p->schema_version;
    return 0;
}

static int approve(int argc, char **argv) {
    AUTO_SESSION s = {0};
    struct binding request = {0}, approved = {0};
    const char *path = NULL, *part = NULL;
    bool takes_proposal = false;
    const struct option_row options[] = {
        LABEL_OPTIONS(request),
        OPTION_STRING("file", &path, "FILE", "A JSON Schema; - is standard input"),
        OPTION_FLAG("proposal", &takes_proposal, "The discovered schema that waits for the type"),
        OPTION_TEXT("schema", &request.schema_arn, "ARN", "A schema in a registry"),
        OPTION_TEXT("version", &request.schema_version, "N", "Which version of that"),
        OPTION_STRING("describes", &part, "PART",
                      "What the schema is of; a discovered one is of the envelope",
                      .choices = WORDS("detail", "envelope")),
        SESSION_OPTIONS(s),
        {0},
    };
    const struct usage usage = {
        "BUS",
        1,
        1,
        "Bind a source and type to a schema, which is copied as it is now.\n"
        "With no schema, the type is known and any payload will do.",
        options,
        WORDS(
            "trestle contract approve orders --source shop --type order.created --file order.json",
            "# Take the schema that was discovered",
            "trestle contract approve orders --source shop --type order.created --proposal")};
    const char *bus = options_parse(&usage, argc, argv)[0];
    if (!!path + takes_proposal + (request.schema_arn.data || request.schema_version.data) > 1)
        usage_error("--file, --proposal and --schema with --version exclude each other");
    if (!request.type.data && !path && !request.schema_arn.data)
        usage_error("--type is required");
    if (part)
        request.describes = g_str_equal(part, "envelope") ? SLICE("ENVELOPE") : SLICE("DETAIL");
    int r = path ? text_file_read_json(path, CONTRACT_SCHEMA_BYTES_MAX, &s.arena, &request.schema,
                                       &s.error)
                 : 0;
    if (r == 0)
        r = resource_open_any_bus(&s, bus, &request.bus_arn);
    if (r == 0 && takes_proposal)
        r = take_proposal(&s, &request);
    if (r == 0)
        r = session_call(&s, &operation_approve_schema, &request, &approved);
    if (r == 0 && s.json)
        report_print_value(&shape_binding, &approved);
    else if (r == 0)
        report_print_line(
            "Approved type %.*s from %.*s (%s)", SLICE_ARGS(report_or_dash(approved.type)),
            SLICE_ARGS(report_or_dash(approved.source)), origin_of(&s, &approved).data);
    return session_status(&s, r);
}

static int remove_binding(int argc, char **argv) {
    AUTO_SESSION s = {0};
    struct binding request = {0};
    const struct option_row options[] = {LABEL_OPTIONS(request), SESSION_OPTIONS(s), {0}};
    const struct usage usage = {
        "BUS",   1,
        1,       "Make a source and type unknown again.",
        options, WORDS("trestle contract remove orders --source shop --type order.created")};
    const char *bus = options_parse(&usage, argc, argv)[0];
    if (!request.type.data)
        usage_error("--type is required");
    int r = resource_open_any_bus(&s, bus, &request.bus_arn)
                ?: session_call_once(&s, &operation_remove_binding, &request, NULL);
    if (r == 0 && s.json)
        report_print_value(operation_remove_binding.input, &request);
    else if (r == 0)
        report_print_line("Removed type %.*s from the contract",
                          SLICE_ARGS(report_or_dash(request.type)));
    return session_status(&s, r);
}

static int delete_contract(int argc, char **argv) {
    AUTO_SESSION s = {0};
    struct arn_request request = {0};
    const struct option_row options[] = {SESSION_OPTIONS(s), {0}};
    const struct usage usage = {"BUS",   1,
                                1,       "Delete a bus's contract, with its bindings.",
                                options, WORDS("trestle contract delete orders")};
    int r = resource_open_any_bus(&s, options_parse(&usage, argc, argv)[0], &request.arn)
                ?: session_call(&s, &operation_delete_contract, &request, NULL);
    if (r == 0 && s.json)
        report_print_value(operation_delete_contract.input, &request);
    else if (r == 0)
        report_print_line("Bus %.*s has no contract now", SLICE_ARGS(resource_name(request.arn)));
    return session_status(&s, r);
}

static int violations(int argc, char **argv) {
    return unmatched_run_for_bus(
        "List the stored events that broke a bus's contract, by source and type.",
        "trestle contract violations orders", &operation_list_violations, "broke the contract",
        argc, argv);
}

int command_contract(int argc, char **argv) {
    static const struct command commands[] = {
        {"describe", describe, "Show the modes, the bindings and the proposals that wait"},
        {"approve", approve, "Bind a source and type to a schema"},
        {"set", set, "Report or reject unknown types and bad payloads"},
        {"violations", violations, "List the stored events that broke the contract"},
        {"remove", remove_binding, "Remove a binding"},
        {"delete", delete_contract, "Delete the contract"},
        {0},
    };
    return options_dispatch(commands, "A contract says which events a bus expects.", argc, argv);
}
