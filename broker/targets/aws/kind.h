/* What the kinds of target that are AWS's services have in common. */
#pragma once

#include "broker/targets/outbound.h"

#define AWS_JSON_1_0 "application/x-amz-json-1.0"
#define AWS_JSON_1_1 "application/x-amz-json-1.1"

/* For `check`: the ARN has an account, ends as `pattern` says, and is mapped. `form` shows people
 * that end. */
MUST_USE int kind_check_arn(const struct target_check *c, const char *pattern, const char *form,
                            struct error *error);

/* For `check`: the request could be sent. `block` is the member that it is made from. */
MUST_USE int kind_check_request(const struct outbound_request *request, const char *block,
                                struct error *error);

static inline struct slice shipment_arn(const struct shipment *s) {
    return s->items->invoke->target_arn;
}

/* For `send`: an event's resolved parameters make no request, for the reason in `error`. */
void shipment_fail_parameters(struct shipment *s, const struct error *error);

struct slice consignment_event_id(struct shipment *s, const struct consignment *item);

/* For a reply that has a result for each entry in turn, with either an id or an error. */
void shipment_settle_in_turn(struct shipment *s, const struct publish_reply *reply,
                             struct call_result *result);

/* The same, from JSON whose shape fills a `struct publish_reply`. */
void shipment_read_in_turn(struct shipment *s, const struct shape *shape,
                           struct call_result *result);

/* The shape of such a result, whose id is the member `id_name`. */
#define ENTRY_RESULT_OF(id_name)                                                                   \
    STRUCTURE_OF(struct publish_result, OPTIONAL(event_id, id_name, shape_string),                 \
                 OPTIONAL(error_code, "ErrorCode", shape_string),                                  \
                 OPTIONAL(error_message, "ErrorMessage", shape_string))

/* For a reader: the function or execution ran and failed. */
void kind_fail_computation(const char *cause, struct aws_error words, struct call_result *result);

/* For a function's reply that is not JSON. A custom runtime may return any bytes, but so may a
 * proxy that never reached the function. */
bool kind_is_plain_result(const struct http_post *post);
