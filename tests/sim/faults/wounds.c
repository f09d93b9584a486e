#include "tests/sim/faults/wounds.h"

#include <inttypes.h>

#include "storage/segment.h"
#include "tests/sim/faults/faults.h"
#include "tests/sim/machine/dice.h"
#include "tests/sim/machine/record.h"
#include "tests/sim/world/ledger.h"

/* An intact block on a node's disk. */
struct found_block {
    struct place place;
    uint64_t position;
    size_t size;
    struct block_bounds bounds;
};

struct wound {
    const struct site *site;
    unsigned wipes;
    enum bus_role bus;
    uint64_t first_offset;
    uint64_t end_offset;
};

static GSList *wounds;

static const struct found_block *block_at(const GArray *blocks, size_t i) {
    return &g_array_index(blocks, struct found_block, i);
}

static void find_in_file(struct place place, enum bus_role bus, GArray *found) {
    /* A power cut can bring back the tail of the file before, which then counts for nothing. */
    uint64_t first_offset = g_ascii_strtoull(place.name, NULL, 10);
    while (found->len > 0 && block_at(found, found->len - 1)->bounds.first_offset >= first_offset)
        g_array_set_size(found, found->len - 1);

    const struct inode *file = place_inode(place);
    g_autofree char *bytes = g_malloc(file->size + 1);
    struct slice rest = slice_make(bytes, inode_read(file, bytes, file->size, 0));
    while (rest.size > 0) {
        struct found_block b = {.place = place, .position = rest.data - bytes};
        struct slice after = rest;
        b.size = segment_take(&after, bus + 1, &b.bounds).size;
        if (b.size > 0)
            g_array_append_val(found, b);
        slice_take(&rest, MAX(b.size, 1));
    }
}

/* In order of offset. */
static GArray *find_blocks(const struct site *s, enum bus_role bus) {
    GArray *found = g_array_new(false, false, sizeof(struct found_block));
    g_autofree char *path = g_strdup_printf(DATA_PATH "/buses/%d", bus + 1);
    struct inode *folder = drive_find(s->host->drive, path);
    for (GTreeNode *n = folder ? g_tree_node_first(folder->entries) : NULL; n;
         n = g_tree_node_next(n))
        find_in_file((struct place){folder, g_tree_node_key(n)}, bus, found);
    return found;
}

/* Where the node's good copy of the events from `offset` on ends. */
static uint64_t intact_end(const struct site *s, enum bus_role bus, uint64_t offset) {
    g_autoptr(GArray) blocks = find_blocks(s, bus);
    for (guint i = 0; i < blocks->len; i++) {
        if (block_at(blocks, i)->bounds.first_offset <= offset)
            offset = MAX(offset, block_at(blocks, i)->bounds.end_offset);
    }
    return offset;
}

static bool has_copy_elsewhere(const struct wound *w, const struct site *excluded) {
    uint64_t offset = w->first_offset;
    for (uint64_t before = NOWHERE; offset < w->end_offset && offset != before;) {
        before = offset;
        for (const struct site *s = sites; s < sites + plan.nodes; s++) {
            if (s != excluded && site_is_sound(s))
                offset = intact_end(s, w->bus, offset);
        }
    }
    return offset >= w->end_offset;
}

bool wounds_can_heal_without(const struct site *s) {
    for (const GSList *link = wounds; link; link = link->next) {
        if (!has_copy_elsewhere(link->data, s))
            return false;
    }
    return true;
}

const char *wounds_find_open(void) {
    for (const GSList *link = wounds; link; link = link->next) {
        const struct wound *w = link->data;
        uint64_t end = intact_end(w->site, w->bus, w->first_offset);
        if (w->wipes == w->site->wipes && end < w->end_offset)
            return g_strdup_printf("offset %" PRIu64 " of %s was never repaired on %s", end,
                                   ledger[w->bus].name, w->site->host->name);
    }
    return NULL;
}

static void flip_bit_in(const struct found_block *b) {
    inode_flip_bit(place_inode(b->place), b->position + dice_below(b->size));
}

enum harm {
    HARM_FLIP,
    HARM_CUT,
    HARM_REMOVE
};

static bool harm_block(struct site *s, enum harm harm) {
    enum bus_role bus = dice_one_in(4) ? BUS_COPY : BUS_MAIN;
    g_autoptr(GArray) blocks = find_blocks(s, bus);
    if (blocks->len == 0 || fleet_is_frozen)
        return false;
    size_t first = dice_below(blocks->len);
    size_t last = first;
    const char *name = block_at(blocks, first)->place.name;
    while (harm == HARM_REMOVE && first > 0 && block_at(blocks, first - 1)->place.name == name)
        first--;
    while (harm != HARM_FLIP && last + 1 < blocks->len &&
           block_at(blocks, last + 1)->place.name == name)
        last++;
    const struct found_block *b = block_at(blocks, first);
    struct wound w = {s, s->wipes, bus, b->bounds.first_offset,
                      block_at(blocks, last)->bounds.end_offset};
    if (!has_copy_elsewhere(&w, s))
        return false;

    if (harm == HARM_FLIP)
        flip_bit_in(b);
    else if (harm == HARM_CUT)
        inode_cut_short(place_inode(b->place), b->position + dice_below(b->size));
    else
        drive_link(s->host->drive, b->place, NULL);
    static const char *const verbs[] = {"flipped a bit in", "cut off", "removed the segment with"};
    record_trace("%s offsets %" PRIu64 " to %" PRIu64 " of %s on %s", verbs[harm], w.first_offset,
                 w.end_offset - 1, ledger[bus].name, s->host->name);
    wounds = g_slist_prepend(wounds, g_memdup2(&w, sizeof w));
    if (dice_one_in(2)) /* Otherwise it may go on reading the block from its cache. */
        site_crash(s, ENDING_KILL, dice_scale(MS_US, 500 * MS_US));
    return true;
}

bool inject_block_damage(struct caller *c) {
    if (dice_one_in(2))
        return harm_block(pick_victim(c), HARM_FLIP);
    bool is_dealt = false;
    for (size_t i = 0; i < plan.nodes; i++)
        is_dealt |= harm_block(&sites[i], HARM_FLIP);
    return is_dealt;
}

bool inject_segment_loss(struct caller *c) {
    struct site *s = pick_victim(c);
    return harm_block(s, dice_one_in(3) ? HARM_REMOVE : HARM_CUT);
}

bool wound_offset(struct site *s, uint64_t offset) {
    g_autoptr(GArray) blocks = find_blocks(s, BUS_MAIN);
    for (guint i = 0; i < blocks->len; i++) {
        if (block_at(blocks, i)->bounds.end_offset > offset) {
            flip_bit_in(block_at(blocks, i));
            return true;
        }
    }
    return false;
}
