#include "base/error.h"

#include "base/text.h"

void error_format(struct error *e, int code, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    e->code = code;
    g_strlcpy(e->text, text, sizeof e->text);
    text_mend_utf8(e->text);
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
