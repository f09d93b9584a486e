/* The Pipes API. A change takes effect as it is applied, so no pipe is ever between two states. */
#include "broker/api/authority.h"
#include "broker/api/classic.h"
#include "broker/api/handlers.h"
#include "broker/api/paging.h"
#include "broker/api/pipe_checks.h"
#include "broker/api/resource_call.h"
#include "broker/api/subscriber_checks.h"
#include "broker/api/tags.h"
#include "broker/pipes/stage.h"

static struct pipe_view view_of(const struct resource_record *record) {
    struct pipe_view v = *pipe_definition(&record->pipe);
    v.name = record->name;
    v.arn = record->arn;
    v.current_state = v.desired_state;
    v.state_reason = slice_unless_empty(record->pipe.trouble.reason);
    v.tags = LIST(record->tags.items, record->tags.count);
    v.created_ms = NUMBER(record->created_ms);
    v.modified_ms = NUMBER(record->modified_ms);
    return v;
}

static void reply(struct call *call) {
    struct pipe_view v = view_of(&call->proposal.outcome.resource->record);
    call_reply(call, &v);
}

static int find(struct call *call) {
    return classic_find(call, RESOURCE_PIPE, ((const struct pipe_view *)call->input)->name);
}

static int create_pipe(struct call *call) {
    struct pipe_view v = *(const struct pipe_view *)call->input;
    struct slice target = v.stages[PIPE_TARGET].arn;
    v.desired_state = slice_or(v.desired_state, SLICE("RUNNING"));
    struct resource_record record;
    int r = call_check_tag_keys(call, &v.tags, sizeof(struct pair))
                ?: classic_draft_with_pairs(call, RESOURCE_PIPE, v.name, v.tags, &record);
    if (r < 0)
        return r;
    record.pipe =
        (struct pipe_record){true, 1, LIST(&v, 1), .is_remote = target_is_remote(call, target)};
    return check_pipe(call, &record, true)
               ?: classic_prepare_arn(call, target)
               ?: call_commit(call, COMMAND_CREATE, &record, reply);
}

/* What follows the cause can quote a message, so it is only for those who could read that. */
static int describe_pipe(struct call *call) {
    int r = find(call);
    if (r < 0)
        return r;
    struct pipe_view v = view_of(&call->resource->record);
    struct slice detail = call->resource->record.pipe.trouble.detail;
    if (detail.size > 0 && call_authorize_source(call, "sqs:ReceiveMessage", v.source_arn) == 0) {
        const char *whole =
            arena_printf(&call->arena, "%.*s: %.*s", SLICE_ARGS(v.state_reason), SLICE_ARGS(detail))
                .data;
        glong length = MIN(g_utf8_strlen(whole, -1), PIPE_REASON_CHARS_MAX);
        v.state_reason = slice_make(whole, g_utf8_offset_to_pointer(whole, length) - whole);
    }
    call_reply(call, &v);
    return 0;
}

static int commit_definition(struct call *call, struct change_command *change) {
    change->replacement.pipe.revision++;
    change->replacement.pipe.trouble = (struct pipe_trouble){0};
    return call_commit(call, COMMAND_CHANGE, change, reply);
}

/* Each member that is given replaces its namesake whole. */
static void overlay(const struct shape *shape, void *old, const void *given) {
    for (const struct field *f = shape->fields; f->shape; f++) {
        if (shape_is_set(f->shape, (const char *)given + f->offset))
            memcpy((char *)old + f->offset, (const char *)given + f->offset, shape_size(f->shape));
    }
}

/* The parameters for another kind go with the ARN that they were for, and an empty template is
 * none.
 */
static struct pipe_parameters update_parameters(struct pipe_parameters old, struct slice arn,
                                                const struct pipe_parameters *given) {
    for (const struct field *f = shape_pipe_parameters.fields; f->shape; f++) {
        if (arn.size == 0 || !pipe_parameter_suits(f, target_kind_of(arn)))
            memset((char *)&old + f->offset, 0, shape_size(f->shape));
    }
    overlay(&shape_pipe_parameters, &old, given);
    old.template = slice_unless_empty(old.template);
    old.set = shape_count_set(&shape_pipe_parameters, &old) > 0;
    return old;
}

static struct pipe_view update_definition(const struct pipe_view *old, const struct pipe_view *in) {
    struct pipe_view v = *old;
    overlay(&shape_pipe_definition, &v, in);
    v.source = old->source;
    overlay(&shape_pipe_source_parameters, &v.source, &in->source);
    v.source.filters.set = v.source.filters.filters.count > 0;
    v.source.set = shape_count_set(&shape_pipe_source_parameters, &v.source) > 0;
    for (enum pipe_stage i = 0; i < PIPE_STAGES; i++) {
        v.stages[i].arn = slice_unless_empty(v.stages[i].arn);
        v.stages[i].parameters = update_parameters(old->stages[i].parameters, v.stages[i].arn,
                                                   &in->stages[i].parameters);
    }
    v.kms_key = slice_unless_empty(v.kms_key);
    return v;
}

static int update_pipe(struct call *call) {
    int r = find(call);
    if (r < 0)
        return r;
    struct change_command change = call_replacement(call);
    struct pipe_record *pipe = &change.replacement.pipe;
    struct pipe_view v = update_definition(pipe_definition(pipe), call->input);
    struct slice target = v.stages[PIPE_TARGET].arn;
    if (!slice_equal(target, pipe_definition(pipe)->stages[PIPE_TARGET].arn))
        pipe->is_remote = target_is_remote(call, target);
    pipe->definition = LIST(&v, 1);
    return check_pipe(call, &change.replacement, false)
               ?: classic_prepare_arn(call, target) ?: commit_definition(call, &change);
}

static int start_or_stop(struct call *call) {
    int r = find(call);
    if (r < 0)
        return r;
    struct change_command change = call_replacement(call);
    struct pipe_view v = *pipe_definition(&change.replacement.pipe);
    v.desired_state =
        call->operation == &operation_start_pipe.operation ? SLICE("RUNNING") : SLICE("STOPPED");
    change.replacement.pipe.definition = LIST(&v, 1);
    return commit_definition(call, &change);
}

static void reply_deleted(struct call *call) {
    struct pipe_view v = view_of(&call->resource->record);
    v.desired_state = SLICE("DELETED");
    v.current_state = SLICE("DELETING");
    call_reply(call, &v);
}

static int delete_pipe(struct call *call) {
    return find(call) ?: call_delete_found(call, reply_deleted);
}

/* A URL can hold a secret, which only DescribePipe shows. */
static void summarize(struct call *call, const struct resource *pipe, void *ret) {
    struct pipe_view *v = ret;
    *v = view_of(&pipe->record);
    for (struct pipe_call *stage = v->stages; stage < v->stages + PIPE_STAGES; stage++) {
        if (stage->arn.size > 0)
            stage->arn = target_without_secrets(stage->arn, &call->arena);
    }
}

static int list_pipes(struct call *call) {
    const struct pipe_list_request *in = call->input;
    struct slice state = slice_or(in->list.state, in->current_state);
    if (in->current_state.data && !slice_equal(state, in->current_state))
        state = SLICE("NONE");
    return call_reply_page(call,
                           (struct catalog_query){RESOURCE_PIPE, call->account, .state = state,
                                                  .source_arn = in->list.source_arn,
                                                  .target_arn = in->list.target_arn},
                           sizeof(struct pipe_view), summarize);
}

const struct handler pipe_handlers[] = {
    {&operation_create_pipe.operation, create_pipe, RUNS_CAUGHT_UP, FOR_OWNER},
    {&operation_describe_pipe.operation, describe_pipe, RUNS_CAUGHT_UP, FOR_OWNER, DESCRIBES},
    {&operation_update_pipe.operation, update_pipe, RUNS_CAUGHT_UP, FOR_OWNER},
    {&operation_delete_pipe.operation, delete_pipe, RUNS_CAUGHT_UP, FOR_OWNER},
    {&operation_start_pipe.operation, start_or_stop, RUNS_CAUGHT_UP, FOR_OWNER},
    {&operation_stop_pipe.operation, start_or_stop, RUNS_CAUGHT_UP, FOR_OWNER},
    {&operation_list_pipes.operation, list_pipes, RUNS_CAUGHT_UP, FOR_ACCOUNT, DESCRIBES},
    {&operation_tag_pipe.operation, call_change_tags, RUNS_CAUGHT_UP, FOR_OWNER},
    {&operation_untag_pipe.operation, call_change_tags, RUNS_CAUGHT_UP, FOR_OWNER},
    {&operation_list_pipe_tags.operation, call_list_tags, RUNS_CAUGHT_UP, FOR_OWNER, DESCRIBES},
    {0},
};
