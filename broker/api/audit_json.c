#include "broker/api/audit_json.h"

#include <inttypes.h>

#include "base/text.h"

/* It follows another member, and is left out if absent. */
static void add_member(struct buffer *out, const char *name, struct slice text) {
    if (text.size == 0)
        return;
    buffer_printf(out, ",\"%s\":", name);
    text_add_json_string(out, text);
}

static void add_identity(struct buffer *out, const struct audit_record *r) {
    bool is_root = r->principal_arn.data && slice_is(arn_split(r->principal_arn).resource, "root");
    buffer_printf(out, ",\"userIdentity\":{\"type\":\"%s\"",
                  r->class == AUDIT_STRANGER ? "Unknown"
                  : !r->principal_arn.data   ? "AWSAccount"
                  : is_root                  ? "Root"
                                             : "IAMUser");
    if (r->principal_arn.data)
        add_member(out, "principalId", is_root ? r->account : r->access_key_id);
    add_member(out, "arn", r->principal_arn);
    add_member(out, "accountId", r->account);
    add_member(out, "accessKeyId", r->access_key_id);
    buffer_add(out, SLICE("}"));
}

static void add_response(struct buffer *out, struct list event_ids) {
    buffer_add(out, SLICE(",\"responseElements\":"));
    for (size_t i = 0; i < event_ids.count; i++)
        buffer_printf(out, "%s{\"eventId\":\"%.*s\"}", i ? "," : "{\"entries\":[",
                      SLICE_ARGS(((const struct slice *)event_ids.items)[i]));
    buffer_add(out, event_ids.count > 0 ? SLICE("]}") : SLICE("null"));
}

/* CloudFormation's name for it, by which CloudTrail's selectors go. Absent if there is none. */
static struct slice type_of(struct slice text) {
    static const char *const types[][3] = {
        {"events", "event-bus", "AWS::Events::EventBus"}, /* Of either API. */
        {"events", "rule/", "AWS::Events::Rule"},
        {"events", "archive/", "AWS::Events::Archive"},
        {"events", "connection/", "AWS::Events::Connection"},
        {"events", "api-destination/", "AWS::Events::ApiDestination"},
        {"pipes", "pipe/", "AWS::Pipes::Pipe"},
        {"schemas", "registry/", "AWS::EventSchemas::Registry"},
        {"schemas", "schema/", "AWS::EventSchemas::Schema"},
        {"schemas", "discoverer/", "AWS::EventSchemas::Discoverer"},
        {"sqs", "", "AWS::SQS::Queue"},
    };
    struct arn arn = arn_split(text);
    for (size_t i = 0; i < G_N_ELEMENTS(types); i++) {
        if (slice_is(arn.service, types[i][0]) &&
            slice_starts_with(arn.resource, slice_from_string(types[i][1])))
            return slice_from_string(types[i][2]);
    }
    return (struct slice){0};
}

static void add_resources(struct buffer *out, struct list resources) {
    buffer_add(out, SLICE(",\"resources\":["));
    for (size_t i = 0; i < resources.count; i++) {
        const struct audit_resource *resource = (const struct audit_resource *)resources.items + i;
        buffer_printf(out, "%s{\"ARN\":", i ? "," : "");
        text_add_json_string(out, resource->arn);
        add_member(out, "accountId", resource->owner);
        add_member(out, "type", type_of(resource->arn));
        buffer_add(out, SLICE("}"));
    }
    buffer_add(out, SLICE("]"));
}

void audit_add_json(struct buffer *out, const struct audit_record *r,
                    const struct audit_view *view) {
    bool is_data = r->class == AUDIT_TRAFFIC || r->class == AUDIT_LOOK_UP;
    bool only_reads = r->class == AUDIT_LOOK_UP || r->class == AUDIT_DESCRIPTION;
    buffer_add(out, SLICE("{\"eventVersion\":\"1.11\""));
    add_identity(out, r);
    buffer_add(out, SLICE(",\"eventTime\":\""));
    text_add_time(out, view->time_ms, TIME_SECONDS);
    buffer_printf(out, "\",\"eventSource\":\"%.*s.amazonaws.com\"",
                  SLICE_ARGS(slice_or(r->service, SLICE("events"))));
    add_member(out, "eventName", audit_record_name(r));
    add_member(out, "awsRegion", view->region);
    add_member(out, "sourceIPAddress", r->address);
    add_member(out, "userAgent", r->user_agent);
    add_member(out, "errorCode", r->error_code);
    if (view->shows_request)
        add_member(out, "errorMessage", r->error_message);
    buffer_add(out, SLICE(",\"requestParameters\":"));
    buffer_add(out, view->shows_request && r->parameters.data ? r->parameters : SLICE("null"));
    add_response(out, view->event_ids);
    buffer_printf(out, ",\"additionalEventData\":{\"outcome\":\"%s\",\"callCount\":%" PRIu64 "}",
                  audit_record_outcome(r), r->count);
    add_member(out, "requestID", r->request_id);
    add_member(out, "eventID", view->id);
    add_resources(out, r->resources);
    add_member(out, "recipientAccountId", view->recipient);
    buffer_printf(out,
                  ",\"readOnly\":%s,\"eventType\":\"AwsApiCall\",\"managementEvent\":%s,"
                  "\"eventCategory\":\"%s\"}",
                  only_reads ? "true" : "false", is_data ? "false" : "true",
                  is_data ? "Data" : "Management");
}
