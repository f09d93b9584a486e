/* A function, through Invoke. */
#include <yyjson.h>

#include "broker/targets/aws/kind.h"
#include "broker/targets/batch_failures.h"
#include "protocol/json.h"

#define WAITING_BYTES_MAX (6 * MiB)
#define QUEUED_BYTES_MAX MiB

static bool waits(const struct invoke_configuration *invoke) {
    return slice_is(invoke->lambda.invocation_type, "REQUEST_RESPONSE");
}

static struct outbound_request make_request(const struct invoke_configuration *invoke,
                                            struct arena *arena) {
    const struct lambda_parameters *p = &invoke->lambda;
    const struct http_header headers[] = {
        {SLICE("x-amz-invocation-type"), waits(invoke) ? SLICE("RequestResponse") : SLICE("Event")},
        {SLICE("x-amz-durable-execution-name"), p->execution_name},
        {SLICE("x-amz-tenant-id"), p->tenant_id},
    };
    AUTO_BUFFER text = {0};
    buffer_add(&text, SLICE("/2015-03-31/functions/"));
    text_add_percent_encoded(&text, invoke->target_arn, "");
    buffer_add(&text, SLICE("/invocations"));
    if (p->qualifier.data) {
        buffer_add(&text, SLICE("?Qualifier="));
        text_add_percent_encoded(&text, p->qualifier, "");
    }
    struct slice query = arena_copy(arena, buffer_slice(&text));
    struct slice path = slice_split(&query, '?');
    return (struct outbound_request){
        .signing_name = "lambda",
        .path = path,
        .query = query,
        .content_type = "application/json",
        .headers = memcpy(arena_alloc(arena, sizeof headers), headers, sizeof headers),
        .header_count = G_N_ELEMENTS(headers),
        .timeout_ms = invocation_timeout_ms(p->timeout_s),
    };
}

static int check(const struct target_check *c, struct error *error) {
    AUTO_ARENA arena = {0};
    struct invoke_configuration invoke = parameters_with_stand_ins(c->invoke, &arena);
    struct outbound_request request = make_request(&invoke, &arena);
    return kind_check_arn(c, "function:[\\w.-]{1,64}(:[\\w$.-]{1,128})?",
                          "function:NAME[:QUALIFIER]", error)
               ?: invocation_timeout_check(c->invoke->lambda.timeout_s, error)
                  ?: kind_check_request(&request, "LambdaParameters", error);
}

/* Scaled, so that one limit serves both ways to invoke. */
static size_t measure(const struct consignment *item) {
    return consignment_json_size(item) *
           (waits(item->invoke) ? 1 : WAITING_BYTES_MAX / QUEUED_BYTES_MAX);
}

static struct slice text_of(yyjson_val *object, const char *name) {
    return json_string(yyjson_obj_get(object, name));
}

/* False unless every item names an event of the call. */
static bool refuse_items(struct shipment *s, yyjson_val *reply) {
    g_autoptr(GHashTable) items = g_hash_table_new(g_str_hash, g_str_equal);
    for (struct consignment *item = s->items; item < s->items + s->count; item++)
        g_hash_table_insert(
            items, (char *)arena_copy(&s->arena, consignment_event_id(s, item)).data, item);
    g_autoptr(GPtrArray) named = g_ptr_array_new();
    if (!batch_failures_read(reply, items, named))
        return false;
    for (guint i = 0; i < named->len; i++) {
        const struct consignment *item = named->pdata[i];
        if (!item->failure)
            shipment_refuse_entry(s, item - s->items, SLICE(""),
                                  SLICE("the function listed it in batchItemFailures"));
    }
    return true;
}

static void read_reply(struct shipment *s, struct call_result *result) {
    yyjson_doc *doc = json_read_leniently(buffer_slice(&s->reply));
    yyjson_val *root = yyjson_doc_get_root(doc);
    if (http_post_reply_header(&s->post, "x-amz-function-error").data)
        kind_fail_computation(
            "the function failed",
            (struct aws_error){text_of(root, "errorType"), text_of(root, "errorMessage")}, result);
    else if (waits(s->items->invoke) ? !doc && !kind_is_plain_result(&s->post)
                                     : result->http_status != 202)
        outbound_unreadable(result);
    else if (waits(s->items->invoke) && !s->reads_reply && yyjson_is_obj(root) &&
             !refuse_items(s, root))
        kind_fail_computation("the function's batchItemFailures has an itemIdentifier that is not "
                              "the aws:EventId of an event of the call",
                              (struct aws_error){0}, result);
    yyjson_doc_free(doc);
}

static void send_events(struct shipment *s) {
    shipment_add_payloads(&s->body, s, true);
    outbound_ship(s, make_request(s->items->invoke, &s->arena), read_reply);
}

const struct target_type target_lambda = {
    .batch_default = BATCH_SIZE_DEFAULT,
    .batch_max = BATCH_SIZE_MAX,
    .bytes_max = WAITING_BYTES_MAX - 1, /* For the array's first bracket. */
    .fails_by_entry = true,
    .binds_batch = true,
    .check = check,
    .measure = measure,
    .send = send_events,
};
