#include "broker/state/command.h"

#include "broker/state/audit_log.h"
#include "broker/state/census_row.h"
#include "storage/format.h"

/* clang-format off */
static const struct shape policy = STRUCTURE_OF(struct policy_change,
    OPTIONAL(document, "document", shape_string),
    OPTIONAL(shares, "shares", shape_shares),
    REQUIRED(revision, "revision", shape_string));

static const struct shape finalize = STRUCTURE_OF(struct finalize_command,
    REQUIRED(format, "format", shape_counter));

static const struct shape principal = STRUCTURE_OF(struct principal_change,
    OPTIONAL(is_enabled, "enabled", shape_boolean),
    OPTIONAL(quotas, "quotas", shape_quotas),
    OPTIONAL(policy, "policy", shape_string),
    OPTIONAL(preset, "preset", shape_string),
    OPTIONAL(grace_s, "grace_s", shape_integer));

static const struct shape change = STRUCTURE_OF(struct change_command,
    REQUIRED(arn, "arn", shape_string),
    OPTIONAL(added_tags, "added_tags", shape_string_map),
    OPTIONAL(removed_tags, "removed_tags", shape_string_list),
    OPTIONAL(description, "description", shape_string),
    OPTIONAL(retention_days, "retention_days", shape_integer),
    OPTIONAL(deduplication_window_s, "deduplication_window_s", shape_integer),
    OPTIONAL(update, "update", shape_subscriber_update),
    OPTIONAL(settings, "settings", shape_subscriber_settings_update),
    REQUIRED(is_remote, "remote", shape_counter),
    OPTIONAL(seek_offset, "seek_offset", shape_integer),
    OPTIONAL(queue, "queue", shape_queue_settings),
    REQUIRED(purges, "purges", shape_counter),
    OPTIONAL(task, "task", shape_move_task),
    OPTIONAL(sealing, "sealing", shape_sealing),
    OPTIONAL(policy, "policy", policy),
    OPTIONAL(principal, "principal", principal),
    OPTIONAL(contract, "contract", shape_contract_change),
    REQUIRED(revokes, "revokes", shape_counter),
    OPTIONAL(trouble, "trouble", shape_pipe_trouble),
    OPTIONAL(replacement, "replacement", shape_resource_record));

static const struct shape records = LIST_OF(shape_resource_record);
static const struct shape define = STRUCTURE_OF(struct define_command,
    OPTIONAL(record, "record", shape_resource_record),
    OPTIONAL(change, "change", change),
    OPTIONAL(parts, "parts", records),
    OPTIONAL(dropped_ids, "dropped_ids", shape_string_list),
    REQUIRED(changes_filters, "changes_filters", shape_counter),
    OPTIONAL(filters, "filters", shape_filter_configuration),
    OPTIONAL(bus, "bus", shape_resource_record),
    OPTIONAL(bus_change, "bus_change", change));

static const struct shape enrol = STRUCTURE_OF(struct enrol_command,
    OPTIONAL(account, "account", shape_resource_record),
    REQUIRED(key, "key", shape_resource_record),
    OPTIONAL(retirement, "retirement", change));

static const struct shape audit_records = LIST_OF(shape_audit_record);
static const struct shape audited = STRUCTURE_OF(struct audited_command,
    REQUIRED(kind, "kind", shape_counter),
    OPTIONAL(body, "body", shape_blob),
    REQUIRED(records, "records", audit_records));

const struct shape shape_failure = STRUCTURE_OF(struct failure,
    REQUIRED(offset, "offset", shape_counter),
    REQUIRED(state, "state", shape_counter),
    REQUIRED(epoch, "epoch", shape_counter),
    REQUIRED(attempts, "attempts", shape_counter),
    REQUIRED(time_ms, "time_ms", shape_counter),
    OPTIONAL(code, "code", shape_string),
    OPTIONAL(cause, "cause", shape_string),
    OPTIONAL(detail, "detail", shape_blob),
    REQUIRED(is_aged, "aged", shape_counter),
    REQUIRED(is_hopeless, "hopeless", shape_counter),
    REQUIRED(awaits_queue, "queue", shape_counter),
    OPTIONAL(request_id, "request_id", shape_string),
    OPTIONAL(epochs, "epochs", shape_integer));
static const struct shape failures = LIST_OF(shape_failure);

static const struct shape offsets = LIST_OF(shape_counter);
static const struct shape progress = STRUCTURE_OF(struct progress_command,
    REQUIRED(subscriber, "subscriber", shape_counter),
    REQUIRED(epoch, "epoch", shape_counter),
    REQUIRED(owed_offset, "owed_offset", shape_counter),
    REQUIRED(cursor, "cursor", shape_blob),
    OPTIONAL(failures, "failures", failures),
    REQUIRED(latest_time, "latest", shape_counter),
    REQUIRED(has_matched, "matched", shape_counter),
    OPTIONAL(has_lost, "lost", shape_boolean),
    OPTIONAL(forwarded, "forwarded", offsets));

static const struct shape review = STRUCTURE_OF(struct review_command,
    REQUIRED(arn, "arn", shape_string),
    REQUIRED(discards, "discards", shape_counter),
    OPTIONAL(offsets, "offsets", offsets),
    REQUIRED(first_offset, "first_offset", shape_counter),
    REQUIRED(end_offset, "end_offset", shape_counter));

static const struct shape expire = STRUCTURE_OF(struct expire_command,
    REQUIRED(bus, "bus", shape_counter),
    REQUIRED(expired_offset, "expired_offset", shape_counter),
    REQUIRED(overdue_offset, "overdue_offset", shape_counter),
    REQUIRED(is_locked, "locked", shape_counter));

static const struct shape receive = STRUCTURE_OF(struct receive_command,
    REQUIRED(queue, "queue", shape_counter),
    REQUIRED(count_max, "count_max", shape_counter),
    OPTIONAL(visibility_s, "visibility_s", shape_integer),
    REQUIRED(attempt, "attempt", shape_counter),
    REQUIRED(task, "task", shape_counter),
    OPTIONAL(leases_max, "leases_max", shape_integer));

static const struct shape settle = STRUCTURE_OF(struct settle_command,
    REQUIRED(queue, "queue", shape_counter),
    REQUIRED(how, "how", shape_counter),
    REQUIRED(pipe, "pipe", shape_counter),
    OPTIONAL(notes, "notes", shape_blob),
    REQUIRED(claims, "claims", shape_blob));

static const struct shape transfer = STRUCTURE_OF(struct transfer_command,
    OPTIONAL(notes, "notes", shape_blob),
    REQUIRED(pipe, "pipe", shape_counter),
    REQUIRED(queue, "queue", shape_counter),
    REQUIRED(claims, "claims", shape_blob),
    OPTIONAL(copied, "copied", offsets),
    OPTIONAL(kept, "kept", shape_blob));

static const struct shape tend = STRUCTURE_OF(struct tend_command,
    REQUIRED(queue, "queue", shape_counter),
    REQUIRED(trim_offset, "trim_offset", shape_counter));

static const struct shape carry = STRUCTURE_OF(struct carry_command,
    REQUIRED(cargo, "cargo", shape_counter),
    REQUIRED(source, "source", shape_counter),
    REQUIRED(task, "task", shape_counter),
    REQUIRED(claims, "claims", shape_blob),
    REQUIRED(end_offset, "end_offset", shape_counter),
    REQUIRED(carry_count, "carry_count", shape_counter));
/* clang-format on */

const struct shape *command_shape(enum command_kind kind) {
    switch (kind) {
    case COMMAND_CREATE:
        return &shape_resource_record;
    case COMMAND_CHANGE:
    case COMMAND_DELETE:
        return &change;
    case COMMAND_PROGRESS:
    case COMMAND_FORWARD:
        return &progress;
    case COMMAND_REVIEW:
        return &review;
    case COMMAND_EXPIRE:
        return &expire;
    case COMMAND_RECEIVE:
        return &receive;
    case COMMAND_SETTLE:
        return &settle;
    case COMMAND_TRANSFER:
        return &transfer;
    case COMMAND_TEND:
        return &tend;
    case COMMAND_CARRY:
        return &carry;
    case COMMAND_AUDITED:
        return &audited;
    case COMMAND_ENROL:
        return &enrol;
    case COMMAND_FINALIZE:
        return &finalize;
    case COMMAND_CENSUS:
        return &shape_census_command;
    case COMMAND_DEFINE:
        return &define;
    default:
        return NULL;
    }
}

void command_write(struct buffer *out, enum command_kind kind, const void *body) {
    out->size = 0;
    struct command_header header = {.version = format_in_force(), .kind = kind};
    buffer_add(out, slice_make(&header, sizeof header));
    if (body)
        shape_to_msgpack(command_shape(kind), body, out);
}

static bool is_sealed(enum command_kind kind) {
    return kind == COMMAND_CREATE || kind == COMMAND_CHANGE || kind == COMMAND_DELETE ||
           kind == COMMAND_REVIEW || kind == COMMAND_ENROL || kind == COMMAND_AUDITED ||
           kind == COMMAND_DEFINE;
}

void command_seal(struct buffer *command, const struct seal_key *vault_key) {
    enum command_kind kind = ((const struct command_header *)command->data)->kind;
    if (!is_sealed(kind))
        return;
    AUTO_BUFFER plain = *command;
    struct slice body = buffer_slice(&plain);
    *command = (struct buffer){0};
    buffer_add(command, slice_take(&body, sizeof(struct command_header)));
    seal_add(command, vault_key, (struct seal_place){SEALED_COMMAND, kind, 0}, body);
}

struct slice command_open(enum command_kind kind, struct slice body,
                          const struct seal_key *vault_key, struct buffer *room) {
    if (!is_sealed(kind))
        return body;
    return seal_open(room, vault_key, (struct seal_place){SEALED_COMMAND, kind, 0}, body)
               ? buffer_slice(room)
               : (struct slice){0};
}

struct publish_parts publish_parts_take(struct slice *in) {
    struct publish_parts parts;
    parts.header = (const void *)slice_take(in, sizeof *parts.header).data;
    parts.items = (const void *)slice_take(in, parts.header->item_count * sizeof *parts.items).data;
    parts.publisher = slice_take(in, parts.header->publisher_bytes);
    parts.sealed = slice_take(in, parts.header->sealed_bytes);
    return parts;
}
