#include "broker/targets/aws/kind.h"

int kind_check_arn(const struct target_check *c, const char *pattern, const char *form,
                   struct error *error) {
    struct slice arn = c->invoke->target_arn;
    g_autofree char *whole = g_strdup_printf("^arn(:[a-z0-9-]+){3}:[0-9]{12}:(%s)$", pattern);
    g_autoptr(GRegex) regex = g_regex_new(whole, G_REGEX_DOLLAR_ENDONLY | G_REGEX_RAW, 0, NULL);
    if (!g_regex_match_full(regex, arn.data, (gssize)arn.size, 0, 0, NULL, NULL))
        return error_set(error, FAULT_INVALID_INPUT,
                         "TargetArn must be like arn:aws:%.*s:REGION:ACCOUNT:%s",
                         SLICE_ARGS(arn_split(arn).service), form);
    return outbound_check(c->endpoints, arn, c->account, error);
}

int kind_check_request(const struct outbound_request *request, const char *block,
                       struct error *error) {
    const char *flaw = outbound_find_flaw(request);
    return flaw ? error_set(error, FAULT_INVALID_INPUT,
                            "TargetArn and %s do not make a valid request: %s", block, flaw)
                : 0;
}

void shipment_fail_parameters(struct shipment *s, const struct error *error) {
    struct call_result result =
        call_failure(CALL_HOPELESS, "CUSTOMER_VALIDATION", "the parameters make no valid request",
                     slice_from_string(error->text));
    s->on_done(s, &result);
}

struct slice consignment_event_id(struct shipment *s, const struct consignment *item) {
    return event_id_text(s->view->ids, s->view->bus, item->record->offset, &s->arena);
}

void shipment_settle_in_turn(struct shipment *s, const struct publish_reply *reply,
                             struct call_result *result) {
    const struct publish_result *entries = reply->results.items;
    bool is_whole = reply->results.count == s->count;
    int64_t failed_count = 0;
    for (size_t i = 0; is_whole && i < s->count; i++) {
        is_whole = entries[i].error_code.size > 0 || entries[i].event_id.size > 0;
        if (entries[i].error_code.size > 0) {
            shipment_refuse_entry(s, i, entries[i].error_code, entries[i].error_message);
            failed_count++;
        }
    }
    if (!is_whole || number_or(reply->failed_count, 0) > failed_count)
        outbound_unreadable(result);
}

void shipment_read_in_turn(struct shipment *s, const struct shape *shape,
                           struct call_result *result) {
    struct publish_reply reply = {0};
    if (outbound_read_json(s, shape, &reply, result))
        shipment_settle_in_turn(s, &reply, result);
}

void kind_fail_computation(const char *cause, struct aws_error words, struct call_result *result) {
    result->verdict = CALL_REFUSED;
    result->code = "COMPUTE_EXECUTION_ERROR";
    g_strlcpy(result->cause, cause, sizeof result->cause);
    aws_error_quote(&words, result);
}

bool kind_is_plain_result(const struct http_post *post) {
    const char *list = "batchItemFailures";
    struct slice body = buffer_slice(post->reply_body);
    return body.size == 0 || (http_post_reply_header(post, "x-amz-executed-version").data &&
                              !memmem(body.data, body.size, list, strlen(list)));
}
