#include "broker/commit/stamp_clock.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/log.h"

#define LOST_SHARE 16
#define NOTABLE_MS (5 * SECOND_MS)

int64_t stamp_clock_read(struct stamp_clock *c, int64_t wall_ms, int64_t steady_ms) {
    /* Less one, because the two clocks do not tick together. */
    int64_t elapsed_ms = MAX(steady_ms - c->steady_ms - 1, 0);
    int64_t least_ms = c->stamp_ms + elapsed_ms - elapsed_ms / LOST_SHARE;
    if (wall_ms >= least_ms) {
        *c = (struct stamp_clock){wall_ms, steady_ms, false};
        return wall_ms;
    }
    if (!c->is_ahead && least_ms - wall_ms >= NOTABLE_MS) {
        log_warning("the clock is %" PRId64 " seconds behind the last stored time; ingestion times "
                    "will be ahead of it until it catches up",
                    (least_ms - wall_ms) / SECOND_MS);
        c->is_ahead = true;
    }
    return least_ms;
}
