/* The audit log is a bus that belongs to no account, and that apply creates with its first record.
 * So checkpoints, retention, snapshots and repair treat it as any other. Its records' bodies are
 * not events, but `struct audit_record`s. The vault key seals them, so it is never locked. */
#pragma once

#include "broker/model/audit.h"
#include "broker/state/account.h"
#include "broker/state/command.h"

#define AUDIT_LOG_NUMBER (ROOT_KEY_NUMBER + 1)
#define AUDIT_LOG_ARN "audit-log"
#define AUDIT_RESOURCES_MAX 3

/* The numbers are stored. */
enum audit_class {
    AUDIT_DESCRIPTION = 0,
    AUDIT_CHANGE = 1,
    AUDIT_LOOK_UP = 2,
    AUDIT_STRANGER = 3, /* A call that did not prove a key. */
    AUDIT_TRAFFIC = 4,  /* Events and messages, on their way in or out. */
    AUDIT_REQUEST = 5,  /* A change that is about to be tried. */
};

struct audit_resource {
    bool set;
    struct slice arn;
    struct slice owner;
};

/* All its text is UTF-8. */
struct audit_record {
    bool set;
    uint64_t class;
    struct slice service;
    struct slice operation;
    struct slice account; /* The caller's. */
    struct slice principal_arn;
    struct slice access_key_id;
    struct slice address;
    struct slice user_agent;
    struct slice request_id;
    struct list resources;   /* struct audit_resource */
    struct slice parameters; /* JSON */
    uint64_t is_denied;
    struct slice error_code;
    struct slice error_message;
    uint64_t count; /* Of the calls that it stands for. */
};

extern const struct shape shape_audit_record;

static inline bool is_audit_log(const struct resource *r) {
    return r->record.number == AUDIT_LOG_NUMBER;
}

/* One that only counts calls has no operation. */
static inline struct slice audit_record_name(const struct audit_record *r) {
    return slice_or(r->operation, SLICE("OmittedCalls"));
}

static inline const char *audit_record_outcome(const struct audit_record *r) {
    if (r->class == AUDIT_REQUEST)
        return AUDIT_REQUESTED;
    return r->is_denied ? AUDIT_DENIED : r->error_code.data ? AUDIT_FAILED : AUDIT_SUCCEEDED;
}

/* Adds it unless it is there. The list must have room for AUDIT_RESOURCES_MAX. */
void audit_record_add_resource(struct audit_record *record, struct slice arn, struct slice owner);

/* The same for a resource, and the bus that it is on. */
void audit_record_involve(struct audit_record *record, const struct resource *r);

/* Makes `command`, which may be empty, part of one that also stores the records. */
void audit_wrap_command(struct buffer *command, struct list records);
