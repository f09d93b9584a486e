/* What replicas tell each other. replication/link.h numbers the kinds. */
#pragma once

#include "replication/roster.h"

/* A block of which a node has no good copy. */
struct damaged_block {
    bool set;
    uint64_t bus;
    uint64_t first_offset;
    uint64_t end_offset;
};

/* What the layer above knows of this node. */
struct node_report {
    uint64_t has_disk_room;
    uint64_t free_bytes;
    uint64_t disk_bytes;
    uint64_t locked_count;    /* Buses and queues whose master key it lacks. */
    struct slice short_share; /* Of its memory, if one is nearly spent. */
    uint64_t is_leaving;
    struct slice address;
    struct slice url;
    uint64_t damaged_count;
    struct list damage;  /* struct damaged_block: the first few. */
    struct list fed_ids; /* uint64_t: the members that are fetching a snapshot from it. */

    /* Of its build. The formats are 0 until it has reported on the present link. */
    struct slice release;
    uint64_t oldest_format;
    uint64_t newest_format;
};

/* To every other member, four times a second. It also keeps the link alive. */
struct status_message {
    bool set;
    uint64_t term;
    uint64_t last_index;
    uint64_t last_term;
    uint64_t applied_index;
    uint64_t is_ready;
    int64_t write_ms; /* What a journal write takes at present. */
    struct node_report report;
    /* struct member: those that it is linked to, at the addresses that they gave. Two nodes that
     * have both moved find each other by it. */
    struct list contacts;
};

/* MESSAGE_VOTE, MESSAGE_VOTE_RESULT, MESSAGE_TAKE_OVER and MESSAGE_BEHIND each use part of this.
 * For the last, the entry is the newest that the leader no longer has. */
struct term_message {
    bool set;
    uint64_t term;
    uint64_t entry_index;
    uint64_t entry_term;
    uint64_t is_pre_vote;
    uint64_t is_invited; /* The leader asked the candidate to take over. */
    uint64_t is_granted;
};

struct sent_entry {
    bool set;
    uint64_t term;
    uint64_t type;
    struct slice bytes;
};

struct append_message {
    bool set;
    uint64_t term;
    uint64_t previous_index;
    uint64_t previous_term;
    uint64_t commit_index;
    uint64_t last_index;
    uint64_t unneeded_index; /* No member needs the entries up to it. */
    int64_t sent_ms;         /* By the leader's clock. */
    struct list entries;     /* struct sent_entry */
};

struct append_result_message {
    bool set;
    uint64_t term;
    uint64_t rejected_index;
    uint64_t last_index;
    uint64_t is_full; /* Its journal has no room for more commands. */
    int64_t echoed_ms;
};

extern const struct shape shape_status_message, shape_term_message, shape_append_message,
    shape_append_result_message;
