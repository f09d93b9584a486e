#include "storage/format.h"

#include <inttypes.h>
#include <stdatomic.h>

/* A process has one data folder. One thread at a time adopts. */
static _Atomic uint32_t adopted;

int format_check_version(uint64_t version, const char *what, struct error *error) {
    if (format_is_known(version))
        return 0;
    if (version > formats_known.newest)
        return error_set(error, ENOTSUP,
                         "%s is in format %" PRIu64 ", from a newer Trestle, and this one reads up "
                         "to format %u. Upgrade Trestle on this node.",
                         what, version, formats_known.newest);
    if (version < FORMAT_FIRST)
        return error_set(error, ENOTSUP,
                         "%s is in format %" PRIu64 ", from an unreleased Trestle, and this one "
                         "reads none before format %u.",
                         what, version, formats_known.oldest);
    return error_set(error, ENOTSUP,
                     "%s is in format %" PRIu64 ", and this Trestle reads none before format %u. "
                     "Run a release that reads both, and `trestle cluster finalize`.",
                     what, version, formats_known.oldest);
}

uint32_t format_in_force(void) {
    return atomic_load_explicit(&adopted, memory_order_relaxed) ?: formats_known.oldest;
}

void format_adopt(uint32_t version) {
    ASSERT(format_is_known(version));
    if (version > adopted)
        adopted = version;
}
