#include "broker/cluster/questions.h"

/* clang-format off */
const struct shape shape_join_question = STRUCTURE_OF(struct join_question,
    REQUIRED(address, "address", shape_string),
    OPTIONAL(root.id, "root_access_key_id", shape_string),
    OPTIONAL(root.secret, "root_secret_access_key", shape_string),
    OPTIONAL(fixed_key_ids, "fixed_key_ids", shape_blob));

const struct shape shape_join_reply = STRUCTURE_OF(struct join_reply,
    OPTIONAL(leader_address, "leader_address", shape_string),
    OPTIONAL(identity, "identity", shape_identity),
    OPTIONAL(cluster_key, "cluster_key", shape_blob),
    OPTIONAL(roster, "roster", shape_blob),
    REQUIRED(roster_index, "roster_index", shape_counter));

const struct shape shape_fetch_question = STRUCTURE_OF(struct fetch_question,
    REQUIRED(bus, "bus", shape_counter),
    REQUIRED(first, "first", shape_counter),
    REQUIRED(end, "end", shape_counter),
    OPTIONAL(key, "key", shape_blob));

const struct shape shape_fetch_reply = STRUCTURE_OF(struct fetch_reply,
    REQUIRED(leader_id, "leader_id", shape_counter),
    REQUIRED(term, "term", shape_counter),
    OPTIONAL(spans, "spans", shape_bus_spans),
    OPTIONAL(checkpoint, "checkpoint", shape_checkpoint_record),
    OPTIONAL(excerpt, "excerpt", shape_blob),
    OPTIONAL(rows, "rows", shape_stored_rows));
/* clang-format on */
