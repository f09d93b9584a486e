#include "broker/language/arrays.h"

#include "broker/language/hash.h"

/* The memory of a deeper or longer search is not kept for the next. */
#define LEVELS_KEPT_MAX 8
#define STEPS_KEPT_MAX 10000

struct slot_set {
    uint64_t words[ROUND_UP(PATTERN_CONDITIONS_MAX, 64) / 64];
};

/* A demand within one element, and the ways to meet it there. In order, they are: by a leaf outside
 * the element's arrays; in one of `host_count` arrays; by absence from each of `hide_count`. */
struct slot {
    const struct demand *demand;
    enum demand_mode hosted_mode;
    bool direct;
    uint32_t first_place; /* The hosts and then the hiding places, in `places`. */
    uint32_t host_count;
    uint32_t hide_count;
    uint32_t way;
};

struct placement {
    uint32_t array;
    uint32_t slot;
    enum demand_mode mode;
};

/* What the search needs at one depth. */
struct level {
    struct buffer slots;
    struct buffer places;   /* Array numbers. */
    struct buffer culprits; /* For each slot, the earlier ones that had a part in its failures. */
    struct buffer placements;
    struct buffer group;    /* The demands on one array. */
    struct buffer narrowed; /* Those demands within one of its elements. */
};

static bool solve_element(struct arrays *a, uint32_t depth, const struct demand *demands,
                          size_t count);

static void level_free(void *pointer) {
    struct level *level = pointer;
    if (!level)
        return;
    buffer_free(&level->slots);
    buffer_free(&level->places);
    buffer_free(&level->culprits);
    buffer_free(&level->placements);
    buffer_free(&level->group);
    buffer_free(&level->narrowed);
    g_free(level);
}

static struct level *level_at(struct arrays *a, uint32_t depth) {
    if (depth >= a->levels->len)
        g_ptr_array_set_size(a->levels, (int)depth + 1);
    if (!a->levels->pdata[depth])
        a->levels->pdata[depth] = g_new0(struct level, 1);
    return a->levels->pdata[depth];
}

static void spend(struct arrays *a, size_t steps) {
    a->steps_left -= (int64_t)steps;
}

static bool is_empty(struct leaf_list list) {
    return list.at == list.end;
}

/* The leaves that bear on a demand. */
static struct leaf_list leaves_of(const struct demand *demand) {
    return demand->mode == DEMAND_LEAF ? demand->passing : demand->all;
}

/* The first entry that is `leaf` or later. It gallops, since that is usually near. */
static const uint32_t *seek(struct leaf_list list, uint32_t leaf) {
    size_t low = 0, high = 1, count = list.end - list.at;
    for (; high <= count && list.at[high - 1] < leaf; high *= 2)
        low = high;
    for (high = MIN(high - 1, count); low < high;) {
        size_t middle = (low + high) / 2;
        if (list.at[middle] < leaf)
            low = middle + 1;
        else
            high = middle;
    }
    return list.at + low;
}

/* Moves `list` on to the element's leaves, and returns just those. */
static struct leaf_list narrow(struct leaf_list *list, const struct element *element) {
    list->at = seek(*list, element->first_leaf);
    return (struct leaf_list){list->at, seek(*list, element->end_leaf)};
}

/* The next element from leaf `from` on that has a passing leaf for each demand that needs one. The
 * demands leapfrog each other, so the rarest sets the pace. */
static const struct element *next_element(struct arrays *a, uint32_t depth, uint32_t from,
                                          uint32_t end, struct demand *demands, size_t count) {
    const struct element *element = NULL;
    for (size_t i = 0, agreed = 0; agreed < count; agreed++, i = i + 1 == count ? 0 : i + 1) {
        struct leaf_list *passing = &demands[i].passing;
        if (demands[i].mode != DEMAND_LEAF)
            continue;
        passing->at = seek(*passing, from);
        if (is_empty(*passing) || *passing->at >= end)
            return NULL;
        if (!element || *passing->at >= element->end_leaf) {
            element = document_enclosing(a->document, *passing->at, depth + 1);
            from = element->first_leaf;
            spend(a, agreed + 1);
            agreed = 0;
        }
    }
    return element;
}

/* Each demand has leaves in the array. */
static bool try_elements(struct arrays *a, uint32_t depth, const struct array *array,
                         struct demand *demands, size_t count) {
    /* Nothing earlier is chosen in this array, so nothing can hide the first demand's leaves. */
    if (demands[0].mode == DEMAND_ABSENCE)
        return false;
    demands[0].mode = DEMAND_LEAF;

    struct demand *narrowed =
        (void *)buffer_reserve(&level_at(a, depth)->narrowed, count * sizeof *narrowed);
    for (uint32_t from = array->first_leaf; a->steps_left > 0;) {
        const struct element *element =
            next_element(a, depth, from, array->end_leaf, demands, count);
        if (!element || count == 1)
            return element;
        for (size_t i = 0; i < count; i++) {
            narrowed[i] = demands[i];
            narrowed[i].passing = narrow(&demands[i].passing, element);
            if (demands[i].mode != DEMAND_LEAF)
                narrowed[i].all = narrow(&demands[i].all, element);
        }
        if (solve_element(a, depth + 1, narrowed, count))
            return true;
        from = element->end_leaf;
    }
    return false;
}

static bool solve_array(struct arrays *a, uint32_t depth, uint32_t number, struct demand *demands,
                        size_t count) {
    const struct array *array = document_array(a->document, number);
    if (a->searches == 0 || count == 1)
        return try_elements(a, depth, array, demands, count);

    uint32_t *words = g_new(uint32_t, count + 1);
    for (size_t i = 0; i < count; i++)
        words[i] = (uint32_t)demands[i].field << 16 | demands[i].mode;
    words[count] = number;
    g_autoptr(GBytes) question = g_bytes_new_take(words, (count + 1) * sizeof *words);
    if (!a->answers)
        a->answers = hash_table_of_bytes(NULL);
    void *answer;
    if (!g_hash_table_lookup_extended(a->answers, question, NULL, &answer)) {
        answer = try_elements(a, depth, array, demands, count) ? a : NULL;
        g_hash_table_insert(a->answers, g_bytes_ref(question), answer);
    }
    return answer;
}

/* Appends the arrays at this depth that hold the leaves. True if some leaf is in none. */
static bool find_places(struct arrays *a, uint32_t depth, struct leaf_list leaves,
                        uint32_t *ret_count) {
    struct buffer *places = &level_at(a, depth)->places;
    bool direct = false;
    for (*ret_count = 0; !is_empty(leaves); spend(a, 1)) {
        const struct element *element = document_enclosing(a->document, *leaves.at, depth + 1);
        if (!element) {
            direct = true;
            leaves.at++;
            continue;
        }
        *VECTOR_PUSH(places, uint32_t) = element->array;
        ++*ret_count;
        leaves.at = seek(leaves, document_array(a->document, element->array)->end_leaf);
    }
    return direct;
}

static uint32_t way_count(const struct slot *slot) {
    return slot->direct + slot->host_count + (slot->hide_count > 0);
}

static struct slot survey(struct arrays *a, uint32_t depth, const struct demand *demand,
                          bool absence_follows) {
    struct buffer *places = &level_at(a, depth)->places;
    struct slot slot = {demand, DEMAND_LEAF, .first_place = VECTOR_COUNT(places, uint32_t)};
    if (demand->mode != DEMAND_ABSENCE)
        slot.direct = find_places(a, depth, demand->passing, &slot.host_count);
    /* A leaf in an array could do no more than this one, except hide later leaves. */
    if (slot.direct && !absence_follows)
        slot.host_count = 0;
    if (demand->mode == DEMAND_LEAF || slot.direct)
        return slot;
    if (find_places(a, depth, demand->all, &slot.hide_count))
        slot.hide_count = 0;
    if (slot.hide_count == 1 && slot.host_count == 1) { /* The choice can wait. */
        slot.hosted_mode = demand->mode;
        slot.hide_count = 0;
    }
    return slot;
}

static int compare_placements(const void *left, const void *right) {
    const struct placement *a = left, *b = right;
    return a->array != b->array ? COMPARE(a->array, b->array) : COMPARE(a->slot, b->slot);
}

/* Lists what the current ways of the first slots ask of each array. */
static void place(struct level *level, size_t slot_count) {
    level->placements.size = 0;
    bool sorted = true;
    for (uint32_t i = 0, last = 0; i < slot_count; i++) {
        const struct slot *slot = VECTOR_ITEMS(&level->slots, struct slot) + i;
        if (slot->direct && slot->way == 0)
            continue;
        uint32_t way = slot->way - slot->direct;
        bool hosted = way < slot->host_count;
        const uint32_t *arrays = VECTOR_ITEMS(&level->places, uint32_t) + slot->first_place + way;
        for (uint32_t j = 0; j < (hosted ? 1 : slot->hide_count); j++) {
            sorted &= arrays[j] >= last;
            last = arrays[j];
            *VECTOR_PUSH(&level->placements, struct placement) =
                (struct placement){last, i, hosted ? slot->hosted_mode : DEMAND_ABSENCE};
        }
    }
    if (!sorted)
        vector_sort(&level->placements, sizeof(struct placement), compare_placements);
}

/* NULL if every array can give what the first slots ask of it. */
static const struct array *find_failing_array(struct arrays *a, uint32_t depth, size_t slot_count) {
    struct level *level = level_at(a, depth);
    place(level, slot_count);
    const struct placement *placements = VECTOR_ITEMS(&level->placements, struct placement);
    size_t count = VECTOR_COUNT(&level->placements, struct placement);
    spend(a, count + slot_count);
    for (size_t i = 0; i < count;) {
        uint32_t array = placements[i].array;
        for (level->group.size = 0; i < count && placements[i].array == array; i++) {
            struct demand *demand = VECTOR_PUSH(&level->group, struct demand);
            *demand = *VECTOR_ITEMS(&level->slots, struct slot)[placements[i].slot].demand;
            demand->mode = placements[i].mode;
        }
        if (!solve_array(a, depth, array, VECTOR_ITEMS(&level->group, struct demand),
                         VECTOR_COUNT(&level->group, struct demand)))
            return document_array(a->document, array);
    }
    return NULL;
}

/* Later slots cannot mend a failure of earlier ones. So the fewer that are blamed for it, the more
 * of the search is skipped. Returns how few fail, and changes `failed` to where they do. */
static size_t shortest_failure(struct arrays *a, uint32_t depth, size_t slot_count,
                               const struct array **failed) {
    for (size_t fine = 0; fine + 1 < slot_count;) {
        size_t middle = (fine + slot_count) / 2;
        const struct array *array = find_failing_array(a, depth, middle);
        if (array) {
            *failed = array;
            slot_count = middle;
        } else {
            fine = middle;
        }
    }
    return slot_count;
}

static bool reaches(const struct demand *demand, const struct array *array) {
    struct leaf_list list = leaves_of(demand);
    list.at = seek(list, array->first_leaf);
    return !is_empty(list) && *list.at < array->end_leaf;
}

/* Moves to the next set of ways that could mend the failed array, jumping over the slots that had
 * no part in the failure. False if there is none. */
static bool advance(struct level *level, const struct array *failed, size_t suspect_count) {
    struct slot *slots = VECTOR_ITEMS(&level->slots, struct slot);
    struct slot_set *culprits = VECTOR_ITEMS(&level->culprits, struct slot_set), blamed = {0};
    size_t count = VECTOR_COUNT(&level->slots, struct slot);
    for (size_t i = 0; i < suspect_count; i++)
        blamed.words[i / 64] |= (uint64_t)reaches(slots[i].demand, failed) << i % 64;
    for (size_t i = count; i-- > 0;) {
        if (blamed.words[i / 64] >> i % 64 & 1) {
            for (size_t w = 0; w < G_N_ELEMENTS(blamed.words); w++)
                blamed.words[w] = culprits[i].words[w] |= blamed.words[w];
            if (++slots[i].way < way_count(&slots[i]))
                return true;
        }
        slots[i].way = 0;
        culprits[i] = (struct slot_set){0};
    }
    return false;
}

static bool search(struct arrays *a, uint32_t depth, size_t slot_count) {
    struct level *level = level_at(a, depth);
    a->searches++;
    const struct array *failed = find_failing_array(a, depth, slot_count);
    if (failed) {
        size_t size = slot_count * sizeof(struct slot_set);
        memset(buffer_reserve(&level->culprits, size), 0, size);
    }
    while (failed && a->steps_left > 0) {
        size_t suspects = shortest_failure(a, depth, slot_count, &failed);
        if (!advance(level, failed, suspects))
            break;
        failed = find_failing_array(a, depth, slot_count);
    }
    a->searches--;
    return !failed;
}

/* Nothing can clash outside the innermost element around all the leaves, so a search starts there.
 */
static uint32_t starting_depth(const struct arrays *a, uint32_t depth, const struct demand *demands,
                               size_t count) {
    uint32_t first = UINT32_MAX, last = 0;
    for (size_t i = 0; i < count; i++) {
        struct leaf_list leaves = leaves_of(&demands[i]);
        if (!is_empty(leaves)) {
            first = MIN(first, leaves.at[0]);
            last = MAX(last, leaves.end[-1]);
        }
    }
    return first <= last ? document_shared_depth(a->document, first, last) : depth;
}

/* The demands' lists hold only leaves of one element at this depth. */
static bool solve_element(struct arrays *a, uint32_t depth, const struct demand *demands,
                          size_t count) {
    depth = starting_depth(a, depth, demands, count);
    struct level *level = level_at(a, depth);
    level->slots.size = level->places.size = 0;
    spend(a, count);
    size_t absence_end = count;
    while (absence_end > 0 && demands[absence_end - 1].mode == DEMAND_LEAF)
        absence_end--;
    bool has_choice = false;
    for (size_t i = 0; i < count; i++) {
        if (demands[i].mode != DEMAND_LEAF && is_empty(demands[i].all))
            continue;
        struct slot slot = survey(a, depth, &demands[i], i + 1 < absence_end);
        if (way_count(&slot) == 0)
            return false;
        has_choice |= way_count(&slot) > 1;
        *VECTOR_PUSH(&level->slots, struct slot) = slot;
    }
    size_t slot_count = VECTOR_COUNT(&level->slots, struct slot);
    return has_choice ? search(a, depth, slot_count) : !find_failing_array(a, depth, slot_count);
}

enum verdict arrays_solve(struct arrays *a, const struct demand *demands, size_t count) {
    if (!a->levels)
        a->levels = g_ptr_array_new_with_free_func(level_free);
    int64_t steps = a->steps_left;
    bool solved = solve_element(a, 0, demands, count);
    if (a->answers)
        g_hash_table_unref(g_steal_pointer(&a->answers));
    if (a->levels->len > LEVELS_KEPT_MAX || steps - a->steps_left > STEPS_KEPT_MAX)
        g_ptr_array_set_size(a->levels, 0);
    if (solved)
        return VERDICT_YES;
    return a->steps_left > 0 ? VERDICT_NO : VERDICT_UNDECIDED;
}

void arrays_free(struct arrays *a) {
    if (a->levels)
        g_ptr_array_unref(a->levels);
}
