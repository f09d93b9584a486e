#include "broker/model/tags.h"
#include "broker/api/handlers.h"

static int change_tags(struct call *call) {
    const struct tagging *in = call->input;
    int r = call_check_tag_keys(call, &in->tags, sizeof(struct pair));
    if (r == 0)
        r = call_check_tag_keys(call, &in->keys, sizeof(struct slice));
    call->facts = (struct facts){.request_tags = in->tags, .removed_tags = in->keys};
    if (r == 0)
        r = call_find(call, in->arn);
    if (r < 0)
        return r;
    struct change_command change = {
        .arn = in->arn, .added_tags = in->tags, .removed_tags = in->keys};
    return call_commit(call, COMMAND_CHANGE, &change, call_reply_empty);
}

static int list_tags(struct call *call) {
    const struct arn_request *in = call->input;
    int r = call_find_even_revoked(call, in->arn);
    if (r < 0)
        return r;
    const struct list *tags = &call->resource->record.tags;
    call_reply(call, &(struct tagging){.tags = LIST(tags->items, tags->count)});
    return 0;
}

const struct handler tag_handlers[] = {
    {&operation_tag_resource, change_tags, RUNS_CAUGHT_UP, FOR_OWNER},
    {&operation_untag_resource, change_tags, RUNS_CAUGHT_UP, FOR_OWNER},
    {&operation_list_tags, list_tags, RUNS_CAUGHT_UP, FOR_OWNER, DESCRIBES},
    {0},
};
