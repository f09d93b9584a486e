/* Each start of a node takes aligned buffers as large as its journal. Faulting in fresh ones is
 * slow, so they are used again once they are freed or their process has ended. */
#include <malloc.h>

#include "tests/sim/machine/fake.h"
#include "tests/sim/machine/host.h"
#include "tests/sim/machine/sanitizer.h"

struct lent_buffer {
    void *bytes;
    size_t size;
    size_t alignment;
    const struct process *holder;
};

static GSList *buffers;

FAKE(void *, g_aligned_alloc)(gsize count, gsize item_size, gsize alignment) {
    size_t size = count * item_size;
    for (const GSList *link = buffers; link; link = link->next) {
        struct lent_buffer *b = link->data;
        if (b->size == size && b->alignment == alignment && (!b->holder || b->holder->ending)) {
            b->holder = fiber_process();
            TELL_SANITIZER(ASAN_UNPOISON_MEMORY_REGION(b->bytes, size));
            return b->bytes;
        }
    }
    struct lent_buffer b = {memalign(alignment, size), size, alignment, fiber_process()};
    buffers = g_slist_prepend(buffers, g_memdup2(&b, sizeof b));
    return b.bytes;
}

FAKE(void *, g_aligned_alloc0)(gsize count, gsize item_size, gsize alignment) {
    return memset(fake_g_aligned_alloc(count, item_size, alignment), 0, count * item_size);
}

FAKE(void, g_aligned_free)(void *bytes) {
    for (const GSList *link = buffers; link; link = link->next) {
        struct lent_buffer *b = link->data;
        if (b->bytes == bytes) {
            b->holder = NULL;
            TELL_SANITIZER(ASAN_POISON_MEMORY_REGION(bytes, b->size));
        }
    }
}
