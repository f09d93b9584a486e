#include "bench/drivers/trestle_resource.h"

#include "bench/fail.h"
#include "broker/model/bus.h"
#include "broker/model/queue.h"
#include "broker/model/subscriber.h"

static struct resource {
    const struct address *address;
    struct sigv4_credentials credentials;
    struct slice bus_arn;
    struct slice queue_url;
} owned;

static struct slice make_name(const struct system *s, const char *suffix, struct arena *arena) {
    if (!s->remote)
        return arena_printf(arena, "bench%s", suffix);
    g_autofree char *id = g_uuid_string_random();
    struct slice name = arena_printf(arena, "trestle-bench-%s%s", id, suffix);
    remark("making %s, which will be removed at the end", name.data);
    return name;
}

/* No interruption may come between making a thing and noting it. */
static void create(struct system *s, struct api_client *client, const struct operation *operation,
                   const void *input, struct arena *arena, void *ret) {
    fail_hold();
    api_client_call(client, &s->server->address, operation, input, arena, ret);
    if (s->remote) {
        owned = (struct resource){&s->server->address, .credentials = client->credentials};
        if (operation == &operation_create_bus)
            owned.bus_arn = ((const struct bus_view *)ret)->arn;
        else
            owned.queue_url = ((const struct queue_view *)ret)->queue_url;
    }
    fail_release();
}

struct slice trestle_create_bus(struct system *s, struct api_client *client, struct arena *arena) {
    struct slice name = make_name(s, "", arena);
    struct bus_view bus = {0};
    create(s, client, &operation_create_bus, &(struct bus_view){.name = name, .client_token = name},
           arena, &bus);
    return bus.arn;
}

struct slice trestle_create_queue(struct system *s, struct api_client *client,
                                  struct list attributes, struct arena *arena) {
    struct queue_view definition = {.name = make_name(s, s->fifo ? ".fifo" : "", arena),
                                    .attributes = attributes};
    struct queue_view queue = {0};
    create(s, client, &operation_create_queue, &definition, arena, &queue);
    return queue.queue_url;
}

static void remove_bus(const struct resource *r, struct api_client *client) {
    AUTO_ARENA arena = {0};
    struct list_request request = {.bus_arn = r->bus_arn};
    do {
        struct page page = {0};
        api_client_call(client, r->address, &operation_list_subscribers, &request, &arena, &page);
        const struct subscriber_view *subscribers = page.items.items;
        for (size_t i = 0; i < page.items.count; i++)
            api_client_call(client, r->address, &operation_delete_subscriber,
                            &(struct arn_request){.arn = subscribers[i].arn}, &arena,
                            &(struct opaque){0});
        request.next_token = page.next_token;
    } while (request.next_token.data);
    api_client_call(client, r->address, &operation_delete_bus,
                    &(struct arn_request){.arn = r->bus_arn}, &arena, &(struct opaque){0});
}

/* It is tried only once. */
static void remove_owned(void) {
    struct resource r = owned;
    owned = (struct resource){0};
    AUTO_ARENA arena = {0};
    struct api_client client = {.credentials = r.credentials};
    api_client_connect(&client, r.address);
    if (r.bus_arn.data)
        remove_bus(&r, &client);
    else
        api_client_call(&client, r.address, &operation_delete_queue,
                        &(struct queue_view){.queue_url = r.queue_url}, &arena,
                        &(struct opaque){0});
    api_client_disconnect(&client);
    api_client_free(&client);
}

void trestle_remove_resource(void) {
    fail_hold();
    if (owned.address)
        remove_owned();
    fail_release();
}

static void remove_on_own_loop(void) {
    links_use_own_loop();
    remove_owned();
}

void trestle_abandon_resource(void) {
    if (!owned.address)
        return;
    remark("removing %.*s", SLICE_ARGS(slice_or(owned.bus_arn, owned.queue_url)));
    fail_undo_apart(remove_on_own_loop);
}
