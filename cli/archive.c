#include "broker/model/archive.h"

#include "cli/commands.h"
#include "cli/references.h"
#include "cli/verb.h"
#include "storage/keyring.h"

const struct kind kind_archive = {"archive", "archive", "ARCHIVE", &operation_describe_archive,
                                  .arn_member = "ArchiveArn"};

/* clang-format off */
#define SETTINGS                                                                                   \
    FLAG("pattern", "JSON|FILE", "EventPattern", "Keep only these events; empty for all",          \
         flags_read_json),                                                                         \
    FLAG("retention-days", "DAYS", "RetentionDays", "How long events are kept (0, or for ever)"),  \
    FLAG("key", "NAME", "KmsKeyIdentifier", "The master key that seals it (cluster)", read_key),   \
    DESCRIPTION_FLAG
/* clang-format on */

static int read_key(struct session *s, const char *given, struct slice *ret) {
    resource_check_key(slice_from_string(given));
    *ret = slice_from_string(g_str_equal(given, CLUSTER_KEY_NAME) ? "" : given);
    return 0;
}

/* clang-format off */
static const struct verb verbs[] = {
    {"create", "Keep a classic bus's events from now on", VERB_CREATE, &operation_create_archive,
     "Created", .examples = WORDS("trestle archive create orders --bus shop --retention-days 90"),
     FLAGS(FLAG("bus", "CLASSIC_BUS", "EventSourceArn", "The bus (required)",
                reference_classic_bus),
           SETTINGS)},
    {"list", "List the archives, and count their events", VERB_LIST, &operation_list_archives,
     .examples = WORDS("trestle archive list"),
     FLAGS(FLAG("bus", "CLASSIC_BUS", "EventSourceArn", "Only its", reference_classic_bus)),
     COLUMNS(COLUMN("NAME", "ArchiveName"), COLUMN("BUS", "EventSourceArn", resource_name),
             COLUMN("STATE", "State"), COLUMN("EVENTS", "EventCount"), COLUMN("BYTES", "SizeBytes"),
             COLUMN("DAYS", "RetentionDays"))},
    {"describe", "Show an archive's settings and size", VERB_DESCRIBE,
     .examples = WORDS("trestle archive describe orders")},
    {"update", "Change the given settings of an archive", VERB_UPDATE, &operation_update_archive,
     "Updated", .examples = WORDS("trestle archive update orders --retention-days 365"),
     FLAGS(SETTINGS)},
    {"delete", "Delete an archive, with all its events", VERB_DELETE, &operation_delete_archive,
     "Deleted", .examples = WORDS("trestle archive delete orders"),
     .question = "Delete, with all its events, the archive"},
    {0},
};
/* clang-format on */

int command_archive(int argc, char **argv) {
    return verb_dispatch(&kind_archive, verbs,
                         "An archive keeps a classic bus's events, for 'trestle replay'.", argc,
                         argv);
}
