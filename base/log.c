#include "base/log.h"

#include <stdio.h>

#include "base/clock.h"
#include "base/text.h"

void log_line(const char *level, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    AUTO_BUFFER line = {0};
    text_add_time(&line, clock_wall_ms(), TIME_MILLISECONDS);
    buffer_printf(&line, " %s: ", level);
    text_add_printable(&line, slice_from_string(message));
    buffer_add_byte(&line, '\n');
    (void)fputs(buffer_string(&line), stderr);
}
