#include "replication/roster.h"

#include "base/log.h"

/* clang-format off */
static const struct shape member_shape = STRUCTURE_OF(struct member,
    REQUIRED(id, "id", shape_counter),
    REQUIRED(address, "address", shape_string),
    REQUIRED(is_voter, "is_voter", shape_counter));
const struct shape shape_members = LIST_OF(member_shape);
static const struct shape roster_shape = STRUCTURE_OF(struct roster,
    REQUIRED(last_id, "last_id", shape_counter),
    REQUIRED(members, "members", shape_members));
/* clang-format on */

static bool parse(struct slice packed, struct arena *arena, struct roster *ret) {
    if (shape_from_msgpack(&roster_shape, packed, arena, ret) < 0 || ret->members.count < 1 ||
        ret->members.count > MEMBERS_MAX)
        return false;
    uint64_t previous_id = 0;
    bool has_voter = false;
    FOR_EACH_MEMBER (m, ret) {
        if (m->id <= previous_id)
            return false;
        previous_id = m->id;
        has_voter |= m->is_voter != 0;
    }
    return has_voter;
}

bool roster_is_readable(struct slice packed) {
    AUTO_ARENA arena = {0};
    return parse(packed, &arena, &(struct roster){0});
}

struct roster *roster_unpack(struct slice packed, uint64_t index) {
    struct roster *roster = g_atomic_rc_box_new0(struct roster);
    roster->index = index;
    roster->packed = arena_copy(&roster->arena, packed);
    if (!parse(roster->packed, &roster->arena, roster))
        log_fatal("the journal holds a list of members that this Trestle cannot read");
    return roster;
}

struct roster *roster_ref(struct roster *roster) {
    return g_atomic_rc_box_acquire(roster);
}

static void destroy(void *roster) {
    arena_free(&((struct roster *)roster)->arena);
}

void roster_unref(struct roster *roster) {
    g_atomic_rc_box_release_full(roster, destroy);
}

void roster_pack_alone(uint64_t id, uint64_t last_id, struct buffer *out) {
    struct member self = {true, id, SLICE(""), true};
    shape_to_msgpack(&roster_shape, &(struct roster){.last_id = last_id, .members = LIST(&self, 1)},
                     out);
}

static void pack_changed(const struct roster *old, uint64_t id, const struct member *replacement,
                         struct buffer *out) {
    struct member members[MEMBERS_MAX + 1];
    size_t count = 0;
    FOR_EACH_MEMBER (m, old) {
        if (m->id != id || replacement)
            members[count++] = m->id == id ? *replacement : *m;
    }
    if (replacement && id > old->last_id)
        members[count++] = *replacement;
    shape_to_msgpack(
        &roster_shape,
        &(struct roster){.last_id = MAX(old->last_id, id), .members = LIST(members, count)}, out);
}

void roster_pack_with(const struct roster *old, const struct member *member, struct buffer *out) {
    pack_changed(old, member->id, member, out);
}

void roster_pack_without(const struct roster *old, uint64_t id, struct buffer *out) {
    pack_changed(old, id, NULL, out);
}

const struct member *roster_find(const struct roster *roster, uint64_t id) {
    FOR_EACH_MEMBER (m, roster) {
        if (m->id == id)
            return m;
    }
    return NULL;
}

bool roster_has_voter(const struct roster *roster, uint64_t id) {
    const struct member *m = roster_find(roster, id);
    return m && m->is_voter;
}

bool roster_is_only_voter(const struct roster *roster, uint64_t id) {
    FOR_EACH_MEMBER (m, roster) {
        if (m->is_voter != (m->id == id))
            return false;
    }
    return roster_find(roster, id);
}
