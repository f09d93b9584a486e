#include <stdio.h>

#include "base/encoding.h"
#include "base/text.h"
#include "broker/language/explain.h"
#include "cli/commands.h"
#include "cli/json_line.h"
#include "cli/options.h"
#include "cli/report.h"
#include "cli/text_file.h"
#include "protocol/json.h"

enum {
    EXIT_MATCH,
    EXIT_NO_MATCH,
    EXIT_INVALID
};

/* So that the length limit treats a file alike however its lines end. */
static void add_without_carriage_returns(struct buffer *out, struct slice text) {
    for (size_t i = 0; i < text.size; i++)
        if (text.data[i] != '\r' || i + 1 == text.size || text.data[i + 1] != '\n')
            buffer_add_byte(out, text.data[i]);
}

static int load_pattern(const char *operand, const char *path, struct event_pattern **ret,
                        struct error *error) {
    AUTO_ARENA arena = {0};
    struct slice given = without_byte_order_mark(slice_from_string(operand));
    int r = path ? text_file_read_json(path, PATTERN_FILE_BYTES_MAX, &arena, &given, error) : 0;
    if (r < 0)
        return r;
    AUTO_BUFFER text = {0};
    add_without_carriage_returns(&text, given);
    return pattern_compile(buffer_slice(&text), PATTERN_STANDARD, ret, error);
}

static int load_event(yyjson_doc **ret, struct error *error) {
    AUTO_ARENA arena = {0};
    AUTO_BUFFER scratch = {0};
    struct slice text = {0};
    int r = text_file_read_any("-", EVENT_FILE_BYTES_MAX, &arena, &text, error);
    if (r < 0)
        return r;
    if (slice_trim(text).size == 0)
        return error_set(error, ENODATA, "there is no event on standard input");
    struct error cause;
    if (json_check(text, &scratch, &cause) < 0)
        return error_set(error, EBADMSG, "the event is not valid JSON: %s", cause.text);
    *ret = json_line_parse(text);
    return 0;
}

static void print_json(const struct explanation *explanation) {
    AUTO_BUFFER out = {0};
    buffer_printf(&out, "{\"Result\":%s,\"Mismatches\":[",
                  explanation->verdict == VERDICT_YES ? "true" : "false");
    for (size_t i = 0; i < explanation->count; i++) {
        buffer_add(&out, i > 0 ? SLICE(",{\"Field\":") : SLICE("{\"Field\":"));
        text_add_json_string(&out, explanation->mismatches[i].field);
        buffer_add(&out, SLICE(",\"Reason\":"));
        text_add_json_string(&out, explanation->mismatches[i].text);
        buffer_add_byte(&out, '}');
    }
    buffer_add(&out, SLICE("]}"));
    report_print_json(buffer_slice(&out));
}

static void print_lines(const struct explanation *explanation, bool has_or) {
    if (explanation->verdict == VERDICT_YES)
        puts("The event matches.");
    else if (has_or)
        puts("The closest of the combinations that $or allows:");
    for (size_t i = 0; i < explanation->count; i++) {
        AUTO_BUFFER line = {0};
        text_add_printable(&line, explanation->mismatches[i].text);
        puts(buffer_string(&line));
    }
}

int command_match(int argc, char **argv) {
    const char *path = NULL;
    bool explain = false, json = false;
    const struct option_row options[] = {
        OPTION_STRING("file", &path, "FILE", "Read the pattern from FILE", .letter = 'f'),
        OPTION_FLAG("explain", &explain, "Say which fields fail, and why", .letter = 'e'),
        OPTION_FLAG("json", &json, "Print the result and the reasons as JSON"),
        {0},
    };
    const struct usage usage = {
        "[PATTERN]",
        0,
        1,
        "Test the JSON event on standard input against an event pattern.\n"
        "Exits with 0 if it matches, 1 if not, and 2 if either is invalid.",
        options,
        WORDS(
            "echo '{\"total\": 120}' | trestle match '{\"total\": [{\"numeric\": [\">\", 100]}]}'",
            "trestle match --file pattern.json --explain < event.json")};
    const char *operand = options_parse(&usage, argc, argv)[0];
    if (!operand == !path)
        usage_error("expected either PATTERN or --file FILE");
    if (g_strcmp0(path, "-") == 0)
        usage_error("standard input holds the event, so the pattern cannot come from there");

    g_autoptr(EventPattern) pattern = NULL;
    g_autoptr(yyjson_doc) event = NULL;
    struct error error;
    if (load_pattern(operand, path, &pattern, &error) < 0 || load_event(&event, &error) < 0) {
        complain("%s", error.text);
        return EXIT_INVALID;
    }
    AUTO_ARENA arena = {0};
    struct explanation explanation = pattern_explain(pattern, yyjson_doc_get_root(event), &arena);
    if (explanation.verdict == VERDICT_UNDECIDED) {
        complain("the event repeats keys in too many arrays to be decided");
        return EXIT_INVALID;
    }
    if (json)
        print_json(&explanation);
    else if (explain)
        print_lines(&explanation, pattern->last->combinations > 1);
    return explanation.verdict == VERDICT_YES ? EXIT_MATCH : EXIT_NO_MATCH;
}
