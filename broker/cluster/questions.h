/* What a node asks of another in a dialogue, and the replies. replication/link.h numbers the kinds.
 */
#pragma once

#include "broker/commit/snapshot.h"

/* MESSAGE_JOIN */
struct join_question {
    bool set;
    struct slice address;
    struct access_key root; /* If the operator gave one. */
    /* If its keyring is read-only: the ids of its cluster key's versions, as uint32_t. */
    struct slice fixed_key_ids;
};

/* Only the leader admits. Any other member gives its address, and nothing else. */
struct join_reply {
    bool set;
    struct slice leader_address;
    struct identity identity;
    struct slice cluster_key; /* Its versions' bytes, oldest first. */
    struct slice roster;
    uint64_t roster_index;
};

/* MESSAGE_SNAPSHOT asks for one that reaches `first`; MESSAGE_EXCERPT for the records of `bus` from
 * `first` up to `end`; MESSAGE_ROWS for the snapshot's rows from `key` on; MESSAGE_SURVEY for the
 * buses as they are now. */
struct fetch_question {
    bool set;
    uint64_t bus;
    uint64_t first;
    uint64_t end;
    struct slice key;
};

struct fetch_reply {
    bool set;
    /* To a survey, and for a snapshot. */
    uint64_t leader_id;
    uint64_t term;
    struct list spans; /* struct bus_span. A snapshot's are in order of number. */
    struct checkpoint_record checkpoint;

    struct slice excerpt;
    struct list rows; /* struct stored_row. None: that was all. */
};

extern const struct shape shape_join_question, shape_join_reply, shape_fetch_question,
    shape_fetch_reply;
