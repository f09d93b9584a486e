/* Counts what the daemon does without a trace in its log or its API. The linker sends the daemon's
 * calls here: see --wrap in meson.build. */
#include "broker/state/queue.h"
#include "tests/sim/machine/record.h"

__typeof__(place_move) real_place_move __asm__("__real_place_move");
__typeof__(place_move) probe_place_move __asm__("__wrap_place_move");

void probe_place_move(struct queue *q, uint64_t id, uint64_t from, const struct record *copy) {
    record_sight(SIGHT_COPIED, 1);
    real_place_move(q, id, from, copy);
}
