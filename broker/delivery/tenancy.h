/* What one account's subscribers have in calls to targets, on all loops. A call may hang until it
 * times out, so no account gets all the memory or descriptors for calls, and its targets that do
 * not answer get only a part of what it has. Any thread may call these. */
#pragma once

#include "base/slice.h"
#include "broker/delivery/pacer.h"

enum standing {
    STANDING_ANSWERING,
    STANDING_UNTRIED,
    STANDING_FAILING,
    STANDING_COUNT,
};

struct tenancy;

/* One call's part of a tenancy. All zeros is none. */
struct stake {
    struct tenancy *tenancy;
    enum standing standing;
    size_t bytes;
};

/* It lasts as long as the process, as an account does. */
struct tenancy *tenancy_of(struct slice account);

/* Whether the subscriber with this pacer may start a call. Always, if the tenancy is empty. */
bool tenancy_has_room(const struct tenancy *t, const struct pacer *pacer);
bool tenancy_is_empty(const struct tenancy *t);

/* For a call that holds that much beside its connection. */
struct stake stake_take(struct tenancy *t, const struct pacer *pacer, size_t bytes);
void stake_give_back(const struct stake *stake);
