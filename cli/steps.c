#include "cli/steps.h"

int steps_take(struct session *s, const struct step *steps, size_t count, size_t *passed) {
    *passed = 0;
    int r = 0;
    for (size_t i = 0; r == 0 && i < count; i++) {
        if (steps[i].wanted)
            r = shape_validate(steps[i].operation->input, steps[i].input, &s->error);
    }
    for (size_t i = 0; r == 0 && i < count; i++) {
        if (steps[i].wanted)
            r = session_call(s, steps[i].operation, steps[i].input, NULL);
        *passed += r == 0;
    }
    return r;
}

void steps_report(const struct step *steps, size_t passed) {
    AUTO_BUFFER done = {0};
    for (size_t i = 0; i < passed; i++) {
        if (steps[i].wanted)
            buffer_printf(&done, "%s%s", done.size ? ", " : "", steps[i].what);
    }
    if (done.size)
        complain("only part of the update was made: %s", buffer_string(&done));
}
