#include "cli/tags.h"

#include "broker/model/pipe.h"
#include "broker/model/schemas.h"
#include "cli/queues.h"

struct tag_api {
    const struct operation *list, *set, *remove;
};

static const struct tag_api events = {&operation_list_tags, &operation_tag_resource,
                                      &operation_untag_resource};
static const struct tag_api classic = {&operation_list_classic_tags, &operation_tag_classic,
                                       &operation_untag_classic};
static const struct tag_api pipes = {&operation_list_pipe_tags.operation,
                                     &operation_tag_pipe.operation,
                                     &operation_untag_pipe.operation};
static const struct tag_api schemas = {&operation_list_schemas_tags.operation,
                                       &operation_tag_schemas.operation,
                                       &operation_untag_schemas.operation};
static const struct tag_api queues = {&operation_list_queue_tags, &operation_tag_queue,
                                      &operation_untag_queue};

static const struct tag_api *api_of(struct slice text) {
    struct arn arn = arn_split(text);
    if (slice_is(arn.service, "events"))
        return shape_admits(operation_list_tags.input->fields->shape, text) ? &events : &classic;
    return slice_is(arn.service, QUEUES_SIGNING_NAME)    ? &queues
           : slice_is(arn.service, PIPES_SIGNING_NAME)   ? &pipes
           : slice_is(arn.service, SCHEMAS_SIGNING_NAME) ? &schemas
                                                         : &classic;
}

/* SQS has a structure of its own, and takes a URL. */
static int call(struct session *s, const struct operation *operation, struct tagging *tagging) {
    if (api_of(tagging->arn) != &queues)
        return session_call(s, operation,
                            &(struct tagging){true, tagging->arn, tagging->tags, tagging->keys},
                            tagging);
    struct queue_view queue = {0}, reply = {0};
    int r = queues_find(s, arena_copy(&s->arena, tagging->arn).data, &queue);
    queue.tags = tagging->tags;
    queue.tag_keys = tagging->keys;
    r = r ?: session_call(s, operation, &queue, &reply);
    tagging->tags = reply.tags;
    return r;
}

int tags_list(struct session *s, struct slice arn, struct list *ret) {
    struct tagging tagging = {.arn = arn};
    int r = call(s, api_of(arn)->list, &tagging);
    *ret = LIST(tagging.tags.items, tagging.tags.count);
    if (r < 0 || api_of(arn) != &classic)
        return r;
    const struct tag *tags = tagging.tags.items;
    struct pair *pairs = ret->items = ARENA_NEW(&s->arena, struct pair, ret->count);
    for (size_t i = 0; i < ret->count; i++)
        pairs[i] = (struct pair){tags[i].key, tags[i].value};
    return 0;
}

int tags_add_to_report(struct session *s, struct slice arn, struct report *report) {
    struct tagging tagging = {0};
    int r = tags_list(s, arn, &tagging.tags);
    if (r == 0)
        report_add(report, operation_list_tags.output, &tagging);
    if (r == -FAULT_ACCESS_DENIED)
        complain("the tags are left out, since this key may not list them");
    return r == -FAULT_ACCESS_DENIED ? 0 : r;
}

struct list tags_to_classic(struct list pairs, struct arena *arena) {
    const struct pair *given = pairs.items;
    struct tag *tags = pairs.items = ARENA_NEW(arena, struct tag, pairs.count);
    for (size_t i = 0; i < pairs.count; i++)
        tags[i] = (struct tag){true, given[i].key, given[i].value};
    return pairs;
}

int tags_change(struct session *s, struct tagging change) {
    const struct tag_api *api = api_of(change.arn);
    if (api == &classic)
        change.tags = tags_to_classic(change.tags, &s->arena);
    return call(s, change.tags.set ? api->set : api->remove, &change);
}
