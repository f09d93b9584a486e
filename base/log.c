#include "base/log.h"

#include <stdio.h>
#include <syslog.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/journald.h"
#include "base/text.h"

static int priority_of(const char *level) {
    return g_str_equal(level, "info")      ? LOG_INFO
           : g_str_equal(level, "warning") ? LOG_WARNING
           : g_str_equal(level, "error")   ? LOG_ERR
                                           : LOG_CRIT;
}

void log_line(const char *level, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *bytes = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    /* journalctl hides a whole line for one byte that is not UTF-8. */
    g_autofree char *message = g_utf8_make_valid(bytes, -1);

    AUTO_BUFFER line = {0};
    if (journald_reads(STDERR_FILENO)) {
        buffer_printf(&line, "<%d>", priority_of(level));
    } else {
        text_add_time(&line, clock_wall_ms(), TIME_MILLISECONDS);
        buffer_printf(&line, " %s: ", level);
    }
    text_add_printable(&line, slice_from_string(message));
    buffer_add_byte(&line, '\n');
    (void)fputs(buffer_string(&line), stderr);
}
