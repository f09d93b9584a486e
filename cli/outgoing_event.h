#pragma once

#include "broker/model/publish.h"

/* What an imported event had, and its entry cannot carry. */
enum loss {
    LOSS_REPLAY_NAME,
    LOSS_TRACE_HEADER,
    LOSS_CONTENT_TYPE,
    LOSS_COUNT,
};

/* An entry of PutEvents or of PutRawEvents. A batch has only one kind. */
struct outgoing_event {
    bool is_envelope;
    union {
        struct raw_entry raw;
        struct envelope_entry envelope;
    };
    struct slice trace_header; /* For a classic bus. */
    unsigned losses;           /* A bit for each enum loss. */
};
