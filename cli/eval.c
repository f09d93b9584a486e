#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/encoding.h"
#include "base/text.h"
#include "broker/jsonata/jsonata.h"
#include "broker/targets/parameters.h"
#include "cli/commands.h"
#include "cli/options.h"
#include "cli/report.h"
#include "cli/text_file.h"

#define EXIT_INVALID 2

/* Room for the longest expression, in any script. */
#define SOURCE_BYTES_MAX MiB

static void print_result(struct jsonata_result result) {
    AUTO_BUFFER quoted = {0};
    if (result.kind == JSONATA_STRING) {
        text_add_json_string(&quoted, result.text);
        result.text = buffer_slice(&quoted);
    }
    if (result.kind != JSONATA_NOTHING)
        report_print_json(result.text);
}

static int complain_of(const struct jsonata_error *error) {
    complain("%s at position %zu: %s", error->code, error->position, error->text);
    return EXIT_INVALID;
}

static int evaluate(struct jsonata_machine *m, const struct jsonata *expression,
                    struct slice input) {
    struct jsonata_error error;
    struct jsonata_result result;
    jsonata_reset(m, clock_wall_ms());
    if (slice_trim(input).size && (jsonata_bind(m, NULL, input, &error) < 0 ||
                                   jsonata_bind(m, "events", input, &error) < 0)) {
        complain("%s", error.text);
        return EXIT_INVALID;
    }
    if (jsonata_evaluate(m, expression, JSONATA_LIMITS, &result, &error) < 0)
        return complain_of(&error);
    print_result(result);
    return EXIT_SUCCESS;
}

static int evaluate_input(const struct jsonata *expression) {
    AUTO_ARENA arena = {0};
    struct slice input = {0};
    struct error error;
    if (!isatty(STDIN_FILENO) &&
        text_file_read_any("-", EVENT_FILE_BYTES_MAX, &arena, &input, &error) < 0) {
        complain("%s", error.text);
        return EXIT_INVALID;
    }
    struct jsonata_machine *m = jsonata_machine_new();
    int status = evaluate(m, expression, input);
    jsonata_machine_free(m);
    return status;
}

int command_eval(int argc, char **argv) {
    const char *path = NULL;
    bool json = false;
    const struct option_row options[] = {
        OPTION_STRING("file", &path, "FILE", "Read the expression from FILE", .letter = 'f'),
        OPTION_FLAG("json", &json, "Print JSON, as it always does"),
        {0},
    };
    const struct usage usage = {
        "[EXPRESSION]",
        0,
        1,
        "Evaluate a JSONata expression. The JSON on standard input is both $ and $events.\n"
        "Prints the result as JSON, or nothing if there is none. Exits with 2 on an error.",
        options,
        WORDS("echo '{\"price\": 4, \"count\": 3}' | trestle eval 'price * count'",
              "trestle eval --file transform.jsonata < event.json")};
    const char *operand = options_parse(&usage, argc, argv)[0];
    if (!operand == !path)
        usage_error("expected either EXPRESSION or --file FILE");

    AUTO_ARENA arena = {0};
    struct slice source = without_byte_order_mark(slice_from_string(operand));
    struct error cause;
    if (path && text_file_read(path, SOURCE_BYTES_MAX, &arena, &source, &cause) < 0) {
        complain("%s", cause.text);
        return EXIT_INVALID;
    }
    struct jsonata *expression;
    struct jsonata_error error;
    if (jsonata_compile(expression_unwrap(source, &arena), &expression, &error) < 0)
        return complain_of(&error);
    int status = evaluate_input(expression);
    jsonata_free(expression);
    return status;
}
