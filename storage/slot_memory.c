#include "storage/slot_memory.h"

#include <sys/mman.h>

#include "base/log.h"

/* Larger tables bypass malloc, whose heap would keep every size that they grew through. */
#define MAPPED_BYTES_MIN (16 * KiB)

void *slot_memory_new(enum budget_share share, size_t bytes) {
    void *slots = bytes < MAPPED_BYTES_MIN
                      ? g_malloc0(bytes)
                      : mmap(NULL, bytes, PROT_READ | PROT_WRITE,
                             MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    if (slots == MAP_FAILED)
        log_fatal("out of memory for the %s index", budget_name(share));
    budget_take(share, bytes);
    return slots;
}

void slot_memory_free(enum budget_share share, void *slots, size_t bytes) {
    if (bytes < MAPPED_BYTES_MIN)
        g_free(slots);
    else
        munmap(slots, bytes);
    budget_give_back(share, bytes);
}
