#include "broker/api/resource_call.h"

#include <sodium.h>

#include "base/text.h"

void call_mind_namesake(struct call *call) {
    if (call->error->code == FAULT_ALREADY_EXISTS)
        call->error->code = ESTALE;
}

struct change_command call_replacement(const struct call *call) {
    const struct resource_record *record = &call->resource->record;
    return (struct change_command){true, record->arn, .replacement = *record};
}

int call_delete_found(struct call *call, void (*finish)(struct call *call)) {
    return call_commit(call, COMMAND_DELETE,
                       &(struct change_command){.arn = call->resource->record.arn}, finish);
}

struct slice random_uuid(struct arena *arena) {
    uint8_t bytes[16];
    randombytes_buf(bytes, sizeof bytes);
    char *text = arena_alloc(arena, UUID_CHARS);
    text_write_uuid(text, bytes);
    return slice_make(text, UUID_CHARS);
}
