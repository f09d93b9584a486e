#pragma once

#include "broker/model/publish.h"

/* An entry of PutEvents or of PutRawEvents. A batch has only one kind. */
struct outgoing_event {
    bool is_envelope;
    union {
        struct raw_entry raw;
        struct envelope_entry envelope;
    };
};
