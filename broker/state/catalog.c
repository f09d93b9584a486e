#include "broker/state/catalog.h"

#include <inttypes.h>
#include <xxhash.h>

#include "base/text.h"

#define PARENT_SHELF 'U'
#define TIMED_SHELF 'T'

struct catalog {
    GMutex lock;
    GHashTable *by_number; /* Holds the references. */
    GHashTable *by_arn;    /* Its keys are the resources' own slices. */
    GHashTable *by_token;
    GTree *by_place;
    size_t counts['z' + 1]; /* By kind. */
};

static guint hash_arn(const void *key) {
    const struct slice *arn = key;
    return XXH3_64bits(arn->data, arn->size);
}

static gboolean equal_arns(const void *a, const void *b) {
    return slice_equal(*(const struct slice *)a, *(const struct slice *)b);
}

static int compare_places(const void *a, const void *b, void *unused) {
    return strcmp(a, b);
}

/* All 16 digits, so that places sort by it. */
static void add_number(struct buffer *out, uint64_t number) {
    text_write_hex(buffer_extend(out, 2 * sizeof number),
                   slice_make(&(uint64_t){GUINT64_TO_BE(number)}, sizeof number));
}

/* A place is a shelf, a name, and what tells namesakes apart. A resource stands on its account's
 * shelf, and perhaps also on its parent's, on that of each account it is shared with, and among the
 * timed. Every call that names a queue or a classic bus makes one, which printf would slow down. */
static void add_shelf(struct buffer *out, const struct catalog_query *query) {
    if (query->parent)
        buffer_add_byte(out, PARENT_SHELF);
    buffer_add_byte(out, (char)query->kind);
    if (query->parent)
        add_number(out, query->parent);
    else
        buffer_add(out, query->account);
    buffer_add_byte(out, ' ');
}

static char *shelf_of(const struct catalog_query *query) {
    struct buffer shelf = {0};
    add_shelf(&shelf, query);
    buffer_add_byte(&shelf, '\0');
    return shelf.data;
}

/* Within which its name is unique, if that is not its account. */
static uint64_t scope_of(const struct resource_record *record) {
    return record->subscriber.part.owner ?: record->subscriber.bus ?: record->rule.bus ?: record->schema.parent;
}

static uint64_t parent_of(const struct resource_record *record) {
    return scope_of(record) ?: record->source.bus ?: record->binding.bus ?: record->partner.customer_number;
}

/* A space sorts before every character that a name can have. */
char *catalog_place(const struct catalog_query *query, const struct resource_record *record) {
    struct buffer place = {0};
    add_shelf(&place, query);
    buffer_add(&place, record->name);
    buffer_add_byte(&place, ' ');
    buffer_add(&place, record->account);
    buffer_add_byte(&place, ' ');
    add_number(&place, scope_of(record));
    buffer_add_byte(&place, '\0');
    return place.data;
}

static char *own_place(const struct resource_record *record) {
    return catalog_place(
        &(struct catalog_query){.kind = resource_kind_of(record), .account = record->account},
        record);
}

static void put_at(struct catalog *c, char *place, struct resource *r) {
    if (r) {
        g_tree_replace(c->by_place, place, r);
    } else {
        g_tree_remove(c->by_place, place);
        g_free(place);
    }
}

/* With `r` NULL it takes the record off its shelves. */
static void shelve(struct catalog *c, const struct resource_record *record, struct resource *r) {
    struct catalog_query query = {resource_kind_of(record), .parent = parent_of(record)};
    put_at(c, own_place(record), r);
    if (query.parent)
        put_at(c, catalog_place(&query, record), r);
    for (size_t i = 0; i < record->bus.shares.count; i++) {
        query.account = ((const struct share *)record->bus.shares.items)[i].account;
        put_at(c, catalog_place(&query, record), r);
    }
    if ((record->rule.schedule.data && rule_is_enabled(&record->rule)) ||
        replay_is_active(&record->replay))
        put_at(c,
               g_strdup_printf("%c%.*s %016" PRIx64, TIMED_SHELF, SLICE_ARGS(record->account),
                               record->number),
               r);
}

static char *token_key(const struct resource_record *record) {
    return g_strdup_printf("%c%.*s %.*s", resource_kind_of(record), SLICE_ARGS(record->account),
                           SLICE_ARGS(record->client_token));
}

struct catalog *catalog_new(void) {
    struct catalog *c = g_new0(struct catalog, 1);
    g_mutex_init(&c->lock);
    c->by_number = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)resource_unref);
    c->by_arn = g_hash_table_new(hash_arn, equal_arns);
    c->by_token = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    c->by_place = g_tree_new_full(compare_places, NULL, g_free, NULL);
    return c;
}

void catalog_free(struct catalog *c) {
    g_tree_unref(c->by_place);
    g_hash_table_unref(c->by_token);
    g_hash_table_unref(c->by_arn);
    g_hash_table_unref(c->by_number);
    g_mutex_clear(&c->lock);
    g_free(c);
}

void catalog_put(struct catalog *c, struct resource *r) {
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&c->lock);
    /* A token that has lapsed can be used again, and then belongs to the newer resource. */
    g_autofree char *token = token_key(&r->record);
    const struct resource *holder = g_hash_table_lookup(c->by_token, token);
    if (r->record.client_token.data && (!holder || holder->record.number <= r->record.number))
        g_hash_table_replace(c->by_token, g_steal_pointer(&token), r);
    const struct resource *old = catalog_peek(c, r->record.number);
    if (old)
        shelve(c, &old->record, NULL);
    else
        c->counts[r->kind]++;
    shelve(c, &r->record, r);
    g_hash_table_replace(c->by_arn, &r->record.arn, r);
    g_hash_table_replace(c->by_number, GSIZE_TO_POINTER(r->record.number), resource_ref(r));
}

void catalog_remove(struct catalog *c, const struct resource *r) {
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&c->lock);
    g_autofree char *token = token_key(&r->record);
    if (g_hash_table_lookup(c->by_token, token) == r)
        g_hash_table_remove(c->by_token, token);
    shelve(c, &r->record, NULL);
    c->counts[r->kind]--;
    g_hash_table_remove(c->by_arn, &r->record.arn);
    g_hash_table_remove(c->by_number, GSIZE_TO_POINTER(r->record.number));
}

size_t catalog_count(struct catalog *c) {
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&c->lock);
    return g_hash_table_size(c->by_number);
}

size_t catalog_count_kind(struct catalog *c, enum resource_kind kind) {
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&c->lock);
    return c->counts[kind];
}

static struct resource *find(struct catalog *c, GHashTable *table, const void *key) {
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&c->lock);
    struct resource *r = g_hash_table_lookup(table, key);
    return r ? resource_ref(r) : NULL;
}

const struct resource *catalog_peek(struct catalog *c, uint64_t number) {
    return g_hash_table_lookup(c->by_number, GSIZE_TO_POINTER(number));
}

struct resource *catalog_find_number(struct catalog *c, uint64_t number) {
    return find(c, c->by_number, GSIZE_TO_POINTER(number));
}

struct resource *catalog_find_any_arn(struct catalog *c, struct slice arn) {
    return find(c, c->by_arn, &arn);
}

struct resource *catalog_find_arn(struct catalog *c, struct slice arn) {
    g_autoptr(Resource) r = catalog_find_any_arn(c, arn);
    return r && (r->log || (!resource_is_classic(r) && r->kind != RESOURCE_PIPE))
               ? g_steal_pointer(&r)
               : NULL;
}

struct resource *catalog_find_owned(struct catalog *c, enum resource_kind kind,
                                    struct slice account, struct slice arn) {
    g_autoptr(Resource) r = catalog_find_any_arn(c, arn);
    return r && r->kind == kind && slice_equal(r->record.account, account) ? g_steal_pointer(&r)
                                                                           : NULL;
}

struct resource *catalog_find_token(struct catalog *c, const struct resource_record *wanted) {
    g_autofree char *token = token_key(wanted);
    return find(c, c->by_token, token);
}

static struct resource *find_place(struct catalog *c, const char *place) {
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&c->lock);
    struct resource *r = g_tree_lookup(c->by_place, place);
    return r ? resource_ref(r) : NULL;
}

struct resource *catalog_find_namesake(struct catalog *c, const struct resource_record *wanted) {
    g_autofree char *place = own_place(wanted);
    return find_place(c, place);
}

struct resource *catalog_find_name(struct catalog *c, enum resource_kind kind, struct slice account,
                                   struct slice name) {
    g_autofree char *place =
        catalog_place(&(struct catalog_query){.kind = kind, .account = account},
                      &(struct resource_record){.account = account, .name = name});
    return find_place(c, place);
}

/* NULL unless there is a node, and its place starts with `prefix`. */
static struct resource *resource_at(GTreeNode *node, const char *prefix) {
    return node && g_str_has_prefix(g_tree_node_key(node), prefix) ? g_tree_node_value(node) : NULL;
}

static bool has_target(struct catalog *c, const struct resource_record *rule, struct slice arn) {
    g_autofree char *shelf =
        shelf_of(&(struct catalog_query){RESOURCE_PART, .parent = rule->number});
    const struct resource *part;
    for (GTreeNode *node = g_tree_upper_bound(c->by_place, shelf);
         (part = resource_at(node, shelf)); node = g_tree_node_next(node)) {
        if (slice_equal(part->record.subscriber.part.target.arn, arn))
            return true;
    }
    return false;
}

static bool pipe_answers(const struct catalog_query *query, const struct pipe_view *pipe) {
    AUTO_BUFFER target = {0};
    target_add_without_secrets(&target, pipe->stages[PIPE_TARGET].arn);
    return slice_admits(query->state, pipe->desired_state) &&
           slice_starts_with(pipe->source_arn, query->source_arn) &&
           slice_starts_with(buffer_slice(&target), query->target_arn);
}

static bool answers(struct catalog *c, const struct catalog_query *query,
                    const struct resource_record *record) {
    if (record->pipe.set)
        return pipe_answers(query, pipe_definition(&record->pipe));
    if (record->schema.set)
        return slice_starts_with(record->schema.bus_arn, query->source_arn);
    const struct archive_record *archive = &record->bus.archive;
    const struct replay_view *replay = &record->replay.view;
    return slice_admits(query->owner, record->account) &&
           slice_admits(query->bus_arn, resource_bus_arn(record)) &&
           slice_admits(query->dead_letter_arn, record->queue.settings.dead_letter_arn) &&
           slice_admits(query->state, archive->set
                                          ? archive_state(archive)
                                          : slice_or(replay->state, record->connection.state)) &&
           slice_admits(query->source_arn,
                        archive->set
                            ? archive->bus_arn
                            : slice_or(replay->archive_arn, record->destination.connection_arn)) &&
           (!query->target_arn.data || has_target(c, record, query->target_arn));
}

static GPtrArray *list_shelf(struct catalog *c, const char *prefix, const char *start,
                             const struct catalog_query *query, size_t count_max) {
    GPtrArray *found = g_ptr_array_new_with_free_func((GDestroyNotify)resource_unref);
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&c->lock);
    struct resource *r;
    for (GTreeNode *node = g_tree_upper_bound(c->by_place, start);
         found->len < count_max && (r = resource_at(node, prefix)); node = g_tree_node_next(node)) {
        if (answers(c, query, &r->record))
            g_ptr_array_add(found, resource_ref(r));
    }
    return found;
}

GPtrArray *catalog_list(struct catalog *c, const struct catalog_query *query, size_t count_max) {
    g_autofree char *shelf = shelf_of(query);
    g_autofree char *prefix = g_strdup_printf("%s%.*s", shelf, SLICE_ARGS(query->name_prefix));
    g_autofree char *after = g_strndup(query->after.data, query->after.size);
    return list_shelf(c, prefix, after && strcmp(after, prefix) > 0 ? after : prefix, query,
                      count_max);
}

GPtrArray *catalog_list_timed(struct catalog *c) {
    const char shelf[] = {TIMED_SHELF, '\0'};
    return list_shelf(c, shelf, shelf, &(struct catalog_query){0}, SIZE_MAX);
}

GPtrArray *catalog_list_kind(struct catalog *c, enum resource_kind kind) {
    const char shelf[] = {(char)kind, '\0'};
    return list_shelf(c, shelf, shelf, &(struct catalog_query){0}, SIZE_MAX);
}

size_t catalog_count_owned(struct catalog *c, enum resource_kind kind, struct slice account) {
    g_autoptr(GPtrArray) found = catalog_list(
        c, &(struct catalog_query){.kind = kind, .account = account, .owner = account}, SIZE_MAX);
    return found->len;
}

static int compare_numbers(const void *a, const void *b) {
    return COMPARE((*(struct resource *const *)a)->record.number,
                   (*(struct resource *const *)b)->record.number);
}

GPtrArray *catalog_list_logs(struct catalog *c) {
    GPtrArray *found = g_ptr_array_new_with_free_func((GDestroyNotify)resource_unref);
    g_mutex_lock(&c->lock);
    GHashTableIter each;
    g_hash_table_iter_init(&each, c->by_number);
    for (void *r; g_hash_table_iter_next(&each, NULL, &r);) {
        if (resource_owns_log(r))
            g_ptr_array_add(found, resource_ref(r));
    }
    g_mutex_unlock(&c->lock);
    g_ptr_array_sort(found, compare_numbers);
    return found;
}
