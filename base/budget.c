#include "base/budget.h"

#include <stdatomic.h>

#define UNLIMITED_BYTES (SIZE_MAX / 1024)
#define EXHAUSTED_PERCENT 85
#define CACHE_LINE_BYTES 64

// NOLINTBEGIN(bugprone-macro-parentheses)
#define X(code, name, least_mib, percent) (least_mib) +
_Static_assert(BUDGET_SHARES(X) 0 == BUDGET_MIB_MIN, "the shares add up to the least budget");
#undef X
#define X(code, name, least_mib, percent) (percent) +
_Static_assert(BUDGET_SHARES(X) 0 == 100, "the shares add up to the rest");
#undef X
// NOLINTEND(bugprone-macro-parentheses)

static const struct {
    const char *name;
    size_t least_mib;
    size_t percent;
} rows[] = {
#define X(code, name, least_mib, percent) {name, least_mib, percent},
    BUDGET_SHARES(X)
#undef X
};

static struct {
    _Alignas(CACHE_LINE_BYTES) atomic_size_t used;
    _Atomic uint64_t refusals;
} counts[BUDGET_SHARE_COUNT];

static size_t total_bytes = UNLIMITED_BYTES;
static atomic_size_t resident_bytes;

void budget_set(size_t bytes) {
    ASSERT(bytes >= BUDGET_MIB_MIN * MiB);
    total_bytes = bytes;
}

size_t budget_total(void) {
    return total_bytes;
}

const char *budget_name(enum budget_share share) {
    return rows[share].name;
}

size_t budget_size(enum budget_share share) {
    return rows[share].least_mib * MiB +
           (total_bytes - BUDGET_MIB_MIN * MiB) / 100 * rows[share].percent;
}

size_t budget_used(enum budget_share share) {
    return atomic_load_explicit(&counts[share].used, memory_order_relaxed);
}

size_t budget_left(enum budget_share share) {
    size_t size = budget_size(share);
    size_t used = budget_used(share);
    return size - MIN(size, used);
}

void budget_take(enum budget_share share, size_t bytes) {
    atomic_fetch_add_explicit(&counts[share].used, bytes, memory_order_relaxed);
}

void budget_give_back(enum budget_share share, size_t bytes) {
    budget_take(share, -bytes);
}

bool budget_is_past(enum budget_share share, unsigned eighths) {
    return budget_used(share) >= budget_size(share) / 8 * eighths;
}

void budget_note_resident(size_t bytes) {
    resident_bytes = bytes;
    for (enum budget_share share = BUDGET_RESERVE + 1; share < BUDGET_SHARE_COUNT; share++) {
        size_t used = budget_used(share);
        bytes -= MIN(bytes, used);
    }
    counts[BUDGET_RESERVE].used = bytes;
}

size_t budget_resident(void) {
    return resident_bytes;
}

bool budget_is_exhausted(void) {
    return resident_bytes >= total_bytes / 100 * EXHAUSTED_PERCENT;
}

void budget_count_refusal(enum budget_share share) {
    counts[share].refusals++;
}

uint64_t budget_refusals(enum budget_share share) {
    return counts[share].refusals;
}
