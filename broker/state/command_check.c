#include "broker/state/command_check.h"

#include "base/varint.h"
#include "broker/state/command.h"

static bool take_publish(const struct command_header *command, struct slice *in) {
    const struct publish_header *header = (const void *)in->data;
    if (in->size < sizeof *header || header->sealed_bytes > in->size ||
        sizeof *header + header->item_count * sizeof(struct publish_item) +
                header->publisher_bytes + header->sealed_bytes >
            in->size)
        return false;
    struct publish_parts parts = publish_parts_take(in);
    struct slice account;
    return (parts.sealed.size == 0 || parts.sealed.size >= SEAL_OVERHEAD_BYTES) &&
           (command->kind == COMMAND_CARRY || varint_parse_slice(&parts.publisher, &account));
}

static bool decodes(enum command_kind kind, struct slice packed) {
    AUTO_ARENA arena = {0};
    const struct shape *shape = command_shape(kind);
    void *body = shape ? arena_alloc(&arena, shape->size) : NULL;
    if (!body || !packed.data || shape_from_msgpack(shape, packed, &arena, body) < 0)
        return false;
    const struct audited_command *audited = body;
    if (kind != COMMAND_AUDITED || audited->kind == 0)
        return true;
    struct command_header inner = {.kind = audited->kind};
    return inner.kind == audited->kind && inner.kind != COMMAND_AUDITED &&
           !command_publishes(&inner) && decodes(inner.kind, audited->body);
}

bool command_is_readable(struct slice command, const struct seal_key *vault_key) {
    if (command.size < sizeof(struct command_header))
        return false;
    const struct command_header *header = (const void *)slice_take(&command, sizeof *header).data;
    if (command_publishes(header) && !take_publish(header, &command))
        return false;
    if (header->kind == COMMAND_PUBLISH || header->kind == COMMAND_BARRIER)
        return command.size == 0;
    AUTO_BUFFER opened = {0};
    return decodes(header->kind, command_open(header->kind, command, vault_key, &opened));
}
