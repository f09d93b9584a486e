/* A target that is an API destination. Each call looks up the destination and its connection anew,
 * gets the connection's values, waits for its turn under the rate limit, and goes as a webhook's.
 */
#include <yyjson.h>

#include "base/clock.h"
#include "broker/targets/connection_auth.h"
#include "broker/targets/pairs.h"
#include "broker/targets/url_target.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(yyjson_doc, yyjson_doc_free)

struct passage {
    struct shipment *shipment;
    struct resource *destination;
    struct connection_auth auth;
    bool has_turn;
    uv_timer_t *timer;       /* While it waits for that. */
    struct webhook *webhook; /* While it is being posted. */
};

static int check(const struct target_check *c, struct error *error) {
    struct arn arn = arn_split(c->invoke->target_arn);
    if (!slice_equal(arn.account, c->account))
        return error_set(error, FAULT_INVALID_INPUT,
                         "Target resource account (%.*s) must match the subscriber account (%.*s)",
                         SLICE_ARGS(arn.account), SLICE_ARGS(c->account));
    g_autoptr(Resource) destination =
        catalog_find_owned(c->catalog, RESOURCE_DESTINATION, c->account, c->invoke->target_arn);
    if (!destination && (!slice_is(arn.partition, "aws") || !slice_equal(arn.region, c->region)))
        return error_set(error, FAULT_INVALID_INPUT,
                         "%.*s is not an API destination of this broker, whose region is %.*s",
                         SLICE_ARGS(c->invoke->target_arn), SLICE_ARGS(c->region));
    if (c->invoke->http.timeout_s.data)
        return error_set(error, FAULT_INVALID_INPUT,
                         "InvocationTimeoutSeconds is not supported for API destinations");
    AUTO_ARENA arena = {0};
    struct invoke_configuration invoke = parameters_with_stand_ins(c->invoke, &arena);
    return webhook_check_headers(&invoke.http.headers, error);
}

static struct resource *find_destination(struct target_context *context,
                                         const struct resource *subscriber) {
    const struct resource_record *record = &subscriber->record;
    return catalog_find_owned(context->catalog, RESOURCE_DESTINATION, record->account,
                              record->subscriber.definition.invoke.target_arn);
}

static int64_t next_call_ms(struct target_context *context, const struct resource *subscriber) {
    g_autoptr(Resource) destination = find_destination(context, subscriber);
    return destination
               ? turnstile_next_booking_ms(destination->turnstile, subscriber->record.number)
               : 0;
}

static void release(struct passage *p) {
    if (p->timer)
        uv_close((uv_handle_t *)g_steal_pointer(&p->timer), (uv_close_cb)g_free);
    connection_auth_end(&p->auth);
    g_clear_pointer(&p->webhook, webhook_unref);
    g_clear_pointer(&p->destination, resource_unref);
}

static void finish(struct passage *p, struct call_result result) {
    release(p);
    p->shipment->on_done(p->shipment, &result);
}

static void cancel(struct shipment *s) {
    struct passage *p = s->state;
    if (p->webhook)
        http_post_cancel(&s->post);
    release(p);
}

static void on_posted(struct http_post *post, const struct call_result *result) {
    struct passage *p = CONTAINER_OF(post, struct shipment, post)->state;
    struct call_result told = *result;
    connection_auth_report(&p->auth, result->http_status);
    if (connection_auth_is_echoed(&p->auth, slice_from_string(result->excerpt)))
        call_result_withhold(&told);
    finish(p, told);
}

static void add_value(struct buffer *out, yyjson_val *value) {
    size_t size;
    char *text = yyjson_val_write(value, 0, &size);
    buffer_add(out, slice_make(text, size));
    free(text);
}

/* False if it is not an object. Numbers keep their digits. */
static bool add_with_members(struct buffer *out, const struct consignment *item,
                             const struct list *members) {
    g_autoptr(yyjson_doc) doc =
        item->form == PAYLOAD_BYTES
            ? NULL
            : yyjson_read(item->payload.data, item->payload.size, YYJSON_READ_NUMBER_AS_RAW);
    yyjson_val *object = yyjson_doc_get_root(doc);
    if (!yyjson_is_obj(object))
        return false;
    buffer_add_byte(out, '{');
    yyjson_obj_iter each = yyjson_obj_iter_with(object);
    for (yyjson_val *key; (key = yyjson_obj_iter_next(&each));) {
        if (pairs_find(members, slice_make(yyjson_get_str(key), yyjson_get_len(key)), slice_equal)
                .data)
            continue;
        add_value(out, key);
        buffer_add_byte(out, ':');
        add_value(out, yyjson_obj_iter_get_val(key));
        buffer_add_byte(out, ',');
    }
    pairs_add_json_members(out, members);
    buffer_add_byte(out, '}');
    return true;
}

static bool write_body(struct shipment *s, const struct list *members) {
    if (members->count == 0) {
        shipment_add_payloads(&s->body, s, false);
        return true;
    }
    for (size_t i = 0; i < s->count; i++) {
        if (s->is_array)
            buffer_add_byte(&s->body, i == 0 ? '[' : ',');
        if (!add_with_members(&s->body, &s->items[i], members))
            return false;
    }
    if (s->is_array)
        buffer_add_byte(&s->body, ']');
    return true;
}

static int build_request(struct passage *p, struct http_parameters http, struct error *error) {
    struct shipment *s = p->shipment;
    struct slice endpoint = p->destination->record.destination.endpoint;
    struct pair agent = {SLICE("User-Agent"), SLICE("Amazon/EventBridge/ApiDestinations")};
    http.query = pairs_merge(&p->auth.query, &http.query, slice_equal, &s->arena);
    http.headers = pairs_merge(&p->auth.headers, &http.headers, slice_equal_folded, &s->arena);
    http.headers = pairs_merge(&http.headers, &LIST(&agent, 1), slice_equal_folded, &s->arena);
    return webhook_at("InvocationEndpoint", endpoint, &http, &p->webhook, error);
}

/* Whether other results of the expressions would make a request. If not, the destination or the
 * subscriber has to be mended, and the events wait for that. */
static bool is_events_fault(struct passage *p) {
    struct shipment *s = p->shipment;
    struct filter_version version =
        subscriber_version_at(&s->subscriber->record.subscriber, s->items->record->offset);
    struct error ignored;
    return build_request(p, parameters_with_stand_ins(&version.invoke, &s->arena).http, &ignored) ==
           0;
}

static void post(struct passage *p) {
    struct shipment *s = p->shipment;
    struct slice method = p->destination->record.destination.method;
    struct error error;
    if (build_request(p, s->items->invoke->http, &error) < 0) {
        finish(p, call_failure(is_events_fault(p) ? CALL_HOPELESS : CALL_REFUSED,
                               "CUSTOMER_VALIDATION", "the parameters make no valid request",
                               slice_from_string(error.text)));
        return;
    }
    if (!slice_is(method, "GET") && !slice_is(method, "HEAD") && !write_body(s, &p->auth.body)) {
        finish(p, call_failure(CALL_REFUSED, "CUSTOMER_VALIDATION",
                               "the connection has BodyParameters, but a payload is not a JSON "
                               "object",
                               SLICE("")));
        return;
    }
    url_target_address(s, p->webhook);
    s->post.method = arena_copy(&s->arena, method).data;
    s->post.timeout_ms = CONNECTION_TIMEOUT_MS;
    s->post.on_done = on_posted;
    http_post_start(s->context->client, &s->post);
}

static void begin(struct passage *p) {
    const struct shipment *s = p->shipment;
    p->destination = find_destination(s->context, s->subscriber);
    if (!p->destination) {
        finish(p, call_failure(CALL_REFUSED, "RESOURCE_NOT_FOUND",
                               "the API destination does not exist", SLICE("")));
        return;
    }
    p->auth.arn = p->destination->record.destination.connection_arn;
    connection_auth_start(&p->auth);
}

/* It starts over, since the credentials may have changed or expired by now. */
static void on_turn(uv_timer_t *timer) {
    struct passage *p = timer->data;
    release(p);
    begin(p);
}

/* The turn is booked only now, or the calls that had waited for a token would all go at once. */
static void on_authorized(struct connection_auth *auth, const struct call_result *failure) {
    struct passage *p = CONTAINER_OF(auth, struct passage, auth);
    const struct shipment *s = p->shipment;
    if (failure) {
        finish(p, *failure);
        return;
    }
    int64_t now_ms = clock_steady_ms();
    int64_t turn_ms = p->has_turn ? now_ms
                                  : turnstile_book(p->destination->turnstile,
                                                   s->subscriber->record.number, now_ms);
    p->has_turn = true;
    if (turn_ms <= now_ms) {
        post(p);
        return;
    }
    p->timer = g_new(uv_timer_t, 1);
    uv_timer_init(&s->context->loop->uv, p->timer);
    p->timer->data = p;
    uv_timer_start(p->timer, on_turn, turn_ms - now_ms, 0);
}

static void send_events(struct shipment *s) {
    struct passage *p = s->state = ARENA_NEW(&s->arena, struct passage, 1);
    p->shipment = s;
    p->auth = (struct connection_auth){s->context, s->subscriber->record.account,
                                       .on_done = on_authorized};
    begin(p);
}

const struct target_type target_api_destination = {
    .batch_default = BATCH_SIZE_DEFAULT,
    .batch_max = BATCH_SIZE_MAX,
    .bytes_max = URL_BODY_BYTES_MAX - 1, /* For the array's first bracket. */
    .shares_parameters = true,
    .check = check,
    .measure = consignment_json_size,
    .next_call_ms = next_call_ms,
    .send = send_events,
    .cancel = cancel,
};
