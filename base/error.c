#include "base/error.h"

void error_format(struct error *e, int code, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    e->code = code;
    g_strlcpy(e->text, text, sizeof e->text);
    for (const char *bad; !g_utf8_validate(e->text, -1, &bad);)
        e->text[bad - e->text] = '?';
}

int error_format_errno(struct error *e, const char *format, ...) {
    int code = errno;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    error_format(e, code, "%s: %s", text, g_strerror(code));
    return code;
}
