/* The commands that the journal holds. Each is a header and then a msgpack structure, except a
 * publish, which is laid out so that apply never looks at a payload:
 *
 *   | command_header | publish_header | publish_item ... | publisher | body ... | */
#pragma once

#include "broker/state/resource.h"
#include "storage/dedup_index.h"
#include "storage/group_table.h"

/* The numbers are stored. */
enum command_kind {
    COMMAND_PUBLISH = 1,
    COMMAND_CREATE = 2,   /* struct resource_record */
    COMMAND_CHANGE = 3,   /* struct change_command */
    COMMAND_DELETE = 4,   /* struct change_command, with only the ARN */
    COMMAND_PROGRESS = 5, /* struct progress_command */
    COMMAND_EXPIRE = 6,   /* struct expire_command */
};

struct command_header {
    uint32_t version;
    uint32_t kind;
    int64_t stamp_ms; /* Set by the leader as it journals the command. It never goes back. */
};

struct publish_header {
    uint64_t bus;
    uint32_t item_count;
    uint32_t publisher_bytes;
};

enum {
    ITEM_REFUSED = 1, /* The entry failed its checks. It only holds a place among the results. */
    ITEM_DEDUPLICATED = 2,
    ITEM_GROUPED = 4,
};

struct publish_item {
    struct dedup_key deduplication_key;
    uint8_t group_key[GROUP_KEY_BYTES];
    uint32_t flags;
    uint32_t body_bytes;
};

/* Members that are absent stay as they are. */
struct change_command {
    bool set;
    struct slice arn;
    struct list added_tags;   /* struct pair */
    struct list removed_tags; /* struct slice */
    struct slice description;
    struct number retention_days;
    struct number deduplication_window_s;
};

/* An event that ran out of retries. */
struct failure {
    bool set;
    uint64_t offset;
    uint64_t attempts;
    int64_t time_ms;
    struct slice cause;
};

#define OFFSET_NONE UINT64_MAX

struct progress_command {
    bool set;
    uint64_t subscriber;
    uint64_t owed_offset; /* The first that is still to be delivered, or OFFSET_NONE. */
    struct slice cursor;  /* See broker/delivery/cursor.h. */
    struct list failures; /* struct failure: those since the last command. */
};

/* Also drops the deduplication keys that have left the window by the command's stamp. */
struct expire_command {
    bool set;
    uint64_t bus;
    uint64_t expired_offset; /* Records before it go, unless a subscriber is owed them. */
    uint64_t overdue_offset; /* Records before it go regardless. */
};

extern const struct shape shape_failure;

/* NULL for a publish. */
const struct shape *command_shape(enum command_kind kind);

/* Starts `out` with a header, and adds `body` if the kind has a shape. */
void command_write(struct buffer *out, enum command_kind kind, const void *body);
