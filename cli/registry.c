/* The Schemas API's registries and discoverers. */
#include "broker/model/schemas.h"
#include "cli/commands.h"
#include "cli/verb.h"

const struct kind kind_registry = {"registry", "registry", "REGISTRY",
                                   &operation_describe_registry.operation,
                                   .arn_member = "RegistryArn"};
const struct kind kind_discoverer = {"discoverer", "discoverer", "DISCOVERER",
                                     &operation_describe_discoverer.operation,
                                     .arn_member = "DiscovererArn"};

/* clang-format off */
static const struct verb registry_verbs[] = {
    {"create", "Create a registry", VERB_CREATE, &operation_create_registry.operation, "Created",
     .examples = WORDS("trestle registry create shop"), FLAGS(DESCRIPTION_FLAG, TAG_FLAG("tags"))},
    {"list", "List the registries", VERB_LIST, &operation_list_registries.operation,
     .examples = WORDS("trestle registry list"),
     .columns = COLUMNS(COLUMN("NAME", "RegistryName"), COLUMN("ARN", "RegistryArn"))},
    {"describe", "Show a registry's description and tags", VERB_DESCRIBE,
     .examples = WORDS("trestle registry describe shop")},
    {"update", "Change a registry's description", VERB_UPDATE, &operation_update_registry.operation,
     "Updated", .examples = WORDS("trestle registry update shop --description 'Our orders'"),
     FLAGS(DESCRIPTION_FLAG)},
    {"delete", "Delete a registry that has no schemas", VERB_DELETE,
     &operation_delete_registry.operation, "Deleted",
     .examples = WORDS("trestle registry delete shop")},
    {0},
};

static const struct verb discoverer_verbs[] = {
    {"list", "List the discoverers", VERB_LIST, &operation_list_discoverers.operation,
     .examples = WORDS("trestle discoverer list"),
     .columns = COLUMNS(COLUMN("ID", "DiscovererId"), COLUMN("BUS", "SourceArn", resource_name),
                        COLUMN("STATE", "State"), COLUMN("CROSS ACCOUNT", "CrossAccount"))},
    {"describe", "Show a discoverer's settings and tags", VERB_DESCRIBE,
     .examples = WORDS("trestle discoverer describe events-event-busv2-orders")},
    {"update", "Change the given settings of a discoverer", VERB_UPDATE,
     &operation_update_discoverer.operation, "Updated",
     .examples = WORDS("trestle discoverer update events-event-busv2-orders --cross-account off"),
     FLAGS(FLAG("cross-account", "on|off", "CrossAccount", "Look at other accounts' events too"),
           DESCRIPTION_FLAG)},
    {"delete", "Delete a discoverer", VERB_DELETE, &operation_delete_discoverer.operation, "Deleted",
     "Its schemas stay.", WORDS("trestle discoverer delete events-event-busv2-orders")},
    {0},
};
/* clang-format on */

int command_registry(int argc, char **argv) {
    return verb_dispatch(&kind_registry, registry_verbs, "A registry holds schemas.", argc, argv);
}

int command_discoverer(int argc, char **argv) {
    return verb_dispatch(&kind_discoverer, discoverer_verbs,
                         "A discoverer infers schemas from a bus's events. 'trestle schema "
                         "discover' makes, starts and stops one.",
                         argc, argv);
}
