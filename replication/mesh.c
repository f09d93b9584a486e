#include "replication/mesh.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/log.h"

#define REDIAL_MS 150
/* Past this many that have proved nothing yet, the oldest goes. */
#define CALLERS_MAX 64
#define COMPLAIN_EVERY_MS (10 * SECOND_MS)

struct contact {
    uint64_t id;
    struct link *link;
    struct link *dialling;
    int64_t redial_ms;
    int last_cause; /* Of a failed dial, so that each is logged once. */
};

struct mesh {
    struct mesh_options options;
    struct link_owner owner;
    struct tcp_listener listener;
    bool is_listening;
    GArray *contacts; /* struct contact */
    GQueue callers;   /* struct link */
    int64_t complain_again_ms;
};

static struct contact *contact_at(const struct mesh *m, guint i) {
    return &g_array_index(m->contacts, struct contact, i);
}

static struct contact *find_contact(const struct mesh *m, uint64_t id) {
    for (guint i = 0; i < m->contacts->len; i++) {
        if (contact_at(m, i)->id == id)
            return contact_at(m, i);
    }
    return NULL;
}

static struct contact *get_contact(struct mesh *m, uint64_t id) {
    struct contact *c = find_contact(m, id);
    if (c)
        return c;
    g_array_append_val(m->contacts, ((struct contact){.id = id}));
    return contact_at(m, m->contacts->len - 1);
}

static uint64_t other_end(const struct mesh *m, const struct link *link) {
    const struct hello *hello = link_hello(link);
    return hello->from == m->options.self->node_id ? hello->to : hello->from;
}

static void on_open(void *context, struct link *link) {
    struct mesh *m = context;
    g_queue_remove(&m->callers, link);
    if (link_hello(link)->purpose != PURPOSE_MEMBER) {
        m->options.on_visitor(m->options.context, link);
        return;
    }
    uint64_t id = other_end(m, link);
    struct contact *c = get_contact(m, id);
    if (c->dialling == link)
        c->dialling = NULL;
    /* When both have dialled, both keep the call from the lower id. */
    if (c->link && link_hello(c->link)->from < link_hello(link)->from) {
        link_close(link);
        return;
    }
    if (c->link)
        link_close(c->link);
    else
        log_info("linked to node %" PRIu64, id);
    c->link = link;
    c->last_cause = 0;
    m->options.on_link(m->options.context, id, true);
}

static void on_message(void *context, struct link *link, enum message_kind kind,
                       struct slice body) {
    const struct mesh *m = context;
    m->options.on_message(m->options.context, other_end(m, link), kind, body);
}

static void on_lost(void *context, struct link *link, const struct error *cause) {
    struct mesh *m = context;
    if (g_queue_remove(&m->callers, link)) {
        if (cause->code != ECONNRESET && clock_steady_ms() >= m->complain_again_ms) {
            log_warning("refused a caller on the peer port: %s", cause->text);
            m->complain_again_ms = clock_steady_ms() + COMPLAIN_EVERY_MS;
        }
        return;
    }
    struct contact *c = get_contact(m, other_end(m, link));
    if (c->link == link) {
        log_warning("lost the link to node %" PRIu64 ": %s", c->id, cause->text);
        c->link = NULL;
        c->last_cause = cause->code;
        c->redial_ms =
            clock_steady_ms() + REDIAL_MS; /* The other side may still hold an old link. */
        m->options.on_link(m->options.context, c->id, false);
        return;
    }
    if (!c->link && c->last_cause != cause->code)
        log_warning("cannot reach node %" PRIu64 ": %s", c->id, cause->text);
    c->last_cause = cause->code;
    c->dialling = NULL;
    c->redial_ms = clock_steady_ms() + REDIAL_MS;
}

static void on_accept(struct tcp_listener *listener, int fd) {
    struct mesh *m = CONTAINER_OF(listener, struct mesh, listener);
    if (m->callers.length == CALLERS_MAX)
        link_close(g_queue_pop_head(&m->callers));
    g_queue_push_tail(&m->callers, link_accept(m->options.loop, fd, m->options.self, &m->owner));
}

struct mesh *mesh_new(const struct mesh_options *options) {
    struct mesh *m = g_new0(struct mesh, 1);
    m->options = *options;
    m->owner = (struct link_owner){on_open, on_message, on_lost, m, options->silence_ms_max};
    m->contacts = g_array_new(false, false, sizeof(struct contact));
    return m;
}

void mesh_listen(struct mesh *m, const struct tcp_listener *listener) {
    m->listener = *listener;
    m->listener.on_accept = on_accept;
    m->listener.connections_max = SIZE_MAX;
    tcp_listener_start(&m->listener, m->options.loop);
    m->is_listening = true;
}

void mesh_close(struct mesh *m) {
    if (m->is_listening)
        tcp_listener_close(&m->listener);
    g_queue_clear_full(&m->callers, (GDestroyNotify)link_close);
    for (guint i = 0; i < m->contacts->len; i++) {
        g_clear_pointer(&contact_at(m, i)->link, link_close);
        g_clear_pointer(&contact_at(m, i)->dialling, link_close);
    }
}

void mesh_free(struct mesh *m) {
    g_array_unref(m->contacts);
    g_free(m);
}

bool mesh_wants_dial(struct mesh *m, uint64_t id) {
    const struct contact *c = get_contact(m, id);
    return !c->link && !c->dialling && clock_steady_ms() >= c->redial_ms;
}

void mesh_dial(struct mesh *m, uint64_t id, struct slice address) {
    const struct membership *self = m->options.self;
    struct handshake opening = {
        .self = *self, .hello = {.purpose = PURPOSE_MEMBER, .from = self->node_id, .to = id}};
    get_contact(m, id)->dialling = link_dial(m->options.loop, address, &opening, &m->owner);
}

struct link *mesh_link(const struct mesh *m, uint64_t id) {
    const struct contact *c = find_contact(m, id);
    return c ? c->link : NULL;
}

bool mesh_send(struct mesh *m, uint64_t id, enum message_kind kind, const struct shape *shape,
               const void *body) {
    struct link *link = mesh_link(m, id);
    if (link)
        link_send(link, kind, shape, body);
    return link;
}

void mesh_flush(struct mesh *m) {
    for (guint i = 0; i < m->contacts->len; i++) {
        if (contact_at(m, i)->link)
            link_flush(contact_at(m, i)->link);
    }
}
