#include "broker/model/sharing.h"
#include "cli/bus.h"
#include "cli/json_line.h"
#include "cli/resources.h"
#include "cli/text_file.h"

/* The document alone, so that it can be saved, edited and set again. */
static int show(struct session *s, const struct policy_view *request) {
    struct policy_view policy = {0};
    int r = session_call(s, &operation_get_policy, request, &policy);
    if (r < 0)
        return r;
    if (s->json) {
        report_print_value(operation_get_policy.output, &policy);
        return 0;
    }
    g_autoptr(yyjson_doc) doc = json_line_parse(policy.document);
    g_autofree char *text = yyjson_write(doc, YYJSON_WRITE_PRETTY_TWO_SPACES, NULL);
    if (!text)
        return error_set(&s->error, EBADMSG, "the policy in the broker's reply is not JSON");
    for (struct slice rest = slice_from_string(text); rest.data;)
        report_print_json(slice_split(&rest, '\n'));
    return 0;
}

/* Not repeatable: a second try could conflict with the first, or find nothing to delete. */
static int change(struct session *s, const struct policy_view *request) {
    const struct operation *operation =
        request->document.data ? &operation_put_policy : &operation_delete_policy;
    struct policy_view reply = {0};
    int r = session_call_once(s, operation, request, &reply);
    if (r < 0)
        return r;
    struct slice bus = resource_name(request->arn);
    if (s->json)
        report_print_value(operation->output, &reply);
    else if (request->document.data)
        report_print_line("Set the policy of bus %.*s, as revision %.*s", SLICE_ARGS(bus),
                          SLICE_ARGS(reply.revision));
    else if (reply.revision.data)
        report_print_line("Deleted the policy of bus %.*s", SLICE_ARGS(bus));
    else
        report_print_line("Bus %.*s had no policy", SLICE_ARGS(bus));
    return 0;
}

int bus_policy(int argc, char **argv) {
    AUTO_SESSION s = {0};
    struct policy_view request = {0};
    const char *path = NULL;
    bool is_deleting = false;
    const struct option_row options[] = {
        OPTION_STRING("set", &path, "FILE", "Replace it with this one; - is standard input"),
        OPTION_FLAG("delete", &is_deleting, "Delete it"),
        OPTION_TEXT("if-revision", &request.expected_revision, "ID",
                    "Change it only if this is its revision; " NO_POLICY " if there must be none"),
        SESSION_OPTIONS(s),
        {0},
    };
    const struct usage usage = {"BUS",
                                1,
                                1,
                                "Show, set or delete a bus's default policy.\n"
                                "What 'trestle bus share' grants is kept apart from it.",
                                options,
                                WORDS("trestle bus policy orders > policy.json",
                                      "trestle bus policy orders --set policy.json")};
    const char *bus = options_parse(&usage, argc, argv)[0];
    if (path && is_deleting)
        usage_error("--set and --delete exclude each other");
    if (request.expected_revision.data && !path && !is_deleting)
        usage_error("--if-revision needs --set or --delete");

    int r = path ? text_file_read_policy(path, &s.arena, &request.document, &s.error) : 0;
    if (r == 0)
        r = resource_open_bus(&s, bus, &request.arn);
    if (r == 0)
        r = path || is_deleting ? change(&s, &request) : show(&s, &request);
    return session_status(&s, r);
}
