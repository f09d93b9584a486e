/* trestle-bench. docs/benchmarks.md describes its workloads and method. */
#include <locale.h>
#include <sys/resource.h>

#include "bench/drivers/trestle_resource.h"
#include "bench/fail.h"
#include "bench/report.h"
#include "bench/workloads.h"

/* The servers inherit it. */
static void raise_file_limit(void) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

static void abandon(bool interrupted) {
    server_abandon(interrupted);
    trestle_abandon_resource();
}

int main(int argc, char **argv) {
    (void)setlocale(LC_CTYPE, "");
    fail_init(abandon);
    raise_file_limit();
    struct settings settings;
    settings_parse(&settings, argv);

    /* The systems take turns, so that a slow spell of the machine falls on all alike. */
    size_t repeats = settings.repeats;
    g_autofree struct outcome *runs = g_new(struct outcome, settings.system_count * repeats);
    for (size_t repeat = 0; repeat < repeats; repeat++) {
        for (size_t system = 0; system < settings.system_count; system++)
            runs[system * repeats + repeat] = workload_run(&settings, system);
    }

    struct outcome summaries[SYSTEMS_MAX];
    for (size_t system = 0; system < settings.system_count; system++)
        summaries[system] = outcome_summarise(&runs[system * repeats], repeats);
    report_print(&settings, summaries);
    settings_free(&settings);
    return 0;
}
