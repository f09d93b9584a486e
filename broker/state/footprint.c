#include "broker/state/footprint.h"

#include "base/budget.h"
#include "protocol/fault.h"

/* The rest of the share is left for changes to what exists. */
#define CREATION_EIGHTHS 7
#define SMALL_CHANGE_BYTES 512

/* Its entries in the catalog's indexes, and the first chunk of its arena. */
#define RESOURCE_BYTES (2 * KiB)
#define LOG_BYTES (2 * KiB)
/* A runner or a pipe's consumer, with the part of a window that is not counted. */
#define WORKER_BYTES (12 * KiB)

/* For each byte of their text. */
#define RECORD_WEIGHT 3
#define COMPILED_WEIGHT 32
#define PATTERN_WEIGHT 96 /* On top of that. Two bytes can be a value in several matchers. */

static size_t pattern_bytes(const struct filter_configuration *c) {
    size_t bytes = 0;
    for (size_t i = 0; i < c->filters.count; i++)
        bytes += ((const struct filter *)c->filters.items)[i].pattern.size;
    return bytes;
}

size_t resource_footprint(const struct resource *r) {
    const struct resource_record *record = &r->record;
    bool is_worker = record->subscriber.set || record->pipe.set;
    bool is_compiled = is_worker || record->binding.set || r->policies[0] || r->policies[1];
    return sizeof *r + RESOURCE_BYTES + (resource_owns_log(r) ? LOG_BYTES : 0) +
           (is_worker ? WORKER_BYTES : 0) +
           pattern_bytes(&record->subscriber.definition.filters) * PATTERN_WEIGHT +
           r->packed_bytes * (is_compiled ? COMPILED_WEIGHT : RECORD_WEIGHT);
}

/* Rotating a key counts as a change, so that it can use what creations leave. */
static bool creates(enum command_kind kind, const void *body) {
    const struct define_command *define = body;
    const struct enrol_command *enrol = body;
    return kind == COMMAND_CREATE || (kind == COMMAND_ENROL && !enrol->retirement.set) ||
           (kind == COMMAND_DEFINE && (define->record.arn.data || define->parts.count > 0));
}

static bool grows(enum command_kind kind, const void *body, size_t command_bytes,
                  const struct resource *subject) {
    if (kind != COMMAND_CHANGE && kind != COMMAND_DEFINE)
        return kind == COMMAND_ENROL;
    const struct change_command *change =
        kind == COMMAND_CHANGE ? body : &((const struct define_command *)body)->change;
    if (!subject || !change->replacement.arn.data)
        return command_bytes > SMALL_CHANGE_BYTES;
    AUTO_BUFFER packed = {0};
    shape_to_msgpack(&shape_resource_record, &change->replacement, &packed);
    return packed.size > subject->packed_bytes + SMALL_CHANGE_BYTES;
}

int footprint_admit(enum command_kind kind, const void *body, size_t command_bytes,
                    const struct resource *subject, struct error *error) {
    if (budget_is_exhausted() && creates(kind, body)) {
        budget_count_refusal(BUDGET_RESERVE);
        return error_set(error, FAULT_THROTTLING,
                         "The broker is short of memory. Try again later.");
    }
    if (creates(kind, body)
            ? !budget_is_past(BUDGET_CATALOG, CREATION_EIGHTHS)
            : !budget_is_spent(BUDGET_CATALOG) || !grows(kind, body, command_bytes, subject))
        return 0;
    budget_count_refusal(BUDGET_CATALOG);
    return error_set(error, FAULT_LIMIT_EXCEEDED,
                     "The broker's resources have used up their share of its memory. Delete some, "
                     "or have the operator raise the setting memory.");
}
