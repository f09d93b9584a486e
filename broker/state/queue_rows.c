/* A queue's rows. Their owner is its generation.
 *
 *   TABLE_WAITING  by due time and first id   struct pending
 *   TABLE_DELAYED  by due time                how many messages come due then
 *   TABLE_AGES     by sent time and first id  the key of a waiting row that is due after that time
 *   TABLE_ALIVE    by place / 256             struct alive_row
 *   TABLE_CHAINS   by group                   struct chain_row, while the group has any message
 *   TABLE_LINKS    by group and position / 16 struct link ...
 *   TABLE_MOVED    by id                      the place of its copy
 *
 * The unsorted messages are a chain too, under the number that no group has. */
#include "base/clock.h"
#include "broker/state/queue.h"

/* Retention goes by a run's last message, so the others may outlive it by this much. */
#define RUN_MS_MAX SECOND_MS
#define PLACES_PER_ROW 256
#define LINKS_PER_ROW 16
#define UNSORTED 0

struct alive_row {
    uint64_t bits[PLACES_PER_ROW / 64];
    uint8_t size_classes[PLACES_PER_ROW / 2]; /* Four bits each, and 0 if it never was alive. */
    uint64_t first_place;
    uint64_t logged_bytes; /* Before the row was made. */
};

struct chain_row {
    uint64_t first; /* The positions of its links. */
    uint64_t end;
};

struct link {
    uint64_t id;
    int64_t sent_ms;
    int64_t due_ms;
    uint64_t group; /* It is stored only for the unsorted. */
};

static struct overlay *overlay_of(const struct queue *q) {
    return q->state->overlay;
}

static struct store_key key_of(const struct queue *q, enum store_table table, uint64_t first,
                               uint64_t second) {
    return store_key_of_pair(table, q->totals.generation, first, second);
}

static bool copy_row(const struct queue *q, struct store_key key, struct slice row, void *ret,
                     size_t size) {
    if (row.data && row.size != size)
        store_damaged(overlay_store(overlay_of(q)), key, "has the wrong size");
    if (row.data)
        memcpy(ret, row.data, size);
    return row.data;
}

static bool find(const struct queue *q, struct store_key key, void *ret, size_t size) {
    return copy_row(q, key, overlay_get(overlay_of(q), key), ret, size);
}

static void get(const struct queue *q, struct store_key key, void *ret, size_t size) {
    memset(ret, 0, size);
    if (!find(q, key, ret, size))
        store_damaged(overlay_store(overlay_of(q)), key, "is missing");
}

static bool peek_first(const struct queue *q, struct first_row *first, enum store_table table,
                       void *ret, size_t size) {
    if (first->state == FIRST_UNKNOWN) {
        struct store_range range = store_all_items(table, q->totals.generation);
        if (first->key.table)
            range.first = first->key;
        bool is_there = overlay_next(overlay_of(q), &range).data;
        *first =
            (struct first_row){store_key_before(range.first), is_there ? FIRST_EXACT : FIRST_NONE};
    }
    if (first->state == FIRST_EXACT)
        get(q, first->key, ret, size);
    return first->state == FIRST_EXACT;
}

static void insert_ordered(const struct queue *q, struct first_row *first, struct store_key key,
                           struct slice value) {
    overlay_insert(overlay_of(q), key, value);
    if (first->state == FIRST_NONE || memcmp(&key, &first->key, sizeof key) < 0)
        *first = (struct first_row){key, FIRST_EXACT};
}

static void delete_ordered(const struct queue *q, struct first_row *first, struct store_key key) {
    overlay_delete(overlay_of(q), key);
    if (first->state == FIRST_EXACT && memcmp(&key, &first->key, sizeof key) == 0)
        first->state = FIRST_UNKNOWN;
}

static bool join_tail(struct queue *q, const struct pending *message) {
    const struct queue_totals *t = &q->totals;
    bool is_prompt = message->due_ms == message->sent_ms;
    if (!t->tail_due_ms || message->due_ms - t->tail_due_ms >= (is_prompt ? RUN_MS_MAX : 1) ||
        message->due_ms < t->tail_due_ms)
        return false;
    struct store_key key = key_of(q, TABLE_WAITING, t->tail_due_ms, t->tail_id);
    struct pending run;
    get(q, key, &run, sizeof run);
    if (run.id + run.count != message->id ||
        (is_prompt ? run.due_ms > run.sent_ms : run.sent_ms != message->sent_ms))
        return false;
    run.count++;
    run.sent_ms = message->sent_ms;
    overlay_put(overlay_of(q), key, slice_make(&run, sizeof run));
    return true;
}

/* Rows that were due when they were sent lie in order of age already. */
static bool is_out_of_age_order(const struct pending *run) {
    return run->due_ms > run->sent_ms;
}

static struct store_key age_key(struct store_key waiting, int64_t sent_ms) {
    waiting.table = TABLE_AGES;
    memcpy(waiting.item, &(uint64_t){GUINT64_TO_BE(sent_ms)}, sizeof sent_ms);
    return waiting;
}

void waiting_add(struct queue *q, const struct pending *message) {
    if (!message->group && join_tail(q, message))
        return;
    struct store_key key = key_of(q, TABLE_WAITING, message->due_ms, message->id);
    insert_ordered(q, &q->first_waiting, key, slice_make(message, sizeof *message));
    if (is_out_of_age_order(message))
        insert_ordered(q, &q->first_age, age_key(key, message->sent_ms),
                       slice_make(&key, sizeof key));
    q->totals.waiting_rows++;
    q->totals.tail_due_ms = message->group ? 0 : message->due_ms;
    q->totals.tail_id = message->id;
}

bool waiting_peek(struct queue *q, struct waiting *ret) {
    if (q->totals.waiting_rows == 0)
        q->first_waiting.state = FIRST_NONE;
    bool is_there = peek_first(q, &q->first_waiting, TABLE_WAITING, &ret->run, sizeof ret->run);
    ret->key = q->first_waiting.key;
    return is_there;
}

bool waiting_peek_oldest(struct queue *q, struct waiting *ret) {
    if (!waiting_peek(q, ret))
        return false;
    struct waiting other;
    if (peek_first(q, &q->first_age, TABLE_AGES, &other.key, sizeof other.key)) {
        get(q, other.key, &other.run, sizeof other.run);
        if (other.run.sent_ms < ret->run.sent_ms)
            *ret = other;
    }
    return true;
}

void waiting_take(struct queue *q, const struct waiting *row) {
    struct queue_totals *t = &q->totals;
    struct pending run = row->run;
    run.id++;
    if (--run.count > 0) {
        overlay_put(overlay_of(q), row->key, slice_make(&run, sizeof run));
        return;
    }
    struct store_key tail = key_of(q, TABLE_WAITING, t->tail_due_ms, t->tail_id);
    if (memcmp(&row->key, &tail, sizeof tail) == 0)
        t->tail_due_ms = 0;
    delete_ordered(q, &q->first_waiting, row->key);
    if (is_out_of_age_order(&run))
        delete_ordered(q, &q->first_age, age_key(row->key, run.sent_ms));
    t->waiting_rows--;
}

struct delayed_row {
    int64_t due_ms;
    int64_t count;
};

void delayed_change(struct queue *q, int64_t due_ms, int64_t by) {
    struct store_key key = key_of(q, TABLE_DELAYED, due_ms, 0);
    struct delayed_row row = {due_ms, 0};
    bool is_there = find(q, key, &row, sizeof row);
    row.count += by;
    q->totals.delayed_count += by;
    if (row.count == 0)
        delete_ordered(q, &q->first_delayed, key);
    else if (is_there)
        overlay_put(overlay_of(q), key, slice_make(&row, sizeof row));
    else
        insert_ordered(q, &q->first_delayed, key, slice_make(&row, sizeof row));
}

int64_t delayed_peek(struct queue *q) {
    struct delayed_row row;
    return peek_first(q, &q->first_delayed, TABLE_DELAYED, &row, sizeof row) ? row.due_ms
                                                                             : INT64_MAX;
}

void delayed_take(struct queue *q) {
    struct delayed_row row;
    get(q, q->first_delayed.key, &row, sizeof row);
    delayed_change(q, row.due_ms, -row.count);
}

static struct store_key links_key(const struct queue *q, uint64_t group, uint64_t position) {
    return key_of(q, TABLE_LINKS, group, position / LINKS_PER_ROW);
}

static size_t link_bytes(uint64_t group) {
    return group == UNSORTED ? sizeof(struct link) : offsetof(struct link, group);
}

/* False if it had to start the chain. */
static bool open_chain(struct queue *q, uint64_t group, struct chain_row *ret) {
    struct store_key key = key_of(q, TABLE_CHAINS, group, 0);
    *ret = (struct chain_row){0};
    bool is_there = find(q, key, ret, sizeof *ret);
    if (!is_there)
        overlay_insert(overlay_of(q), key, slice_make(ret, sizeof *ret));
    return is_there;
}

static void add_link(struct queue *q, uint64_t group, struct chain_row chain,
                     const struct pending *message) {
    struct store_key key = links_key(q, group, chain.end);
    char row[LINKS_PER_ROW * sizeof(struct link)];
    size_t at = chain.end++ % LINKS_PER_ROW * link_bytes(group);
    if (at > 0)
        get(q, key, row, at);
    struct link link = {message->id, message->sent_ms, message->due_ms, message->group};
    memcpy(row + at, &link, link_bytes(group));
    (at > 0 ? overlay_put : overlay_insert)(overlay_of(q), key,
                                            slice_make(row, at + link_bytes(group)));
    overlay_put(overlay_of(q), key_of(q, TABLE_CHAINS, group, 0), slice_make(&chain, sizeof chain));
}

bool chain_add(struct queue *q, const struct pending *message) {
    struct chain_row chain;
    if (!open_chain(q, message->group, &chain))
        return false;
    add_link(q, message->group, chain, message);
    return true;
}

bool chain_peek(struct queue *q, uint64_t group, struct pending *ret) {
    struct chain_row chain;
    get(q, key_of(q, TABLE_CHAINS, group, 0), &chain, sizeof chain);
    if (chain.first == chain.end)
        return false;
    /* A row has the links from its start up to the chain's end. */
    size_t at = chain.first % LINKS_PER_ROW;
    char row[LINKS_PER_ROW * sizeof(struct link)];
    get(q, links_key(q, group, chain.first), row,
        MIN(at + chain.end - chain.first, LINKS_PER_ROW) * link_bytes(group));
    struct link link = {.group = group};
    memcpy(&link, row + at * link_bytes(group), link_bytes(group));
    *ret = (struct pending){link.id, 1, link.group, link.sent_ms, link.due_ms};
    return true;
}

void chain_take(struct queue *q, uint64_t group) {
    struct store_key key = key_of(q, TABLE_CHAINS, group, 0);
    struct chain_row chain;
    get(q, key, &chain, sizeof chain);
    if (++chain.first % LINKS_PER_ROW == 0 || chain.first == chain.end)
        overlay_delete(overlay_of(q), links_key(q, group, chain.first - 1));
    if (chain.first == chain.end)
        chain = (struct chain_row){0};
    overlay_put(overlay_of(q), key, slice_make(&chain, sizeof chain));
}

void chain_end(struct queue *q, uint64_t group) {
    overlay_delete(overlay_of(q), key_of(q, TABLE_CHAINS, group, 0));
}

void unsorted_open(struct queue *q) {
    struct chain_row chain = {0};
    find(q, key_of(q, TABLE_CHAINS, UNSORTED, 0), &chain, sizeof chain);
    q->unsorted_count = chain.end - chain.first;
}

void unsorted_add(struct queue *q, const struct pending *message) {
    struct chain_row chain;
    open_chain(q, UNSORTED, &chain);
    add_link(q, UNSORTED, chain, message);
    q->unsorted_count++;
}

struct pending unsorted_take(struct queue *q) {
    struct pending message;
    bool is_there = chain_peek(q, UNSORTED, &message);
    ASSERT(is_there);
    chain_take(q, UNSORTED);
    q->unsorted_count--;
    return message;
}

static struct store_key alive_key(const struct queue *q, uint64_t place) {
    return key_of(q, TABLE_ALIVE, place / PLACES_PER_ROW, 0);
}

static uint64_t *word_of(struct alive_row *row, uint64_t place) {
    return &row->bits[place % PLACES_PER_ROW / 64];
}

/* Class 1 stands for sizes below 256 bytes, and each further one for twice the one before. */
static unsigned size_class_of(size_t bytes) {
    return CLAMP(g_bit_storage(bytes), 8, 22) - 7;
}

static uint64_t rounded_size_at(const struct alive_row *row, uint64_t place) {
    unsigned size_class = row->size_classes[place % PLACES_PER_ROW / 2] >> place % 2 * 4 & 15;
    return size_class ? 96ULL << size_class : 0;
}

void place_add(struct queue *q, const struct record *record) {
    uint64_t place = record->offset;
    struct store_key key = alive_key(q, place);
    struct alive_row row = {.first_place = place - place % PLACES_PER_ROW,
                            .logged_bytes = q->totals.logged_bytes};
    bool is_there = place % PLACES_PER_ROW > 0 && q->first_alive.state != FIRST_NONE &&
                    find(q, key, &row, sizeof row);
    *word_of(&row, place) |= 1ULL << place % 64;
    row.size_classes[place % PLACES_PER_ROW / 2] |= size_class_of(record->body.size)
                                                    << place % 2 * 4;
    if (is_there)
        overlay_put(overlay_of(q), key, slice_make(&row, sizeof row));
    else
        insert_ordered(q, &q->first_alive, key, slice_make(&row, sizeof row));
    q->totals.logged_bytes += rounded_size_at(&row, place);
    q->totals.alive_bytes += rounded_size_at(&row, place);
    bus_log_append(queue_log(q), record);
}

bool place_is_alive(struct queue *q, uint64_t place) {
    struct alive_row row;
    return find(q, alive_key(q, place), &row, sizeof row) &&
           *word_of(&row, place) >> place % 64 & 1;
}

static void clear_place(struct queue *q, uint64_t place) {
    struct store_key key = alive_key(q, place);
    struct alive_row row;
    get(q, key, &row, sizeof row);
    *word_of(&row, place) &= ~(1ULL << place % 64);
    q->totals.alive_bytes -= rounded_size_at(&row, place);
    if (row.bits[0] | row.bits[1] | row.bits[2] | row.bits[3])
        overlay_put(overlay_of(q), key, slice_make(&row, sizeof row));
    else
        delete_ordered(q, &q->first_alive, key);
}

uint64_t place_of(struct queue *q, uint64_t id) {
    uint64_t place = id;
    if (id < q->totals.moved_below)
        find(q, key_of(q, TABLE_MOVED, id, 0), &place, sizeof place);
    return place;
}

void place_move(struct queue *q, uint64_t id, uint64_t from, const struct record *copy) {
    clear_place(q, from);
    place_add(q, copy);
    (from == id ? overlay_insert : overlay_put)(overlay_of(q), key_of(q, TABLE_MOVED, id, 0),
                                                slice_make(&copy->offset, sizeof copy->offset));
    q->totals.moved_below = MAX(q->totals.moved_below, id + 1);
}

void place_free(struct queue *q, uint64_t id) {
    uint64_t place = place_of(q, id);
    if (place != id)
        overlay_delete(overlay_of(q), key_of(q, TABLE_MOVED, id, 0));
    clear_place(q, place);
}

size_t place_list(struct queue *q, uint64_t *ret, size_t count_max) {
    struct alive_row row;
    if (!peek_first(q, &q->first_alive, TABLE_ALIVE, &row, sizeof row))
        return 0;
    struct store_range rest = {store_key_after(q->first_alive.key),
                               store_all_items(TABLE_ALIVE, q->totals.generation).end};
    size_t count = 0;
    do {
        for (uint64_t i = 0; i < PLACES_PER_ROW && count < count_max; i++) {
            if (*word_of(&row, i) >> i % 64 & 1)
                ret[count++] = row.first_place + i;
        }
    } while (count < count_max &&
             copy_row(q, rest.first, overlay_next(overlay_of(q), &rest), &row, sizeof row));
    return count;
}

uint64_t place_floor(struct queue *q, uint64_t *ret_bytes) {
    struct alive_row row = {.logged_bytes = q->totals.logged_bytes};
    uint64_t floor = bus_log_next_offset(queue_log(q));
    if (peek_first(q, &q->first_alive, TABLE_ALIVE, &row, sizeof row))
        place_list(q, &floor, 1);
    *ret_bytes = q->totals.logged_bytes - row.logged_bytes;
    for (uint64_t i = 0; i < floor % PLACES_PER_ROW; i++)
        *ret_bytes -= rounded_size_at(&row, i);
    return floor;
}
