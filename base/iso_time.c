#include "base/iso_time.h"

#include "base/text.h"

bool iso_time_parse(struct slice text, int64_t *ret_ms) {
    g_autofree char *string = g_strndup(text.data, text.size);
    g_autoptr(GDateTime) time =
        string && strlen(string) == text.size ? g_date_time_new_from_iso8601(string, NULL) : NULL;
    if (!time)
        return false;
    int64_t ms = g_date_time_to_unix(time) * 1000 + g_date_time_get_microsecond(time) / 1000;
    if (ms < TIME_MS_MIN || ms > TIME_MS_MAX)
        return false;
    *ret_ms = ms;
    return true;
}
