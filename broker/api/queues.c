/* Creating, describing, changing and listing queues. */
#include <inttypes.h>

#include "base/clock.h"
#include "base/limits.h"
#include "broker/api/paging.h"
#include "broker/api/queue_call.h"
#include "broker/api/resource_call.h"
#include "broker/api/sealing.h"

#define LISTED_QUEUES_MAX 1000
#define TAG_KEY_CHARS_MAX 128
#define TAG_VALUE_CHARS_MAX 256
#define COUNT_NAME "ApproximateNumberOfMessages"

static const char *const derived_names[] = {
    "QueueArn", "CreatedTimestamp",      "LastModifiedTimestamp",
    COUNT_NAME, COUNT_NAME "NotVisible", COUNT_NAME "Delayed"};

static int find_queue(struct call *call) {
    return call_find_queue(call, ((const struct queue_view *)call->input)->queue_url);
}

static int change(struct call *call, struct change_command command) {
    command.arn = call->resource->record.arn;
    return call_commit(call, COMMAND_CHANGE, &command, call_reply_empty);
}

static int check_dead_letter_queue(struct call *call, const struct queue_settings *settings,
                                   struct slice own_arn) {
    if (settings->dead_letter_arn.size == 0)
        return 0;
    g_autoptr(Resource) target =
        catalog_find_arn(call->on->api->catalog, settings->dead_letter_arn);
    const char *objection =
        !slice_equal(arn_account(settings->dead_letter_arn), call->account)
            ? "Dead letter target must be in the same account"
        : !target || target->kind != RESOURCE_QUEUE ? "Dead letter target does not exist"
        : slice_equal(target->record.arn, own_arn)  ? "A queue cannot be its own dead letter target"
        : queue_name_is_fifo(target->record.name) != queue_name_is_fifo(own_arn)
            ? "Dead-letter queue must be same type of queue as the source"
        : !queue_settings_allow_source(&target->record.queue.settings, own_arn)
            ? "The dead letter target's RedriveAllowPolicy does not allow this queue"
            : NULL;
    if (objection)
        return call_refuse(call, "Value %.*s for parameter RedrivePolicy is invalid. Reason: %s.",
                           SLICE_ARGS(settings->redrive_policy), objection);
    return 0;
}

/* What the settings say of principals and of other queues. */
static int check_references(struct call *call, const struct queue_settings *settings,
                            struct slice own_arn) {
    const struct policy *compiled;
    struct error cause;
    if (settings->policy.size > 0 &&
        policy_compile(settings->policy, POLICY_RESOURCE, &call->arena, &compiled, &cause) < 0)
        return error_set(call->error, FAULT_ATTRIBUTE_VALUE,
                         "Invalid value for the parameter Policy. Reason: %s", cause.text);
    return check_dead_letter_queue(call, settings, own_arn);
}

static int check_tags(struct call *call, const struct list *tags) {
    const struct pair *pairs = tags->items;
    if (tags->count > TAGS_MAX)
        return call_refuse(call, "Too many tags added for queue: it can have at most %d.",
                           TAGS_MAX);
    for (size_t i = 0; i < tags->count; i++) {
        if (pairs[i].key.size == 0 || text_length(pairs[i].key) > TAG_KEY_CHARS_MAX ||
            !pairs[i].value.data || text_length(pairs[i].value) > TAG_VALUE_CHARS_MAX)
            return call_refuse(
                call, "A tag must have a key of 1 to %d characters, and a value of up to %d.",
                TAG_KEY_CHARS_MAX, TAG_VALUE_CHARS_MAX);
    }
    return call_check_tag_keys(call, tags, sizeof *pairs);
}

static void reply_with_url(struct call *call, const struct resource *queue) {
    call_reply(call, &(struct queue_view){.queue_url = call_queue_url(call, queue)});
}

static void finish_create(struct call *call) {
    reply_with_url(call, call->proposal.outcome.resource);
}

/* FifoQueue is checked against the name, and may be left out if the queue exists. */
static int read_new_settings(struct call *call, const struct queue_view *in, bool exists,
                             struct queue_settings *ret) {
    const struct pair *pairs = in->attributes.items;
    struct list rest = LIST(ARENA_NEW(&call->arena, struct pair, in->attributes.count), 0);
    bool is_fifo = exists && queue_name_is_fifo(in->name);
    for (size_t i = 0; i < in->attributes.count; i++) {
        bool is_type = slice_is(pairs[i].key, "FifoQueue");
        if (is_type)
            is_fifo = !slice_is_folded(pairs[i].value, "false");
        if (!is_type || is_fifo)
            ((struct pair *)rest.items)[rest.count++] = pairs[i];
    }
    int r = queue_settings_parse(&rest, is_fifo, &call->arena, ret, call->error);
    if (r == 0 && is_fifo != queue_name_is_fifo(in->name))
        return call_refuse(call,
                           "The name of a FIFO queue, and of no other, must end with the .fifo "
                           "suffix. A FIFO queue has the attribute FifoQueue set to true.");
    return r;
}

static bool has_tags(const struct resource *queue, const struct list *tags) {
    const struct pair *wanted = tags->items;
    const struct pair *own = queue->record.tags.items;
    size_t found = 0;
    for (size_t i = 0; i < tags->count; i++) {
        for (size_t k = 0; k < queue->record.tags.count; k++)
            found += slice_equal(own[k].key, wanted[i].key) &&
                     slice_equal(own[k].value, wanted[i].value);
    }
    return found == tags->count;
}

static int confirm_existing(struct call *call, const struct queue_settings *given,
                            const struct list *tags) {
    if (!has_tags(call->resource, tags))
        return error_set(
            call->error, FAULT_ALREADY_EXISTS,
            "A queue already exists with the same name and a different value for tags");
    struct slice differing = queue_settings_find_difference(call_settings(call), given);
    if (differing.data)
        return error_set(call->error, FAULT_ALREADY_EXISTS,
                         "A queue already exists with the same name and a different value for "
                         "attribute %.*s",
                         SLICE_ARGS(differing));
    reply_with_url(call, call->resource);
    return 0;
}

static int create_queue(struct call *call) {
    const struct queue_view *in = call->input;
    if (!in->name.data)
        return call_lacks(call, "QueueName");
    if (!queue_name_is_valid(in->name))
        return call_refuse(call,
                           "Can only include alphanumeric characters, hyphens, or underscores. "
                           "1 to 80 in length");
    call->resource = call_keep(call, call_look_for_queue(call, call->account, in->name));
    bool exists = call->resource;
    struct slice arn = call_queue_arn(call, call->account, in->name);
    struct queue_settings given;
    int r = read_new_settings(call, in, exists, &given);
    if (r == 0)
        r = check_tags(call, &in->tags) ?: call_authorize_new(call, arn, in->tags);
    if (r < 0 || exists)
        return r ?: call_authorize(call, arn, call->resource) ?: confirm_existing(call, &given, &in->tags);

    struct queue_settings defaults = queue_settings_default(queue_name_is_fifo(in->name));
    struct resource_record record = {
        .arn = arn,
        .account = call->account,
        .region = call->on->api->region,
        .name = in->name,
        .tags = in->tags,
        .queue = {true, 1, defaults, {0}},
    };
    queue_settings_merge(&record.queue.settings, &given);
    r = check_references(call, &given, arn)
            ?: call_choose_key(call, given.key_id, arn, NULL, &record.sealing);
    if (r < 0)
        return r;
    call->explain = call_mind_namesake;
    return call_commit(call, COMMAND_CREATE, &record, finish_create);
}

static int delete_queue(struct call *call) {
    return find_queue(call) ?: call_delete_found(call, call_reply_empty);
}

static int purge_queue(struct call *call) {
    return find_queue(call) ?: change(call, (struct change_command){.purges = true});
}

static int get_queue_url(struct call *call) {
    const struct queue_view *in = call->input;
    if (in->name.size == 0)
        return call_lacks(call, "QueueName");
    int r = call_find_queue_named(call, in->owner.size > 0 ? in->owner : call->account, in->name);
    if (r == 0)
        reply_with_url(call, call->resource);
    return r;
}

int call_set_queue_attributes(struct call *call, const struct list *attributes) {
    struct slice arn = call->resource->record.arn;
    struct change_command command = {0};
    int r = queue_settings_parse(attributes, call_settings(call)->is_fifo.value, &call->arena,
                                 &command.queue, call->error)
                ?: check_references(call, &command.queue, arn);
    if (r == 0 && command.queue.key_id.data)
        r = call_choose_key(call, command.queue.key_id, arn, call->resource, &command.sealing);
    return r < 0 ? r : change(call, command);
}

static int set_attributes(struct call *call) {
    const struct list *attributes = &((const struct queue_view *)call->input)->attributes;
    call->manages_policy =
        attributes->count == 1 && slice_is(((const struct pair *)attributes->items)->key, "Policy");
    int r = find_queue(call);
    if (r == 0 && attributes->count == 0)
        r = call_lacks(call, "Attribute.Name");
    return r ?: call_set_queue_attributes(call, attributes);
}

static bool asks_for(const struct queue_view *in, struct slice name) {
    const struct slice *names = in->attribute_names.items;
    for (size_t i = 0; i < in->attribute_names.count; i++) {
        if (slice_is(names[i], "All") || slice_equal(names[i], name))
            return true;
    }
    return false;
}

static void reply_with_attributes(struct call *call) {
    const struct resource_record *record = &call->resource->record;
    const struct queue_outcome *outcome = call->proposal.outcome.queue;
    if (outcome->has_more) {
        call_run(call);
        return;
    }
    uint64_t numbers[] = {record->created_ms / SECOND_MS, record->modified_ms / SECOND_MS,
                          outcome->counts.visible, outcome->counts.in_flight,
                          outcome->counts.delayed};
    g_autoptr(GArray) pairs = g_array_new(false, false, sizeof(struct pair));
    for (size_t i = 0; i < G_N_ELEMENTS(derived_names); i++) {
        struct pair pair = {slice_from_string(derived_names[i]),
                            i == 0 ? record->arn
                                   : arena_printf(&call->arena, "%" PRIu64, numbers[i - 1])};
        g_array_append_val(pairs, pair);
    }
    queue_settings_describe(call_settings(call), &call->arena, pairs);
    for (guint i = pairs->len; i-- > 0;) {
        if (!asks_for(call->input, g_array_index(pairs, struct pair, i).key))
            g_array_remove_index(pairs, i);
    }
    call_reply(call, &(struct queue_view){.attributes = {pairs->len > 0, pairs->len, pairs->data}});
}

static void count_if_current(struct proposal *query, struct state *state) {
    const struct call *call = call_of(query);
    struct queue *q = state_find_queue(state, call->resource->record.number);
    int64_t now_ms = MAX(clock_wall_ms(), state->stamp_ms);
    query->outcome.queue->has_more = !q || queue_is_behind(q, now_ms);
    if (q)
        query->outcome.queue->counts = queue_count(q, now_ms);
}

/* Counts are exact only once what has come due or expired has been dealt with. */
static void tend_if_behind(struct call *call) {
    if (call->proposal.outcome.queue->has_more)
        call_commit(call, COMMAND_TEND,
                    &(struct tend_command){.queue = call->resource->record.number},
                    reply_with_attributes);
    else
        reply_with_attributes(call);
}

static int get_attributes(struct call *call) {
    const struct queue_view *in = call->input;
    const struct slice *names = in->attribute_names.items;
    call->manages_policy = in->attribute_names.count == 1 && slice_is(names[0], "Policy");
    int r = find_queue(call);
    for (size_t i = 0; r == 0 && i < in->attribute_names.count; i++) {
        bool is_known = slice_is(names[i], "All") ||
                        queue_settings_knows(names[i], call_settings(call)->is_fifo.value);
        for (size_t n = 0; n < G_N_ELEMENTS(derived_names); n++)
            is_known |= slice_is(names[i], derived_names[n]);
        if (!is_known)
            r = error_set(call->error, FAULT_ATTRIBUTE_NAME, "Unknown Attribute %.*s.",
                          SLICE_ARGS(names[i]));
    }
    if (r < 0)
        return r;
    call->proposal.outcome.queue = ARENA_NEW(&call->arena, struct queue_outcome, 1);
    call_query(call, count_if_current, tend_if_behind);
    return 0;
}

static int reply_with_queues(struct call *call, struct catalog_query query) {
    const struct queue_view *in = call->input;
    g_autoptr(GPtrArray) found = NULL;
    struct queue_view reply = {0};
    query.kind = RESOURCE_QUEUE;
    query.account = slice_or(query.account, call->account);
    int r = call_check_range(call, in->max_results, "MaxResults", 1, LISTED_QUEUES_MAX);
    if (r == 0)
        r = call_list(call, query, in->next_token, number_or(in->max_results, QUEUES_MAX), &found,
                      &reply.next_token);
    if (r != 0)
        return r;
    struct slice *urls = ARENA_NEW(&call->arena, struct slice, found->len);
    for (guint i = 0; i < found->len; i++)
        urls[i] = call_queue_url(call, found->pdata[i]);
    reply.queue_urls =
        (struct list){found->len > 0 || query.dead_letter_arn.data, found->len, urls};
    call_reply(call, &reply);
    return 0;
}

static int list_queues(struct call *call) {
    struct slice prefix = ((const struct queue_view *)call->input)->name_prefix;
    /* The catalog's order has a meaning for spaces, and no name has one. */
    for (size_t i = 0; i < prefix.size; i++) {
        if (!g_ascii_isgraph(prefix.data[i]))
            prefix = SLICE("?");
    }
    return reply_with_queues(call, (struct catalog_query){.name_prefix = prefix});
}

static int list_sources(struct call *call) {
    return find_queue(call)
               ?: reply_with_queues(
                      call, (struct catalog_query){.account = call->resource->record.account,
                                                   .dead_letter_arn = call->resource->record.arn});
}

static int tag_queue(struct call *call) {
    const struct queue_view *in = call->input;
    call->facts.request_tags = in->tags;
    int r = find_queue(call)
                ?: in->tags.count == 0 ? call_lacks(call, "Tags")
                                       : check_tags(call, &in->tags);
    return r < 0 ? r : change(call, (struct change_command){.added_tags = in->tags});
}

static int untag_queue(struct call *call) {
    const struct queue_view *in = call->input;
    call->facts.removed_tags = in->tag_keys;
    int r = find_queue(call);
    if (r < 0 || in->tag_keys.count == 0)
        return r < 0 ? r : call_lacks(call, "TagKeys");
    const struct slice *keys = in->tag_keys.items;
    for (size_t i = 0; i < in->tag_keys.count; i++) {
        if (i == TAGS_MAX || !keys[i].data || text_length(keys[i]) > TAG_KEY_CHARS_MAX)
            return call_refuse(call, "There can be at most %d TagKeys, of up to %d characters.",
                               TAGS_MAX, TAG_KEY_CHARS_MAX);
    }
    return change(call, (struct change_command){.removed_tags = in->tag_keys});
}

static int list_tags(struct call *call) {
    int r = find_queue(call);
    if (r < 0)
        return r;
    struct list tags = call->resource->record.tags;
    tags.set = tags.count > 0;
    call_reply(call, &(struct queue_view){.tags = tags});
    return 0;
}

const struct handler queue_handlers[] = {
    {&operation_create_queue, create_queue, RUNS_CAUGHT_UP, FOR_OWNER},
    {&operation_delete_queue, delete_queue, RUNS_CAUGHT_UP, FOR_OWNER},
    {&operation_purge_queue, purge_queue, RUNS_CAUGHT_UP, FOR_GRANTEE},
    {&operation_get_queue_url, get_queue_url, RUNS_CAUGHT_UP, FOR_GRANTEE, DESCRIBES},
    {&operation_set_queue_attributes, set_attributes, RUNS_CAUGHT_UP, FOR_OWNER},
    {&operation_get_queue_attributes, get_attributes, RUNS_CAUGHT_UP, FOR_GRANTEE, DESCRIBES},
    {&operation_list_queues, list_queues, RUNS_CAUGHT_UP, FOR_ACCOUNT, DESCRIBES},
    {&operation_list_dead_letter_source_queues, list_sources, RUNS_CAUGHT_UP, FOR_GRANTEE,
     DESCRIBES},
    {&operation_tag_queue, tag_queue, RUNS_CAUGHT_UP, FOR_OWNER},
    {&operation_untag_queue, untag_queue, RUNS_CAUGHT_UP, FOR_OWNER},
    {&operation_list_queue_tags, list_tags, RUNS_CAUGHT_UP, FOR_OWNER, DESCRIBES},
    {0},
};
