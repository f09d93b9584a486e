#include "replication/messages.h"

/* clang-format off */
static const struct shape damaged_block = STRUCTURE_OF(struct damaged_block,
    REQUIRED(bus, "bus", shape_counter),
    REQUIRED(first_offset, "first_offset", shape_counter),
    REQUIRED(end_offset, "end_offset", shape_counter));
static const struct shape damage = LIST_OF(damaged_block);
static const struct shape ids = LIST_OF(shape_counter);

const struct shape shape_status_message = STRUCTURE_OF(struct status_message,
    REQUIRED(term, "term", shape_counter),
    REQUIRED(last_index, "last_index", shape_counter),
    REQUIRED(last_term, "last_term", shape_counter),
    REQUIRED(applied_index, "applied_index", shape_counter),
    REQUIRED(is_ready, "is_ready", shape_counter),
    REQUIRED(write_ms, "write_ms", shape_counter),
    REQUIRED(report.has_disk_room, "has_disk_room", shape_counter),
    REQUIRED(report.free_bytes, "free_bytes", shape_counter),
    REQUIRED(report.disk_bytes, "disk_bytes", shape_counter),
    REQUIRED(report.locked_count, "locked_count", shape_counter),
    OPTIONAL(report.short_share, "short_share", shape_string),
    REQUIRED(report.is_leaving, "is_leaving", shape_counter),
    OPTIONAL(report.address, "address", shape_string),
    OPTIONAL(report.url, "url", shape_string),
    REQUIRED(report.damaged_count, "damaged_count", shape_counter),
    OPTIONAL(report.damage, "damage", damage),
    OPTIONAL(report.fed_ids, "fed_ids", ids),
    OPTIONAL(report.release, "release", shape_string),
    REQUIRED(report.oldest_format, "oldest_format", shape_counter),
    REQUIRED(report.newest_format, "newest_format", shape_counter),
    OPTIONAL(contacts, "contacts", shape_members));

const struct shape shape_term_message = STRUCTURE_OF(struct term_message,
    REQUIRED(term, "term", shape_counter),
    REQUIRED(entry_index, "entry_index", shape_counter),
    REQUIRED(entry_term, "entry_term", shape_counter),
    REQUIRED(is_pre_vote, "is_pre_vote", shape_counter),
    REQUIRED(is_invited, "is_invited", shape_counter),
    REQUIRED(is_granted, "is_granted", shape_counter));

static const struct shape entry = STRUCTURE_OF(struct sent_entry,
    REQUIRED(term, "term", shape_counter),
    REQUIRED(type, "type", shape_counter),
    REQUIRED(bytes, "bytes", shape_blob));
static const struct shape entries = LIST_OF(entry);

const struct shape shape_append_message = STRUCTURE_OF(struct append_message,
    REQUIRED(term, "term", shape_counter),
    REQUIRED(previous_index, "previous_index", shape_counter),
    REQUIRED(previous_term, "previous_term", shape_counter),
    REQUIRED(commit_index, "commit_index", shape_counter),
    REQUIRED(last_index, "last_index", shape_counter),
    REQUIRED(unneeded_index, "unneeded_index", shape_counter),
    REQUIRED(sent_ms, "sent_ms", shape_counter),
    OPTIONAL(entries, "entries", entries));

const struct shape shape_append_result_message = STRUCTURE_OF(struct append_result_message,
    REQUIRED(term, "term", shape_counter),
    REQUIRED(rejected_index, "rejected_index", shape_counter),
    REQUIRED(last_index, "last_index", shape_counter),
    REQUIRED(is_full, "is_full", shape_counter),
    REQUIRED(echoed_ms, "echoed_ms", shape_counter));
/* clang-format on */
