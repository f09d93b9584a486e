#include "broker/language/shortlist.h"

#include "broker/language/route.h"
#include "broker/language/value_index.h"

/* Judging this few costs about as much as another gate. */
#define WAITING_MAX 2

struct gate {
    GBytes *identity; /* | path | probe | ... | */
    struct path *path;
    size_t uses;
    uint64_t last_opened;
    size_t watch_count;
    struct watch watches[];
};

struct node {
    struct node *parent;
    struct gate *gate;    /* From the parent. */
    GHashTable *children; /* By gate. NULL if there are none. */
    GHashTable *vetoable; /* Routes that end here, in a GQueue for each veto. NULL if none. */
    GQueue ended;         /* Those without a veto. */
    GQueue waiting;       /* Routes that could go farther. Only a node without children has any. */
};

struct shortlist {
    struct node root;
    GHashTable *gates;
    struct veto_tally tally;
    uint64_t event;
    struct buffer opened;  /* gate_ref */
    struct buffer reached; /* node_ref */
};

typedef struct gate *gate_ref;
typedef const struct node *node_ref;

struct shortlist *shortlist_new(void) {
    struct shortlist *shortlist = g_new0(struct shortlist, 1);
    shortlist->gates = hash_table_of_bytes(g_free);
    return shortlist;
}

static bool is_unused(const struct node *node) {
    return !node->children && !node->vetoable && node->ended.length == 0 &&
           node->waiting.length == 0;
}

void shortlist_free(struct shortlist *shortlist) {
    ASSERT(is_unused(&shortlist->root));
    g_hash_table_unref(shortlist->gates);
    buffer_free(&shortlist->opened);
    buffer_free(&shortlist->reached);
    g_free(shortlist);
}

static struct gate *gate_for(struct shortlist *shortlist, const struct listing *listing,
                             const struct waypoint *waypoint) {
    struct path *path = listing->paths[waypoint->part][waypoint->field];
    AUTO_BUFFER bytes = {0};
    *VECTOR_PUSH(&bytes, path_ref) = path;
    waypoint_add_probes(&bytes, listing, waypoint);
    g_autoptr(GBytes) identity = g_bytes_new(bytes.data, bytes.size);
    struct gate *gate = g_hash_table_lookup(shortlist->gates, identity);
    if (gate)
        return gate;

    gate = g_malloc(sizeof *gate + waypoint->probe_count * sizeof *gate->watches);
    *gate = (struct gate){identity, path, .watch_count = waypoint->probe_count};
    const struct probe *probes = (const void *)(VECTOR_ITEMS(&bytes, path_ref) + 1);
    for (size_t i = 0; i < gate->watch_count; i++)
        value_index_add(&path->index, &gate->watches[i], &probes[i], gate);
    g_hash_table_insert(shortlist->gates, g_bytes_ref(identity), gate);
    return gate;
}

static void gate_release(struct shortlist *shortlist, struct gate *gate) {
    if (--gate->uses > 0)
        return;
    for (size_t i = 0; i < gate->watch_count; i++)
        value_index_remove(&gate->path->index, &gate->watches[i]);
    g_hash_table_remove(shortlist->gates, gate->identity);
}

static struct node *child_for(struct node *parent, struct gate *gate) {
    struct node *child = g_hash_table_lookup(parent->children, gate);
    if (!child) {
        child = g_new0(struct node, 1);
        child->parent = parent;
        child->gate = gate;
        gate->uses++;
        g_hash_table_insert(parent->children, gate, child);
    }
    return child;
}

static GQueue *queue_of(const struct route *route) {
    struct node *node = route->node;
    if (route->passed < route->count)
        return &node->waiting;
    if (route->veto.popularity == 0)
        return &node->ended;
    if (!node->vetoable)
        node->vetoable = hash_table_of_bytes(g_free);
    g_autoptr(GBytes) identity = veto_identity(route->listing, &route->veto);
    GQueue *queue = g_hash_table_lookup(node->vetoable, identity);
    if (!queue) {
        queue = g_new0(GQueue, 1);
        g_hash_table_insert(node->vetoable, g_bytes_ref(identity), queue);
    }
    return queue;
}

static void leave_node(struct route *route) {
    struct node *node = route->node;
    GQueue *queue = queue_of(route);
    g_queue_unlink(queue, &route->link);
    if (queue->length > 0 || queue == &node->waiting || queue == &node->ended)
        return;
    g_autoptr(GBytes) identity = veto_identity(route->listing, &route->veto);
    g_hash_table_remove(node->vetoable, identity);
    if (g_hash_table_size(node->vetoable) == 0)
        g_hash_table_unref(g_steal_pointer(&node->vetoable));
}

static void settle(struct shortlist *shortlist, struct route *route, struct node *node) {
    while (node->children && route->passed < route->count)
        node = child_for(node,
                         gate_for(shortlist, route->listing, &route->waypoints[route->passed++]));
    route->node = node;
    g_queue_push_tail_link(queue_of(route), &route->link);
    if (node->waiting.length <= WAITING_MAX)
        return;
    GQueue crowd = node->waiting;
    g_queue_init(&node->waiting);
    node->children = g_hash_table_new(NULL, NULL);
    for (GList *link; (link = g_queue_pop_head_link(&crowd));)
        settle(shortlist, link->data, node);
}

void shortlist_add(struct shortlist *shortlist, struct listing *listing) {
    veto_tally_count(&shortlist->tally, listing, 1);
    routes_plan(listing, &shortlist->tally);
    for (struct route *route = listing->routes; route; route = route->next)
        settle(shortlist, route, &shortlist->root);
}

static void prune(struct shortlist *shortlist, struct node *node) {
    while (node->parent && is_unused(node)) {
        struct node *parent = node->parent;
        g_hash_table_remove(parent->children, node->gate);
        if (g_hash_table_size(parent->children) == 0)
            g_hash_table_unref(g_steal_pointer(&parent->children));
        gate_release(shortlist, node->gate);
        g_free(node);
        node = parent;
    }
}

void shortlist_remove(struct shortlist *shortlist, struct listing *listing) {
    veto_tally_count(&shortlist->tally, listing, -1);
    while (listing->routes) {
        g_autofree struct route *route = listing->routes;
        listing->routes = route->next;
        leave_node(route);
        prune(shortlist, route->node);
    }
}

static void open_gate(void *context, void *owner, uint32_t leaf) {
    struct shortlist *shortlist = context;
    struct gate *gate = owner;
    if (gate->last_opened != shortlist->event)
        *VECTOR_PUSH(&shortlist->opened, gate_ref) = gate;
    gate->last_opened = shortlist->event;
}

/* Goes through the node's children or the open gates, whichever are fewer. */
static void reach_children(struct shortlist *shortlist, const struct node *node) {
    size_t open_count = VECTOR_COUNT(&shortlist->opened, gate_ref);
    if (open_count <= g_hash_table_size(node->children)) {
        for (size_t i = 0; i < open_count; i++) {
            node_ref child =
                g_hash_table_lookup(node->children, VECTOR_ITEMS(&shortlist->opened, gate_ref)[i]);
            if (child)
                *VECTOR_PUSH(&shortlist->reached, node_ref) = child;
        }
        return;
    }
    GHashTableIter children;
    g_hash_table_iter_init(&children, node->children);
    for (void *gate, *child; g_hash_table_iter_next(&children, &gate, &child);)
        if (((struct gate *)gate)->last_opened == shortlist->event)
            *VECTOR_PUSH(&shortlist->reached, node_ref) = child;
}

static void select_routes(const struct shortlist *shortlist, const GQueue *routes,
                          struct buffer *out) {
    for (const GList *link = routes->head; link; link = link->next) {
        struct listing *listing = ((const struct route *)link->data)->listing;
        if (listing->last_event != shortlist->event)
            *VECTOR_PUSH(out, listing_ref) = listing;
        listing->last_event = shortlist->event;
    }
}

static void select_unvetoed(const struct shortlist *shortlist, const struct node *node,
                            const struct document *document, struct buffer *out) {
    GHashTableIter groups;
    g_hash_table_iter_init(&groups, node->vetoable);
    for (void *routes; g_hash_table_iter_next(&groups, NULL, &routes);) {
        const struct route *any = g_queue_peek_head(routes);
        /* One route alone is judged about as quickly. */
        if (g_queue_get_length(routes) == 1 || !veto_applies(any->listing, &any->veto, document))
            select_routes(shortlist, routes, out);
    }
}

void shortlist_select(struct shortlist *shortlist, const struct document *document,
                      struct buffer *out) {
    shortlist->event++;
    shortlist->opened.size = shortlist->reached.size = 0;
    for (size_t i = 0; i < VECTOR_COUNT(&document->paths, path_ref); i++) {
        const struct path *path = VECTOR_ITEMS(&document->paths, path_ref)[i];
        if (path->index)
            value_index_scan(path->index, document, document_leaves_at(document, path), 1,
                             open_gate, shortlist);
    }
    *VECTOR_PUSH(&shortlist->reached, node_ref) = &shortlist->root;
    for (size_t i = 0; i < VECTOR_COUNT(&shortlist->reached, node_ref); i++) {
        node_ref node = VECTOR_ITEMS(&shortlist->reached, node_ref)[i];
        select_routes(shortlist, &node->ended, out);
        select_routes(shortlist, &node->waiting, out);
        if (node->vetoable)
            select_unvetoed(shortlist, node, document, out);
        if (node->children)
            reach_children(shortlist, node);
    }
}
