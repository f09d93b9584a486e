#include "cli/position.h"

#include "base/clock.h"
#include "base/iso_time.h"
#include "cli/options.h"

#define TIME_FORMS "a time with its zone (2026-08-31T07:00:00Z) or an age (90s, 10m, 2h, 1d)"

bool position_parse_duration(const char *text, int64_t *ret_ms) {
    static const char units[] = "smhd";
    static const int64_t unit_ms[] = {SECOND_MS, MINUTE_MS, HOUR_MS, DAY_MS};
    size_t digits = strspn(text, "0123456789");
    const char *unit = text[digits] ? strchr(units, text[digits]) : NULL;
    if (digits == 0 || digits > 9 || !unit || text[digits + 1])
        return false;
    *ret_ms = g_ascii_strtoll(text, NULL, 10) * unit_ms[unit - units];
    return true;
}

static bool parse_time(const char *text, int64_t *ret_ms) {
    int64_t age_ms;
    if (position_parse_duration(text, &age_ms)) {
        *ret_ms = MAX(clock_wall_ms() - age_ms, 0);
        return true;
    }
    return iso_time_parse(slice_from_string(text), ret_ms);
}

struct position position_parse(const char *what, const char *text) {
    if (g_ascii_strcasecmp(text, "latest") == 0)
        return (struct position){.kind = POSITION_LATEST};
    if (g_ascii_strcasecmp(text, "horizon") == 0)
        return (struct position){.kind = POSITION_HORIZON};
    struct position position = {.kind = POSITION_TIME};
    if (!parse_time(text, &position.time_ms))
        usage_error("%s must be latest, horizon, " TIME_FORMS ", not '%s'", what, text);
    return position;
}

struct number position_parse_time(const char *what, const char *text) {
    struct number time_ms = {.set = text != NULL};
    if (text && !parse_time(text, &time_ms.value))
        usage_error("%s must be " TIME_FORMS ", not '%s'", what, text);
    return time_ms;
}
