#include "broker/delivery/tenancy.h"

#include <stdatomic.h>

#include "base/budget.h"
#include "base/descriptors.h"
#include "broker/targets/http_client.h"

/* Of what other accounts leave: for all its calls, and for those of each standing. */
#define TOTAL_EIGHTHS 7
static const size_t eighths[STANDING_COUNT] = {
    [STANDING_ANSWERING] = TOTAL_EIGHTHS,
    [STANDING_UNTRIED] = 4,
    [STANDING_FAILING] = 2,
};

struct tenancy {
    atomic_size_t bytes[STANDING_COUNT];
};

static GMutex lock;
static GHashTable *tenancies; /* By account id. */

struct tenancy *tenancy_of(struct slice account) {
    g_autofree char *id = g_strndup(account.data, account.size);
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&lock);
    tenancies = tenancies ?: g_hash_table_new(g_str_hash, g_str_equal);
    struct tenancy *t = g_hash_table_lookup(tenancies, id);
    if (!t) {
        t = g_new0(struct tenancy, 1);
        g_hash_table_insert(tenancies, g_steal_pointer(&id), t);
    }
    return t;
}

static enum standing standing_of(const struct pacer *pacer) {
    if (pacer->is_down || pacer->overloads > 0)
        return STANDING_FAILING;
    return pacer->success_ms ? STANDING_ANSWERING : STANDING_UNTRIED;
}

static size_t total_of(const struct tenancy *t) {
    size_t bytes = 0;
    for (enum standing standing = 0; standing < STANDING_COUNT; standing++)
        bytes += t->bytes[standing];
    return bytes;
}

bool tenancy_is_empty(const struct tenancy *t) {
    return total_of(t) == 0;
}

bool tenancy_has_room(const struct tenancy *t, const struct pacer *pacer) {
    enum standing standing = standing_of(pacer);
    size_t total = total_of(t);
    size_t eighth = MIN(budget_size(BUDGET_CALLS), budget_left(BUDGET_CALLS) + total) / 8;
    return total <= TOTAL_EIGHTHS * eighth && t->bytes[standing] <= eighths[standing] * eighth;
}

/* Where descriptors would run out first, a call weighs as much of the memory as it takes of them.
 */
struct stake stake_take(struct tenancy *t, const struct pacer *pacer, size_t bytes) {
    size_t descriptor_bytes = budget_size(BUDGET_CALLS) / descriptors_share();
    struct stake stake = {t, standing_of(pacer),
                          MAX(bytes + HTTP_POST_BYTES + HTTP_SOCKET_BYTES, descriptor_bytes)};
    t->bytes[stake.standing] += stake.bytes;
    return stake;
}

void stake_give_back(const struct stake *stake) {
    if (stake->tenancy)
        stake->tenancy->bytes[stake->standing] -= stake->bytes;
}
