/* The commands under `trestle bus` that have files of their own. */
#pragma once

#include "broker/model/bus.h"
#include "broker/model/tags.h"
#include "cli/report.h"
#include "cli/session.h"

/* What `create` and `update` can set. It takes up to four operations. */
struct bus_changes {
    struct bus_view bus;
    struct bus_settings settings;
    struct tagging tagging;
};

int bus_share(int argc, char **argv); /* bus_share.c, as is the next */
int bus_unshare(int argc, char **argv);
int bus_policy(int argc, char **argv); /* policy.c */

/* Some operations take only a name, which for another account's bus would mean the caller's. */
MUST_USE int bus_classic_check_own(struct session *s, struct slice arn);

MUST_USE int bus_classic_describe(struct session *s, struct slice arn, struct report *report);
MUST_USE int bus_classic_update(struct session *s, struct slice arn, const struct bus_changes *c);
MUST_USE int bus_classic_create(struct session *s, const struct bus_changes *c,
                                struct slice *ret_arn);
MUST_USE int bus_classic_delete(struct session *s, struct slice arn);
MUST_USE int bus_classic_list(struct session *s);
