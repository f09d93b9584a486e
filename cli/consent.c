#include "cli/consent.h"

#include <stdio.h>
#include <unistd.h>

#include "base/text.h"

int consent_ask(struct session *s, const char *format, ...) {
    if (s->has_consent || !isatty(STDIN_FILENO) || !isatty(STDERR_FILENO))
        return 0;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *question = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    AUTO_BUFFER shown = {0};
    text_add_printable(&shown, slice_from_string(question));
    (void)fprintf(stderr, "%s? This cannot be undone. [y/N] ", buffer_string(&shown));

    char line[4096] = ""; /* A terminal's line is no longer. */
    if (!fgets(line, sizeof line, stdin))
        (void)fputc('\n', stderr);
    const char *answer = g_strstrip(line);
    if (g_ascii_strcasecmp(answer, "y") == 0 || g_ascii_strcasecmp(answer, "yes") == 0)
        return 0;
    return error_set(&s->error, ECANCELED, "nothing was changed");
}
