#include "broker/model/backup.h"

/* clang-format off */
static const struct shape id = STRING_OF(.min = BACKUP_ID_CHARS, .max = BACKUP_ID_CHARS);
static const struct shape position = INTEGER_OF(.min = 0, .max = INT64_MAX);
static const struct shape idle = INTEGER_OF(.min = 1, .max = BACKUP_IDLE_SECONDS_MAX);

static const struct shape start = STRUCTURE_OF(struct start_backup_request,
    REQUIRED(public_key, "PublicKey", shape_blob),
    OPTIONAL(known_ends, "KnownEnds", shape_blob),
    OPTIONAL(on_leader, "OnLeader", shape_boolean),
    OPTIONAL(idle_s, "IdleTimeoutInSeconds", idle));
static const struct shape started = STRUCTURE_OF(struct start_backup_reply,
    OPTIONAL(id, "BackupId", shape_string),
    OPTIONAL(summary, "Summary", shape_blob),
    OPTIONAL(has_forked, "HasForked", shape_boolean));

static const struct shape wanted = STRUCTURE_OF(struct read_backup_request,
    REQUIRED(id, "BackupId", id),
    OPTIONAL(bus, "Log", position),
    OPTIONAL(first, "FirstOffset", position),
    OPTIONAL(end, "EndOffset", position),
    OPTIONAL(key, "FirstKey", shape_blob));
static const struct shape piece = STRUCTURE_OF(struct read_backup_reply,
    OPTIONAL(data, "Data", shape_blob));

static const struct shape finish = STRUCTURE_OF(struct read_backup_request,
    REQUIRED(id, "BackupId", id));

const struct operation operation_start_backup = {SERVICE_TRESTLE, "StartBackup", &start, &started};
const struct operation operation_read_backup = {SERVICE_TRESTLE, "ReadBackup", &wanted, &piece};
const struct operation operation_finish_backup =
    {SERVICE_TRESTLE, "FinishBackup", &finish, &shape_opaque};
/* clang-format on */
