#include "broker/model/pipe.h"

#include "cli/accounts.h"
#include "cli/commands.h"
#include "cli/members.h"
#include "cli/references.h"
#include "cli/verb.h"

const struct kind kind_pipe = {"pipe", "pipe", "PIPE", &operation_describe_pipe.operation,
                               .arn_member = "Arn"};

static int prepare_create(struct invocation *in) {
    struct pipe_view *pipe = in->request;
    if (flags_text(&in->flags, "stopped").data)
        pipe->desired_state = SLICE("STOPPED");
    return accounts_choose_role(&in->session, &pipe->role_arn);
}

/* UpdatePipe needs the role again, and replaces each block of parameters whole. */
static int prepare_update(struct invocation *in) {
    struct pipe_view *pipe = in->request, old = {0};
    int r = kind_describe(&in->session, in->kind, &in->id, &old);
    pipe->role_arn = slice_or(pipe->role_arn, old.role_arn);
    struct list *filters = &pipe->source.filters.filters;
    if (filters->count == 1 && ((struct filter *)filters->items)->pattern.size == 0)
        filters->count = 0;
    members_fill(&shape_pipe_source_parameters, &pipe->source, &old.source);
    struct pipe_call *target = &pipe->stages[PIPE_TARGET], *before = &old.stages[PIPE_TARGET];
    if (!target->arn.data || target_kind_of(target->arn) == target_kind_of(before->arn))
        members_fill(&shape_pipe_parameters, &target->parameters, &before->parameters);
    return r;
}

/* clang-format off */
#define SETTINGS                                                                                   \
    TARGET_FLAGS("Target"),                                                                        \
    FLAG("filter", "JSON|FILE", "SourceParameters.FilterCriteria.Filters",                         \
         "A pattern; may be repeated. A message that matches none is deleted.", flags_read_json),  \
    FLAG("batch-size", "N", "SourceParameters.SqsQueueParameters.BatchSize",                       \
         "The most messages in a batch (10)"),                                                     \
    FLAG("batch-window", "SECONDS",                                                                \
         "SourceParameters.SqsQueueParameters.MaximumBatchingWindowInSeconds",                     \
         "How long a batch may wait to fill (0)"),                                                 \
    FLAG("enrichment", "URL|ARN", "Enrichment", "Call this first, and deliver its reply"),         \
    FLAG("input-template", "TEXT", "TargetParameters.InputTemplate",                               \
         "Send this, with each <$.body.field> filled in"),                                         \
    FLAG("header", "NAME=VALUE", "TargetParameters.HttpParameters.HeaderParameters",               \
         "A header for every call; may be repeated"),                                              \
    FLAG("target-group", "ID", "TargetParameters.SqsQueueParameters.MessageGroupId",               \
         "The messages' group on a FIFO queue"),                                                   \
    FLAG("source", "TEXT", "TargetParameters.EventBridgeEventBusParameters.Source",                \
         "The events' source on a classic bus"),                                                   \
    FLAG("detail-type", "TEXT", "TargetParameters.EventBridgeEventBusParameters.DetailType",       \
         "Their detail type"),                                                                     \
    DESCRIPTION_FLAG, ROLE_FLAG("RoleArn"), REQUEST_FLAG

static const struct verb verbs[] = {
    {"create", "Create a pipe", VERB_CREATE, &operation_create_pipe.operation, "Created",
     .examples = WORDS("trestle pipe create forward --queue orders --url https://shop.example/hook",
                       "trestle pipe create rush --queue orders --target-queue review \\\n"
                       "    --filter '{\"body\": {\"rush\": [true]}}' --input-template '<$.body>'"),
     FLAGS(FLAG("queue", "QUEUE", "Source", "The queue to take from (required)", queues_find_arn),
           SETTINGS, FLAG("stopped", NULL, NULL, "Take no messages until it is started"),
           TAG_FLAG("Tags")),
     .prepare = prepare_create},
    {"list", "List the pipes, with their last failures", VERB_LIST, &operation_list_pipes.operation,
     .examples = WORDS("trestle pipe list"),
     .columns = COLUMNS(COLUMN("NAME", "Name"), COLUMN("STATE", "CurrentState"),
                        COLUMN("QUEUE", "Source", queues_name_in), COLUMN("TO", "Target"),
                        COLUMN("LAST FAILURE", "StateReason"))},
    {"describe", "Show a pipe's settings and last failure", VERB_DESCRIBE,
     .examples = WORDS("trestle pipe describe rush")},
    {"update", "Change the given settings of a pipe", VERB_UPDATE, &operation_update_pipe.operation,
     "Updated",
     "Filters and headers take the place of all that it has. An empty filter, enrichment or "
     "template removes that.",
     WORDS("trestle pipe update rush --batch-size 100 --filter ''"), FLAGS(SETTINGS),
     .prepare = prepare_update},
    {"start", "Let a pipe take messages", VERB_CHANGE, &operation_start_pipe.operation, "Started",
     .examples = WORDS("trestle pipe start rush")},
    {"stop", "Let messages wait in a pipe's queue", VERB_CHANGE, &operation_stop_pipe.operation,
     "Stopped", .examples = WORDS("trestle pipe stop rush")},
    {"delete", "Delete a pipe", VERB_DELETE, &operation_delete_pipe.operation, "Deleted",
     "Its queue keeps the messages.", WORDS("trestle pipe delete rush")},
    {0},
};
/* clang-format on */

int command_pipe(int argc, char **argv) {
    return verb_dispatch(&kind_pipe, verbs, "A pipe delivers a queue's messages to a target.", argc,
                         argv);
}
