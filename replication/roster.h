/* Who is in the cluster. A change of membership is a journal entry that holds the new roster. */
#pragma once

#include "protocol/shape.h"

#define MEMBERS_MAX 7
#define ADDRESS_BYTES_MAX 300

struct member {
    bool set;
    uint64_t id;
    struct slice address; /* Empty for a lone node that was never given one. */
    uint64_t is_voter;
};

struct roster {
    bool set;
    uint64_t last_id;    /* An id is never used again. */
    struct list members; /* struct member, by id */

    uint64_t index; /* Of its entry. */
    struct slice packed;
    struct arena arena;
};

extern const struct shape shape_members;

#define FOR_EACH_MEMBER(m, roster)                                                                 \
    for (const struct member *(m) = (roster)->members.items,                                       \
                             *m##_end = (m) + (roster)->members.count;                             \
         (m) < m##_end; (m)++)

bool roster_is_readable(struct slice packed);

/* Copies `packed`, which must be readable. */
struct roster *roster_unpack(struct slice packed, uint64_t index);
struct roster *roster_ref(struct roster *roster);
void roster_unref(struct roster *roster);

/* These pack a new roster: one with a single voter, or `old` with one member put in or left out. */
void roster_pack_alone(uint64_t id, uint64_t last_id, struct buffer *out);
void roster_pack_with(const struct roster *old, const struct member *member, struct buffer *out);
void roster_pack_without(const struct roster *old, uint64_t id, struct buffer *out);

/* NULL if there is no such member. */
const struct member *roster_find(const struct roster *roster, uint64_t id);

bool roster_has_voter(const struct roster *roster, uint64_t id);
bool roster_is_only_voter(const struct roster *roster, uint64_t id);
