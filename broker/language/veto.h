/* A veto is something in an event that rules an entry out: any leaf, where the pattern wants none,
 * or only such leaves as one item of an anything-but excludes. No gate can stand for that, but the
 * entries that share a veto can be dismissed together. */
#pragma once

#include "broker/language/shortlist.h"

#define VETO_TALLY_SLOTS 512

struct veto {
    uint32_t popularity; /* When it was chosen. 0 means that there is no veto. */
    uint16_t part;
    uint16_t condition;
    uint16_t item;
};

/* About how many entries have each veto. Errors cost only time. */
struct veto_tally {
    uint32_t counts[VETO_TALLY_SLOTS];
};

/* `change` is 1 or -1. */
void veto_tally_count(struct veto_tally *tally, const struct listing *listing, int change);

/* Replaces `best` if that condition of a counted listing has a more popular veto. */
void veto_consider(const struct veto_tally *tally, const struct listing *listing, uint16_t part,
                   uint16_t condition, struct veto *best);

/* Equal for vetoes that apply to the same events. */
GBytes *veto_identity(const struct listing *listing, const struct veto *veto);

bool veto_applies(const struct listing *listing, const struct veto *veto,
                  const struct document *document);
