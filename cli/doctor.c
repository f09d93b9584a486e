/* What is wrong with an account's resources, and for root with the nodes. */
#include <inttypes.h>

#include "broker/model/monitoring.h"
#include "cli/commands.h"
#include "cli/report.h"
#include "cli/session.h"

/* Long enough for an election. A cluster that has no leader after that needs looking at. */
#define DOCTOR_RETRY_SECONDS 5

static size_t count_problems(const struct diagnosis *d) {
    const struct finding *findings = d->findings.items;
    size_t count = 0;
    for (size_t i = 0; i < d->findings.count; i++)
        count += slice_is(findings[i].severity, SEVERITY_PROBLEM);
    return count;
}

static const char *plural(int64_t count) {
    return count == 1 ? "" : "s";
}

static void print_diagnosis(struct session *s, const struct diagnosis *d) {
    for (size_t i = 0; i < d->findings.count; i++) {
        const struct finding *f = (const struct finding *)d->findings.items + i;
        report_print_line("%.*s  %.*s", SLICE_ARGS(f->severity), SLICE_ARGS(f->code));
        report_print_line("  %.*s", SLICE_ARGS(f->message));
        report_print_line("  Next: %.*s", SLICE_ARGS(f->command));
        report_print_gap();
    }
    int64_t problems = (int64_t)count_problems(d);
    int64_t warnings = (int64_t)d->findings.count - problems;
    struct slice nodes = d->node_count.set
                             ? arena_printf(&s->arena, " and %" PRId64 " node%s",
                                            d->node_count.value, plural(d->node_count.value))
                             : SLICE("");
    struct slice found =
        d->findings.count > 0
            ? arena_printf(&s->arena, "%" PRId64 " problem%s, %" PRId64 " warning%s", problems,
                           plural(problems), warnings, plural(warnings))
            : SLICE("nothing is wrong");
    report_print_line("Checked %" PRId64 " resource%s%.*s: %.*s.", d->resource_count.value,
                      plural(d->resource_count.value), SLICE_ARGS(nodes), SLICE_ARGS(found));
    if (d->omitted_count.value > 0)
        report_print_line("Left out: %" PRId64 " more of the same kinds.", d->omitted_count.value);
}

int command_doctor(int argc, char **argv) {
    AUTO_SESSION s = {.retry_s = NUMBER(DOCTOR_RETRY_SECONDS)};
    bool is_strict = false;
    const struct option_row options[] = {
        OPTION_FLAG("strict", &is_strict, "Exit with status 1 on a warning too"),
        SESSION_OPTIONS(s),
        {0},
    };
    const struct usage usage = {
        .summary = "Look for what is wrong, and say what to run next. The exit status is 1 if "
                   "there is a problem.",
        .options = options,
        .examples =
            WORDS("trestle doctor", "# For a scheduled check", "trestle doctor --strict --json"),
    };
    options_parse(&usage, argc, argv);
    struct diagnosis d = {0};
    int r = session_open(&s) ?: session_call(&s, &operation_diagnose, &(struct opaque){0}, &d);
    if (r == -FAULT_UNAVAILABLE)
        return complain("%s To see why, run: trestle cluster status", s.error.text);
    if (r < 0)
        return session_status(&s, r);
    if (s.json)
        report_print_value(operation_diagnose.output, &d);
    else
        print_diagnosis(&s, &d);
    return (is_strict ? d.findings.count : count_problems(&d)) > 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
