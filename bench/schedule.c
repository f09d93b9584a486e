#include "bench/schedule.h"

#include "bench/link.h"

/* How far behind a load may end: this share of its length, but at least that time. */
#define GRACE_PERCENT 5
#define GRACE_NS_MIN 100000000

static uint64_t grace_ns(const struct schedule *s, uint64_t end_ns) {
    return MAX((end_ns - s->start_ns) / 100 * GRACE_PERCENT, GRACE_NS_MIN);
}

static uint64_t next_due_ns(const struct schedule *s) {
    return s->start_ns + (uint64_t)((double)s->taken * 1e9 / s->rate);
}

struct schedule schedule_start(double seconds, double rate) {
    uint64_t now_ns = uv_hrtime();
    return (struct schedule){
        rate, now_ns, .deadline_ns = seconds > 0 ? now_ns + (uint64_t)(seconds * 1e9) : UINT64_MAX};
}

bool schedule_is_due(struct schedule *s, uint64_t *ret_due_ns) {
    if (s->is_over)
        return false;
    uint64_t now_ns = uv_hrtime();
    uint64_t due_ns = s->rate > 0 ? MIN(next_due_ns(s), s->deadline_ns) : now_ns;
    if (due_ns > now_ns) {
        links_wake_at(due_ns);
        return false;
    }
    if (s->taken && now_ns >= s->deadline_ns) {
        s->was_cut_off =
            due_ns < s->deadline_ns && now_ns - s->deadline_ns > grace_ns(s, s->deadline_ns);
        s->is_over = due_ns >= s->deadline_ns || s->was_cut_off;
    }
    *ret_due_ns = due_ns;
    return !s->is_over;
}

bool schedule_was_kept(const struct schedule *s) {
    if (s->rate == 0)
        return true;
    uint64_t end_ns = next_due_ns(s);
    return !s->was_cut_off && uv_hrtime() <= end_ns + grace_ns(s, end_ns);
}
