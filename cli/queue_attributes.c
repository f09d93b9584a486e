#include "cli/queue_attributes.h"

#include <inttypes.h>

#include "broker/model/queue_settings.h"
#include "cli/queues.h"

void queue_check_options(const struct queue_options *o, struct slice name) {
    if (o->deduplicates_content && !queue_name_is_fifo(name))
        usage_error("--deduplicate-content is for a FIFO queue, whose name ends in .fifo");
    resource_check_key(o->key);
}

struct redrive_policy queue_redrive_policy_of(const struct list *attributes, struct arena *arena) {
    struct pair policy = {SLICE("RedrivePolicy"), queues_attribute(attributes, "RedrivePolicy")};
    struct queue_settings settings = {0};
    struct error ignored;
    if (!policy.value.data ||
        queue_settings_parse(&LIST(&policy, 1), false, arena, &settings, &ignored) < 0)
        return (struct redrive_policy){0};
    return (struct redrive_policy){settings.dead_letter_arn, settings.receive_count_max};
}

static int choose_redrive_policy(struct session *s, const struct queue_options *o,
                                 const struct list *present, struct slice *ret) {
    *ret = slice_from_string(o->dead_letter_queue);
    if (ret->size == 0 && !o->max_receives.set)
        return 0;
    struct redrive_policy policy = queue_redrive_policy_of(present, &s->arena);
    if (ret->data ? ret->size == 0 : !policy.arn.data)
        usage_error("--max-receives needs --dead-letter-queue");
    int r = ret->data ? queues_find_arn(s, o->dead_letter_queue, &policy.arn) : 0;
    int64_t count = number_or(o->max_receives, number_or(policy.max_receives, RECEIVES_DEFAULT));
    if (r == 0)
        *ret = arena_printf(&s->arena,
                            "{\"deadLetterTargetArn\":\"%.*s\",\"maxReceiveCount\":%" PRId64 "}",
                            SLICE_ARGS(policy.arn), count);
    return r;
}

static struct slice number_text(struct session *s, struct number number) {
    return number.set ? report_count(&s->arena, number.value) : (struct slice){0};
}

static struct slice flag_text(bool flag) {
    return slice_from_string(flag ? "true" : NULL);
}

int queue_choose_attributes(struct session *s, const struct queue_options *o,
                            const struct list *present, struct list *ret) {
    struct slice policy;
    int r = choose_redrive_policy(s, o, present, &policy);
    if (r < 0)
        return r;
    const struct pair own[] = {
        {SLICE("FifoQueue"), flag_text(o->makes_fifo)},
        {SLICE("ContentBasedDeduplication"), flag_text(o->deduplicates_content)},
        {SLICE("VisibilityTimeout"), number_text(s, o->visibility_s)},
        {SLICE("DelaySeconds"), number_text(s, o->delay_s)},
        {SLICE("MessageRetentionPeriod"), number_text(s, o->retention_s)},
        {SLICE("ReceiveMessageWaitTimeSeconds"), number_text(s, o->wait_s)},
        {SLICE("RedrivePolicy"), policy},
        {SLICE("KmsMasterKeyId"), o->key},
    };
    struct pair *all = ARENA_NEW(&s->arena, struct pair, (G_N_ELEMENTS(own) + o->attributes.count));
    *ret = LIST(all, 0);
    for (size_t i = 0; i < G_N_ELEMENTS(own); i++) {
        if (own[i].value.data)
            all[ret->count++] = own[i];
    }
    for (size_t i = 0; i < o->attributes.count; i++) {
        const struct pair *other = (struct pair *)o->attributes.items + i;
        for (size_t j = 0; j < ret->count; j++) {
            if (slice_equal(all[j].key, other->key))
                usage_error("%.*s is set already, and needs no --attribute",
                            SLICE_ARGS(other->key));
        }
        all[ret->count++] = *other;
    }
    return 0;
}
