#include "cli/steps.h"

int steps_take(struct session *s, struct step *steps, size_t count) {
    int r = 0;
    for (size_t i = 0; r == 0 && i < count; i++) {
        if (steps[i].wanted)
            r = shape_validate(steps[i].operation->input, steps[i].input, &s->error);
    }
    for (size_t i = 0; r == 0 && i < count; i++) {
        if (!steps[i].wanted)
            continue;
        r = session_call(s, steps[i].operation, steps[i].input, NULL);
        steps[i].done = r == 0;
    }
    return r;
}

void steps_report(const struct step *steps, size_t count) {
    AUTO_BUFFER done = {0};
    for (size_t i = 0; i < count; i++) {
        if (steps[i].done)
            buffer_printf(&done, "%s%s", done.size ? ", " : "", steps[i].what);
    }
    if (done.size)
        complain("only part of the update was made: %s", buffer_string(&done));
}
