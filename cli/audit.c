/* Who changed what, who was refused, and who looked at payloads. */
#include <inttypes.h>
#include <yyjson.h>

#include "broker/model/audit.h"
#include "cli/commands.h"
#include "cli/position.h"
#include "cli/resources.h"

static struct slice cell(struct session *s, yyjson_doc *doc, const char *pointer) {
    const char *text = yyjson_get_str(yyjson_doc_ptr_get(doc, pointer));
    return arena_copy(&s->arena, slice_from_string(text ?: "-"));
}

static void add_row(struct session *s, struct table *table, struct slice record) {
    yyjson_doc *doc = yyjson_read(record.data, record.size, 0);
    int64_t count = yyjson_get_sint(yyjson_doc_ptr_get(doc, "/additionalEventData/callCount"));
    REPORT_ROW(table, cell(s, doc, "/eventTime"), cell(s, doc, "/eventName"),
               cell(s, doc, "/additionalEventData/outcome"), report_count(&s->arena, count),
               cell(s, doc, "/userIdentity/accountId"), cell(s, doc, "/userIdentity/accessKeyId"),
               cell(s, doc, "/sourceIPAddress"), cell(s, doc, "/resources/0/ARN"));
    yyjson_doc_free(doc);
}

static int print_records(struct session *s, struct audit_request *request) {
    AUTO_TABLE table = {0};
    REPORT_ROW(&table, SLICE("TIME"), SLICE("OPERATION"), SLICE("OUTCOME"), SLICE("CALLS"),
               SLICE("ACCOUNT"), SLICE("KEY"), SLICE("ADDRESS"), SLICE("RESOURCE"));
    do {
        struct audit_page page = {0};
        int r = session_call(s, &operation_lookup_audit_records, request, &page);
        if (r < 0)
            return r;
        const struct slice *records = page.records.items;
        for (size_t i = 0; i < page.records.count; i++) {
            if (s->json)
                report_print_json(records[i]);
            else
                add_row(s, &table, records[i]);
        }
        request->next_token = page.next_token;
    } while (request->next_token.data);
    if (!s->json)
        report_print_table(&table);
    return 0;
}

static int set_retention(struct session *s, const struct audit_settings *settings) {
    int r = session_call(s, &operation_update_audit_settings, settings, NULL);
    int64_t days = settings->retention_days.value;
    if (r == 0 && s->json)
        report_print_value(operation_update_audit_settings.input, settings);
    else if (r == 0)
        report_print_line("Audit records are kept for %" PRId64 " day%s", days,
                          days == 1 ? "" : "s");
    return r;
}

int command_audit(int argc, char **argv) {
    AUTO_SESSION s = {0};
    struct audit_request request = {.max_results = NUMBER(AUDIT_PAGE_MAX)};
    struct audit_settings settings = {0};
    const char *from = NULL, *to = NULL, *bus = NULL;
    bool is_for_all = false;
    const struct option_row options[] = {
        OPTION_STRING("from", &from, "TIME", "A time or an age (24h)"),
        OPTION_STRING("to", &to, "TIME", "A time or an age"),
        OPTION_TEXT("operation", &request.operation, "NAME", "Such as DeleteEventBus"),
        OPTION_TEXT("key", &request.access_key_id, "ID", "Only calls with this access key"),
        OPTION_TEXT("resource", &request.resource_arn, "ARN", "Only calls on this resource"),
        OPTION_TEXT("outcome", &request.outcome, "WORD", "Only calls that ended so",
                    .choices = WORDS(AUDIT_SUCCEEDED, AUDIT_DENIED, AUDIT_FAILED, AUDIT_REQUESTED)),
        OPTION_STRING("publishes-to", &bus, "BUS",
                      "Show other accounts' publishes to this bus instead"),
        OPTION_FLAG("all-accounts", &is_for_all, "Every account's records (root only)"),
        OPTION_NUMBER("set-retention", &settings.retention_days, 1, AUDIT_RETENTION_DAYS_MAX,
                      "DAYS", "Show nothing, and keep records this long (root only)"),
        SESSION_OPTIONS(s),
        {0},
    };
    const struct usage usage = {
        .summary = "Show configuration changes, refused calls and payload look-ups, oldest first.",
        .options = options,
        .examples =
            WORDS("trestle audit --from 1h --outcome denied", "# Who deleted a bus this week?",
                  "trestle audit --from 7d --operation DeleteEventBus --all-accounts"),
    };
    options_parse(&usage, argc, argv);
    request.start_ms = position_parse_time("--from", from ?: "24h");
    request.end_ms = position_parse_time("--to", to);
    request.is_for_all = NUMBER(is_for_all);
    if (request.start_ms.value > number_or(request.end_ms, INT64_MAX))
        usage_error("--from, which is 24h unless it is given, must not be after --to");
    bool selects = from || to || bus || is_for_all || request.operation.data ||
                   request.access_key_id.data || request.resource_arn.data || request.outcome.data;
    if (settings.retention_days.set && selects)
        usage_error(
            "--set-retention holds for all records, so it takes no option that selects some");
    int r = bus ? resource_open_any_bus(&s, bus, &request.publishes_to) : session_open(&s);
    if (r == 0)
        r = settings.retention_days.set ? set_retention(&s, &settings)
                                        : print_records(&s, &request);
    return session_status(&s, r);
}
