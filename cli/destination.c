#include "broker/model/connection.h"
#include "cli/commands.h"
#include "cli/references.h"
#include "cli/verb.h"

const struct kind kind_destination = {"destination",       "API destination",
                                      "DESTINATION",       &operation_describe_destination,
                                      "ApiDestinationArn", .arn_has_id = true};

static int prepare_create(struct invocation *in) {
    struct destination_view *destination = in->request;
    destination->method = slice_or(destination->method, SLICE("POST"));
    return 0;
}

/* clang-format off */
#define SETTINGS                                                                                   \
    FLAG("url", "URL", "InvocationEndpoint", "The endpoint to call"),                              \
    FLAG("connection", "CONNECTION", "ConnectionArn", "The credentials to call it with",           \
         reference_connection),                                                                    \
    FLAG("method", "METHOD", "HttpMethod", "How to call it (POST)"),                               \
    FLAG("max-rate", "N", "InvocationRateLimitPerSecond", "The most calls a second (300)"),        \
    DESCRIPTION_FLAG

static const struct verb verbs[] = {
    {"create", "Create an API destination", VERB_CREATE, &operation_create_destination, "Created",
     "It needs --url and --connection.",
     WORDS("trestle destination create orders --connection shop --url https://shop.example/orders"),
     FLAGS(SETTINGS), .prepare = prepare_create},
    {"list", "List the API destinations", VERB_LIST, &operation_list_destinations,
     .examples = WORDS("trestle destination list --connection shop"),
     FLAGS(FLAG("connection", "CONNECTION", "ConnectionArn", "Only those that use this one",
                reference_connection)),
     COLUMNS(COLUMN("NAME", "Name"), COLUMN("STATE", "ApiDestinationState"),
             COLUMN("CONNECTION", "ConnectionArn", resource_name),
             COLUMN("RATE", "InvocationRateLimitPerSecond"), COLUMN("METHOD", "HttpMethod"),
             COLUMN("URL", "InvocationEndpoint"))},
    {"describe", "Show an API destination's settings", VERB_DESCRIBE,
     .examples = WORDS("trestle destination describe orders")},
    {"update", "Change the given settings of an API destination", VERB_UPDATE,
     &operation_update_destination, "Updated",
     .examples = WORDS("trestle destination update orders --max-rate 20"), FLAGS(SETTINGS)},
    {"delete", "Delete an API destination", VERB_DELETE, &operation_delete_destination, "Deleted",
     "Deliveries to it then fail.", WORDS("trestle destination delete orders")},
    {0},
};
/* clang-format on */

int command_destination(int argc, char **argv) {
    return verb_dispatch(&kind_destination, verbs,
                         "An API destination is a target that is called with a connection's "
                         "credentials, at a limited rate.",
                         argc, argv);
}
