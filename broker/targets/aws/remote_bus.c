/* An EventBridgeV2 bus elsewhere, through PutRawEvents. */
#include "broker/targets/aws/kind.h"
#include "broker/targets/forward.h"

#define CBOR "application/cbor"

static int check(const struct target_check *c, struct error *error) {
    AUTO_ARENA arena = {0};
    struct invoke_configuration invoke = parameters_with_stand_ins(c->invoke, &arena);
    return forward_check_parameters(&invoke, error)
               ?: outbound_check(c->endpoints, invoke.target_arn, c->account, error);
}

static size_t measure(const struct consignment *item) {
    const struct list *metadata = &item->invoke->bus.metadata;
    const struct pair *pairs = metadata->items;
    size_t size = item->form == PAYLOAD_TEXT ? consignment_json_size(item) : item->payload.size;
    for (size_t i = 0; i < metadata->count; i++)
        size += pairs[i].key.size + pairs[i].value.size;
    return size;
}

static void read_reply(struct shipment *s, struct call_result *result) {
    struct publish_reply reply = {0};
    struct error ignored;
    if (shape_from_cbor(operation_put_raw_events.output, buffer_slice(&s->reply), &s->arena, &reply,
                        &ignored) < 0)
        outbound_unreadable(result);
    else
        shipment_settle_in_turn(s, &reply, result);
}

static struct raw_entry make_entry(struct shipment *s, const struct consignment *item) {
    struct event event;
    event_read(item->record, &event);
    const struct bus_parameters *p = &item->invoke->bus;
    struct raw_entry entry = {true, item->payload, p->metadata, p->system};
    if (item->form == PAYLOAD_TEXT) {
        AUTO_BUFFER json = {0};
        consignment_add_json(&json, item);
        entry.data = arena_copy(&s->arena, buffer_slice(&json));
    }
    entry.system.set = true;
    /* PutRawEvents does not take an envelope's content type. */
    bool keeps_type = s->is_raw && !event.source.data;
    entry.system.content_type = event_content_type(keeps_type ? event.kind : EVENT_JSON);
    return entry;
}

static void send_events(struct shipment *s) {
    struct raw_entry *entries = ARENA_NEW(&s->arena, struct raw_entry, s->count);
    for (size_t i = 0; i < s->count; i++)
        entries[i] = make_entry(s, &s->items[i]);
    shape_to_cbor(operation_put_raw_events.input,
                  &(struct publish_request){true, shipment_arn(s), LIST(entries, s->count),
                                            .deduplication = s->items->invoke->bus.deduplication},
                  &s->body);
    const struct http_header headers[] = {{SLICE("accept"), SLICE(CBOR)},
                                          {SLICE("smithy-protocol"), SLICE("rpc-v2-cbor")}};
    struct slice host =
        arena_printf(&s->arena, "%.*s.eventsv2", SLICE_ARGS(arn_account(shipment_arn(s))));
    outbound_ship(s,
                  (struct outbound_request){
                      .signing_name = SIGNING_NAME,
                      .host_prefix = host.data,
                      .path = SLICE("/service/" SERVICE_EVENTS "/operation/PutRawEvents"),
                      .content_type = CBOR,
                      .headers = headers,
                      .header_count = G_N_ELEMENTS(headers)},
                  read_reply);
}

const struct target_type target_remote_bus = {
    .batch_default = BUS_BATCH_SIZE_DEFAULT,
    .batch_max = PUBLISH_ENTRIES_MAX,
    .bytes_max = PUBLISH_BYTES_MAX,
    .fails_by_entry = true,
    .check = check,
    .measure = measure,
    .send = send_events,
};
