/* Universal targets: arn:aws:events:::aws-sdk:SERVICE:ACTION makes one call of any AWS API. */
#include <sodium.h>

#include "broker/targets/aws/kind.h"
#include "broker/targets/universal_library.h"
#include "broker/targets/universal_reply.h"
#include "broker/targets/universal_request.h"

#define BATCH_MAX 500
/* The payloads are not sent, but an expression must have room to work on them. */
#define EVENTS_BYTES_MAX (4 * MiB)
#define INPUT_BYTES_ON_LOOP_MAX (64 * KiB)
#define NO_MODELS "needs `models`, in the section [settings] of the broker's --targets file"

/* It owns all that it uses, since its shipment can be cancelled while it is on another thread. */
struct universal_call {
    uv_work_t work;
    struct shipment *shipment; /* NULL once cancelled. */
    bool is_away;
    struct sdk_action wanted;
    struct slice input;
    crypto_generichash_state identity; /* Of the call, for its token. */
    char token[UUID_CHARS + 1];
    struct sdk_operation *operation;
    struct sdk_request request;
    struct error error;
};

static struct sdk_action action_of(struct slice arn, struct endpoints *endpoints,
                                   struct arena *arena) {
    struct slice rest = arn_split(arn).resource;
    slice_split(&rest, ':');
    struct slice service = slice_split(&rest, ':');
    g_autofree char *folder = endpoints_models_path(endpoints);
    return (struct sdk_action){arena_copy(arena, slice_from_string(folder)).data,
                               arena_copy(arena, service).data, arena_copy(arena, rest).data};
}

static int check_arn(struct slice arn, struct error *error) {
    /* With a region or an account, it would match sections that are meant for resources. */
    g_autofree char *text = g_strndup(arn.data, arn.size);
    if (strlen(text) == arn.size &&
        g_regex_match_simple("^arn:[a-z-]+:events:::aws-sdk:[a-z0-9]+:[A-Za-z0-9]+$", text,
                             G_REGEX_DOLLAR_ENDONLY | G_REGEX_RAW, 0))
        return 0;
    return error_set(error, FAULT_INVALID_INPUT,
                     "TargetArn must be like arn:aws:events:::aws-sdk:dynamodb:putItem, with no "
                     "region or account, and a service's SDK id in lower-case letters and digits");
}

static int check_definition(const struct target_check *c, struct error *error) {
    const struct batch_configuration *batch = &c->definition->batch;
    const char *complaint =
        !c->invoke->universal.set                  ? "requires UniversalTargetParameters"
        : c->definition->transformer.set           ? "takes no Transformer: Input makes its request"
        : !batch->size.set || !batch->window_s.set ? "requires a BatchConfiguration with "
                                                     "MaxBatchSize and MaxBatchWindowInSeconds"
                                                   : NULL;
    return complaint ? error_set(error, FAULT_INVALID_INPUT, "A universal target %s", complaint)
                     : invocation_timeout_check(c->invoke->universal.timeout_s, error);
}

static bool only_reads(const char *action) {
    return g_regex_match_simple(
        "^((admin|batch|transact)(Get|List|Describe|Read)|get|list|describe|"
        "poll|receive|search|scan|query|select|read|lookup|discover|"
        "validate|retrieve)(?![a-z])",
        action, 0, 0);
}

static int check_action(const struct sdk_action *a, struct error *error) {
    bool publishes = g_str_has_prefix(a->service, "eventbridge") &&
                     g_pattern_match_simple("put*Events", a->action);
    if (!publishes && !only_reads(a->action))
        return 0;
    return error_set(error, FAULT_INVALID_INPUT, "The api %s of %s is not supported: %s", a->action,
                     a->service,
                     publishes ? "to publish to a bus, make its ARN the TargetArn"
                               : "it only reads, and a target's reply goes nowhere");
}

static int check(const struct target_check *c, struct error *error) {
    struct slice arn = c->invoke->target_arn;
    int r = check_arn(arn, error) ?: check_definition(c, error);
    if (r < 0)
        return r;
    AUTO_ARENA arena = {0};
    struct sdk_action wanted = action_of(arn, c->endpoints, &arena);
    r = check_action(&wanted, error) ?: outbound_check(c->endpoints, arn, c->account, error);
    if (r < 0)
        return r;
    if (!wanted.folder)
        return error_set(error, FAULT_INVALID_INPUT, "A universal target " NO_MODELS);
    g_autoptr(SdkOperation) operation = NULL;
    r = sdk_library_load(&wanted, &operation, error);
    if (r < 0 || is_expression(c->invoke->universal.input))
        return r;
    struct sdk_request request = {0};
    r = sdk_request_build(&request, operation, c->invoke->universal.input, SLICE("token"), error);
    sdk_request_free(&request);
    return r;
}

static void free_call(struct universal_call *call) {
    g_clear_pointer(&call->operation, sdk_operation_unref);
    sdk_request_free(&call->request);
    g_aligned_free(call);
}

static void end_call(struct universal_call *call, const struct call_result *result) {
    call->shipment->on_done(call->shipment, result);
    free_call(call);
}

static void on_reply(struct http_post *post, const struct call_result *by_status) {
    struct shipment *s = CONTAINER_OF(post, struct shipment, post);
    struct universal_call *call = s->state;
    struct call_result result = *by_status;
    outbound_judge(post, &s->arena, &result);
    if (result.verdict == CALL_SUCCEEDED)
        sdk_reply_judge(call->operation, post, &s->arena, &result);
    end_call(call, &result);
}

static void start_post(struct universal_call *call) {
    struct shipment *s = call->shipment;
    struct outbound_request *request = &call->request.outbound;
    request->arn = shipment_arn(s);
    request->account = s->subscriber->record.account;
    request->timeout_ms = invocation_timeout_ms(s->items->invoke->universal.timeout_s);
    struct call_result failure;
    if (!call->operation) {
        shipment_fail(s, CALL_UNREACHABLE, "CUSTOMER_VALIDATION", "%s", call->error.text);
        free_call(call);
    } else if (call->error.code) {
        shipment_fail_parameters(s, &call->error);
        free_call(call);
    } else if (!outbound_address(s->context, request, &s->arena, &s->post, &failure)) {
        end_call(call, &failure);
    } else {
        s->post.reply_body = &s->reply;
        s->post.on_done = on_reply;
        http_post_start(s->context->client, &s->post);
    }
}

/* A service refuses a token that comes again with other parameters, so Input is part of it. */
static void build_request(struct universal_call *call) {
    uint8_t hash[crypto_generichash_BYTES_MIN];
    crypto_generichash_update(&call->identity, (const uint8_t *)call->input.data, call->input.size);
    crypto_generichash_final(&call->identity, hash, sizeof hash);
    text_write_uuid(call->token, hash);
    struct error error;
    if (sdk_request_build(&call->request, call->operation, call->input,
                          slice_from_string(call->token), &error) < 0)
        call->error = error;
}

static void prepare_away(uv_work_t *work) {
    /* Calls that need the same model wait for the first to read it. */
    static GMutex reading;
    struct universal_call *call = CONTAINER_OF(work, struct universal_call, work);
    if (!call->operation) {
        g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&reading);
        if (sdk_library_load(&call->wanted, &call->operation, &call->error) < 0)
            return;
    }
    build_request(call);
}

static void come_back(uv_work_t *work, int status) {
    struct universal_call *call = CONTAINER_OF(work, struct universal_call, work);
    call->is_away = false;
    if (call->shipment)
        start_post(call);
    else
        free_call(call);
}

/* A retry of the same events is the same call, and a delivery after a seek is not. */
static void identify(const struct shipment *s, crypto_generichash_state *state) {
    const struct resource_record *record = &s->subscriber->record;
    crypto_generichash_init(state, NULL, 0, crypto_generichash_BYTES_MIN);
    crypto_generichash_update(state, (const uint8_t *)record->arn.data, record->arn.size);
    crypto_generichash_update(state, (const uint8_t *)&record->subscriber.epoch,
                              sizeof record->subscriber.epoch);
    shipment_hash_event_ids(s, state);
}

static void send_call(struct shipment *s) {
    struct universal_call *call =
        g_aligned_alloc0(1, sizeof *call, _Alignof(struct universal_call));
    s->state = call;
    call->shipment = s;
    call->wanted = action_of(shipment_arn(s), s->context->endpoints, &call->request.arena);
    if (!call->wanted.folder) {
        free_call(call);
        shipment_fail(s, CALL_UNREACHABLE, "CUSTOMER_VALIDATION", "the target " NO_MODELS);
        return;
    }
    identify(s, &call->identity);
    call->input = s->items->invoke->universal.input;
    call->operation = sdk_library_peek(&call->wanted);
    if (call->operation && call->input.size <= INPUT_BYTES_ON_LOOP_MAX) {
        build_request(call);
        start_post(call);
        return;
    }
    call->input = arena_copy(&call->request.arena, call->input);
    call->is_away = true;
    uv_queue_work(&s->context->loop->uv, &call->work, prepare_away, come_back);
}

static void cancel(struct shipment *s) {
    struct universal_call *call = s->state;
    call->shipment = NULL;
    if (call->is_away) {
        uv_cancel((uv_req_t *)&call->work);
        return;
    }
    http_post_cancel(&s->post);
    free_call(call);
}

const struct target_type target_universal = {
    .batch_default = BATCH_MAX,
    .batch_max = BATCH_MAX,
    .bytes_max = EVENTS_BYTES_MAX,
    .fails_by_entry = true,
    .takes_raw_only = true,
    .binds_batch = true,
    .check = check,
    .send = send_call,
    .cancel = cancel,
};
