#include "tests/sim/machine/record.h"

#include <stdio.h>
#include <unistd.h>
#include <xxhash.h>

#include "tests/sim/machine/dice.h"
#include "tests/sim/machine/host.h"

const char *const sight_labels[SIGHT_COUNT] = {
#define X(name, label, logged) label,
    SIGHTS(X)
#undef X
};

const char *const sight_log_texts[SIGHT_COUNT] = {
#define X(name, label, logged) logged,
    SIGHTS(X)
#undef X
};

static struct record_of_run *record;
static bool is_printing;

void record_begin(struct record_of_run *r, bool prints) {
    record = r;
    is_printing = prints;
}

void record_trace(const char *format, ...) {
    char line[2048];
    va_list arguments;
    va_start(arguments, format);
    g_vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    record->duration_us = fiber_now_us();
    record->trace_hash = XXH64(line, strlen(line), record->trace_hash + record->duration_us);
    if (!is_printing)
        return;
    printf("%10.6f %-7s %-12s %s\n", (double)record->duration_us / SECOND_US, host_current()->name,
           fiber_name(), line);
    (void)fflush(stdout);
}

void record_sight(enum sight sight, uint64_t count) {
    record->sights[sight] += count;
}

void record_fault(size_t kind) {
    record->faults[kind]++;
}

void record_failure(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_vsnprintf(record->cause, sizeof record->cause, format, arguments);
    va_end(arguments);
    record_trace("FAILED: %s", record->cause);
    _exit(0);
}

void record_success(void) {
    /* The roll makes the hash depend on how many came before it. */
    record_trace("passed; the next roll is %016" G_GINT64_MODIFIER "x", dice_roll());
    record->has_passed = true;
    _exit(0);
}
