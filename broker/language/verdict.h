#pragma once

/* Whether an event matches. */
enum verdict {
    VERDICT_NO,
    VERDICT_YES,
    VERDICT_UNDECIDED, /* It repeats keys so that the search met the bound of judge.h. */
};
