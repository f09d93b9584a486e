#include "broker/model/unmatched.h"

/* clang-format off */
static const struct shape type = STRUCTURE_OF(struct tally_view,
    OPTIONAL(source, "Source", shape_string),
    OPTIONAL(type, "Type", shape_string),
    OPTIONAL(count, "Count", shape_integer),
    OPTIONAL(first_ms, "FirstTime", shape_timestamp),
    OPTIONAL(last_ms, "LastTime", shape_timestamp),
    OPTIONAL(sample_ids, "SampleEventIds", shape_string_list),
    OPTIONAL(reason, "Reason", shape_string));
static const struct shape types = LIST_OF(type);

const struct shape shape_census_request = STRUCTURE_OF(struct arn_request,
    REQUIRED(arn, "EventBusArn", shape_any_bus_arn));

const struct shape shape_census_view = STRUCTURE_OF(struct census_view,
    OPTIONAL(bus_arn, "EventBusArn", shape_string),
    OPTIONAL(name, "Name", shape_string),
    OPTIONAL(count, "Count", shape_integer),
    OPTIONAL(last_ms, "LastTime", shape_timestamp),
    OPTIONAL(uncounted, "UncountedEvents", shape_integer),
    OPTIONAL(next_sequence_number, "NextSequenceNumber", shape_string),
    OPTIONAL(types, "Types", types),
    OPTIONAL(other_count, "OtherCount", shape_integer));
static const struct shape buses = LIST_OF(shape_census_view);

static const struct shape max_results = INTEGER_OF(.min = 1, .max = COUNTED_BUSES_MAX);
static const struct shape count_request = STRUCTURE_OF(struct count_unmatched_request,
    OPTIONAL(max_results, "MaxResults", max_results),
    OPTIONAL(next_token, "NextToken", shape_next_token));

static const struct shape count_reply = STRUCTURE_OF(struct count_unmatched_reply,
    OPTIONAL(buses, "EventBuses", buses),
    OPTIONAL(next_token, "NextToken", shape_string));

const struct operation operation_count_unmatched =
    {SERVICE_TRESTLE, "CountUnmatchedEvents", &count_request, &count_reply};
const struct operation operation_list_unmatched =
    {SERVICE_TRESTLE, "ListUnmatchedEvents", &shape_census_request, &shape_census_view};
const struct operation operation_list_undiscovered =
    {SERVICE_TRESTLE, "ListUndiscoveredEvents", &shape_census_request, &shape_census_view};
/* clang-format on */
