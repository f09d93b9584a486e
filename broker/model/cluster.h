/* Trestle's own operations on the cluster. */
#pragma once

#include "broker/model/common.h"

#define JOIN_TOKEN_SECONDS_DEFAULT 3600
#define JOIN_TOKEN_SECONDS_MAX 604800

/* Events of which a node has no good copy. It goes on asking the others for them. */
struct damaged_range {
    bool set;
    struct slice bus_arn;
    struct slice first_sequence_number;
    struct slice last_sequence_number;
};

/* The members after `is_reachable` are as the node last reported them, and absent if it is not
 * reachable. */
struct cluster_node {
    bool set;
    struct number id;
    struct slice peer_address; /* Absent for a lone node without one. */
    struct slice role;         /* LEADER, FOLLOWER, or JOINING until it has a vote. */
    struct number is_fetching; /* It is getting a snapshot, and meanwhile is not reachable. */
    struct number is_reachable;
    struct slice url;
    struct slice release; /* These three may be absent just after it has been linked. */
    struct number oldest_format;
    struct number newest_format;
    struct number is_ready;
    struct number has_disk_room;
    struct number free_bytes;
    struct number disk_bytes;
    struct number locked_count; /* Buses and queues whose master key it lacks. */
    struct slice short_share;   /* Of its memory, if one is nearly spent. */
    struct number journal_index;
    struct number applied_index;
    struct number damaged_blocks;
    struct list damage; /* struct damaged_range: the first few. */
};

/* As the node that answers sees it. It answers even without a majority. */
struct cluster_view {
    bool set;
    struct slice cluster_id;
    struct number node_id;
    struct number leader_id;      /* Absent if there is none. */
    struct number term;           /* Grows with each election. */
    struct list nodes;            /* struct cluster_node, by id */
    struct number format;         /* In force. */
    struct number pending_format; /* A newer one that every member is known to have. */
};

/* NULL if it is not a member. */
static inline const struct cluster_node *cluster_find_node(const struct cluster_view *view,
                                                           int64_t id) {
    const struct cluster_node *nodes = view->nodes.items;
    for (size_t i = 0; i < view->nodes.count; i++) {
        if (nodes[i].id.value == id)
            return &nodes[i];
    }
    return NULL;
}

struct join_token_request {
    bool set;
    struct number lifetime_s;
};

struct join_token_reply {
    bool set;
    struct slice token;
    struct number expires_ms;
};

struct node_choice {
    bool set;
    struct number node_id;
};

struct finalize_reply {
    bool set;
    struct number previous_format;
    struct number format;
};

extern const struct operation operation_finalize_upgrade;  /* nothing -> finalize_reply */
extern const struct operation operation_describe_cluster;  /* nothing -> cluster_view */
extern const struct operation operation_create_join_token; /* join_token_request -> _reply */
extern const struct operation operation_remove_node;       /* node_choice -> nothing */
/* node_choice, by default the most up to date -> node_choice, the leader now */
extern const struct operation operation_transfer_leadership;
