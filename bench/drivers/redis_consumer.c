#include "bench/drivers/redis_consumer.h"

#include "bench/drivers/redis_client.h"
#include "bench/fail.h"

struct redis_consumer {
    struct link *link;
    struct audit *audit;
    char *group;
    uint32_t pull_size;
    /* Its place in a reply to XREADGROUP, which is taken as it arrives. */
    int64_t entries_due;
    struct buffer unacknowledged_ids; /* As RESP strings. */
    size_t unacknowledged_count;
};

/* Takes [id, ["g", group, "d", payload]], and audits the payload. */
static bool take_entry(struct slice *in, struct audit *audit, struct slice *ret_id) {
    struct redis_value values[7];
    if (!redis_take_values(in, values, G_N_ELEMENTS(values)))
        return false;
    if (values[0].number != 2 || values[2].number != 4)
        fail("the peer sent an entry of another form than was added");
    audit_take(audit, values[6].text);
    *ret_id = values[1].text;
    return true;
}

/* Acknowledges what has been read, and asks for more. */
static void pull(struct redis_consumer *c) {
    struct buffer *out = &c->link->output;
    if (c->unacknowledged_count) {
        redis_add_head(out, '*', 3 + c->unacknowledged_count);
        redis_add_string(out, SLICE("XACK"));
        redis_add_string(out, SLICE("ev"));
        redis_add_string(out, slice_from_string(c->group));
        buffer_add(out, buffer_slice(&c->unacknowledged_ids));
        c->unacknowledged_ids.size = c->unacknowledged_count = 0;
    }
    buffer_printf(out, "XREADGROUP GROUP %s c COUNT %u BLOCK 10 STREAMS ev >\r\n", c->group,
                  c->pull_size);
}

/* Takes XACK's count, an empty read, or what precedes the entries in [["ev", [entries]]]. */
static bool take_reply_head(struct redis_consumer *c, struct slice *in) {
    struct slice rest = *in;
    struct redis_value head;
    struct redis_value stream[3];
    if (!redis_take_value(&rest, &head))
        return false;
    if (head.type == '*' && head.number > 0) {
        if (!redis_take_values(&rest, stream, G_N_ELEMENTS(stream)))
            return false;
        c->entries_due = stream[2].number;
    }
    if (head.type == '*' && c->entries_due == 0)
        pull(c);
    *in = rest;
    return true;
}

static bool take_delivery(struct redis_consumer *c, struct slice *in) {
    struct slice id;
    if (!take_entry(in, c->audit, &id))
        return false;
    redis_add_string(&c->unacknowledged_ids, id);
    c->unacknowledged_count++;
    if (--c->entries_due == 0)
        pull(c);
    return true;
}

static void on_deliveries(struct link *link) {
    struct redis_consumer *c = link->owner;
    while ((c->entries_due ? take_delivery : take_reply_head)(c, &link->unread))
        continue;
    link_flush(link);
}

void redis_start_consumers(struct system *s, struct audit *audits, uint32_t count) {
    struct redis_consumers *all = s->state;
    *all = (struct redis_consumers){g_new(struct redis_consumer, count), count};
    for (uint32_t i = 0; i < count; i++) {
        struct redis_consumer *c = &all->each[i];
        *c = (struct redis_consumer){link_open(&s->server->address), &audits[i],
                                     g_strdup_printf("c%u", i), .pull_size = system_pull_size(s)};
        g_autofree char *create = g_strdup_printf("XGROUP CREATE ev %s 0 MKSTREAM", c->group);
        redis_command(c->link, create);
        c->link->owner = c;
        c->link->on_input = on_deliveries;
        for (int n = 0; n < PULLS_IN_FLIGHT; n++)
            pull(c);
        link_flush(c->link);
    }
}

void redis_stop_consumers(struct system *s) {
    struct redis_consumers *all = s->state;
    for (uint32_t i = 0; i < all->count; i++) {
        link_close(all->each[i].link);
        buffer_free(&all->each[i].unacknowledged_ids);
        g_free(all->each[i].group);
    }
    g_free(all->each);
}

void redis_read_back(struct system *s, struct audit *audit) {
    struct link *link = link_open(&s->server->address);
    AUTO_BUFFER request = {0};
    buffer_printf(&request, "XRANGE ev - + COUNT %u", system_pull_size(s));
    for (int64_t count; (count = redis_command(link, buffer_string(&request)).number) > 0;) {
        struct slice id = {0};
        for (int64_t i = 0; i < count; i++) {
            while (!take_entry(&link->unread, audit, &id))
                link_await(link);
        }
        request.size = 0;
        buffer_printf(&request, "XRANGE ev (%.*s + COUNT %u", SLICE_ARGS(id), system_pull_size(s));
    }
    link_close(link);
}
