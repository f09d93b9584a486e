#include "broker/targets/aws/message_batch.h"

#include <inttypes.h>

#include "broker/event/message.h"
#include "broker/targets/queue_target.h"

/* A retry is a duplicate, but not what another subscriber sends, nor what follows a seek. */
static struct slice deduplication_id(struct shipment *s, const struct consignment *item) {
    const struct resource_record *record = &s->subscriber->record;
    return arena_printf(&s->arena, "%.*s.%" PRIu64 ".%" PRIu64,
                        SLICE_ARGS(consignment_event_id(s, item)), record->number,
                        record->subscriber.epoch);
}

int message_batch_entry(struct shipment *s, size_t index, const struct queue_parameters *parameters,
                        struct queue_entry *ret, struct error *error) {
    const struct consignment *item = &s->items[index];
    int r = queue_target_read_parameters(parameters, &s->arena, ret, error);
    if (r < 0)
        return r;
    ret->set = true;
    ret->id = arena_printf(&s->arena, "%zu", index);
    ret->body = queue_target_body(s, item, &s->arena);
    ret->attributes.set = ret->attributes.count > 0;
    ret->system_attributes.set = ret->system_attributes.count > 0;
    if (queue_name_is_fifo(shipment_arn(s)) && !ret->group_id.data)
        ret->group_id = queue_target_group_id(s, item, &s->arena);
    if (queue_name_is_fifo(shipment_arn(s)) && !ret->deduplication_id.data)
        ret->deduplication_id = deduplication_id(s, item);
    return 0;
}

size_t message_batch_measure(const struct consignment *item, const struct list *attributes) {
    size_t size = item->payload.size;
    return (item->form == PAYLOAD_BYTES ? (size + 2) / 3 * 4 : size) +
           message_billed_bytes(&(struct queue_entry){.attributes = *attributes});
}

static bool claim(const struct shipment *s, struct slice id, bool *is_claimed, uint64_t *ret) {
    if (!text_parse_decimal(id, ret) || *ret >= s->count || is_claimed[*ret])
        return false;
    is_claimed[*ret] = true;
    return true;
}

void message_batch_settle(struct shipment *s, const struct batch_reply *reply,
                          struct call_result *result) {
    const struct entry_result *sent = reply->successful.items;
    const struct entry_failure *failed = reply->failed.items;
    bool is_claimed[QUEUE_BATCH_MAX] = {0};
    bool is_whole = reply->successful.count + reply->failed.count == s->count;
    uint64_t index;
    for (size_t i = 0; is_whole && i < reply->successful.count; i++)
        is_whole = claim(s, sent[i].id, is_claimed, &index);
    for (size_t i = 0; is_whole && i < reply->failed.count; i++) {
        is_whole = claim(s, failed[i].id, is_claimed, &index);
        if (is_whole)
            shipment_refuse_entry(s, index, failed[i].code, failed[i].message);
    }
    if (!is_whole)
        outbound_unreadable(result);
}
