/* A target that is an http:// or https:// URL. */
#include "broker/targets/url_target.h"

#include <sodium.h>

#include "broker/targets/rule_target.h"

static int check(const struct target_check *c, struct error *error) {
    AUTO_ARENA arena = {0};
    struct invoke_configuration invoke = parameters_with_stand_ins(c->invoke, &arena);
    g_autoptr(Webhook) webhook = NULL;
    return invocation_timeout_check(c->invoke->http.timeout_s, error)
                ?: webhook_new(&invoke, c->signing_secret, &webhook, error)
                ?: webhook_check_address(webhook, c->guard, slice_is(c->account, ROOT_ACCOUNT), error);
}

/* The same events always make the same id, so a receiver can tell a retried batch by it. */
static void name_batch(const struct shipment *s, char ret[UUID_CHARS]) {
    uint8_t hash[16];
    crypto_generichash_state state;
    crypto_generichash_init(&state, NULL, 0, sizeof hash);
    shipment_hash_event_ids(s, &state);
    crypto_generichash_final(&state, hash, sizeof hash);
    text_write_uuid(ret, hash);
}

void url_target_address(struct shipment *s, const struct webhook *webhook) {
    const struct record *record = s->items->record;
    struct webhook_message message = {
        .is_one_event = s->count == 1,
        .offset = record->offset,
        .group_sequence = record->group_sequence,
        .attempt = s->attempt,
    };
    event_ids_write(s->view->ids, ID_EVENT, s->view->bus, &record->offset, 1, &message.id);
    if (message.is_one_event) {
        struct buffer *text = &s->context->scratch;
        struct event event;
        event_read(record, &event);
        text->size = 0;
        event_add_group_id(text, &event, s->view);
        message.group_id = buffer_slice(text);
    } else if (webhook->key.size > 0) {
        name_batch(s, message.id);
    }
    s->post.body = buffer_slice(&s->body);
    s->post.destination.is_for_root = slice_is(s->subscriber->record.account, ROOT_ACCOUNT);
    webhook_address(webhook, &message, &s->arena, &s->post);
    rule_target_pass_trace_header(s);
}

static void on_posted(struct http_post *post, const struct call_result *result) {
    struct shipment *s = CONTAINER_OF(post, struct shipment, post);
    webhook_unref(s->state);
    s->on_done(s, result);
}

static void cancel(struct shipment *s) {
    http_post_cancel(&s->post);
    webhook_unref(s->state);
}

static void send_events(struct shipment *s) {
    const struct resource_record *subscriber = &s->subscriber->record;
    struct webhook *webhook = s->memo && *s->memo ? webhook_ref(*s->memo) : NULL;
    struct error error;
    if (!webhook && webhook_new(s->items->invoke, subscriber->subscriber.signing_secret, &webhook,
                                &error) < 0) {
        /* Without expressions, only when two updates, each sound by itself, have crossed. */
        struct call_result result =
            call_failure(s->memo ? CALL_UNREACHABLE : CALL_HOPELESS, "CUSTOMER_VALIDATION",
                         "the parameters make no valid request", slice_from_string(error.text));
        s->on_done(s, &result);
        return;
    }
    if (s->memo && !*s->memo)
        *s->memo = webhook_ref(webhook);
    s->state = webhook;
    shipment_add_payloads(&s->body, s, false);
    s->post.on_done = on_posted;
    url_target_address(s, webhook);
    http_post_start(s->context->client, &s->post);
}

static void forget(void *webhook) {
    webhook_unref(webhook);
}

const struct target_type target_url = {
    .batch_default = BATCH_SIZE_DEFAULT,
    .batch_max = BATCH_SIZE_MAX,
    .bytes_max = URL_BODY_BYTES_MAX - 1, /* For the array's first bracket. */
    .shares_parameters = true,
    .check = check,
    .measure = consignment_json_size,
    .send = send_events,
    .cancel = cancel,
    .forget = forget,
};
