#include "replication/dialogue.h"

#include "base/clock.h"

#define SILENCE_MS_MAX (20 * SECOND_MS)

/* clang-format off */
const struct shape shape_failure_message = STRUCTURE_OF(struct failure_message,
    REQUIRED(code, "code", shape_counter),
    REQUIRED(text, "text", shape_string),
    REQUIRED(id, "id", shape_counter),
    REQUIRED(term, "term", shape_counter));
/* clang-format on */

static void on_open(void *context, struct link *link) {
    ((struct dialogue *)context)->is_waiting = false;
}

static void on_message(void *context, struct link *link, enum message_kind kind,
                       struct slice body) {
    struct dialogue *d = context;
    struct failure_message failure = {0};
    d->is_waiting = false;
    if (kind == MESSAGE_REPLY)
        buffer_add(&d->reply, body);
    else if (shape_from_msgpack(&shape_failure_message, body, &d->arena, &failure) == 0 &&
             failure.code > 0)
        error_format(&d->failure, (int)failure.code, "%.*s", SLICE_ARGS(failure.text));
}

static void on_lost(void *context, struct link *link, const struct error *cause) {
    struct dialogue *d = context;
    d->link = NULL;
    if (d->is_waiting)
        d->failure = *cause;
    d->is_waiting = false;
}

/* The link's own timer keeps the turns short. */
static int await(struct dialogue *d, struct error *error) {
    d->failure.code = 0;
    d->is_waiting = true;
    while (d->is_waiting && !*d->is_cancelled)
        uv_run(d->loop, UV_RUN_ONCE);
    if (d->is_waiting) {
        dialogue_close(d);
        return error_set(error, ECANCELED, "this node is stopping");
    }
    if (d->failure.code)
        *error = d->failure;
    return -d->failure.code;
}

int dialogue_open(struct dialogue *d, struct slice address, const struct handshake *opening,
                  struct error *error) {
    dialogue_close(d);
    uv_update_time(d->loop);
    d->link = link_dial(d->loop, address, opening,
                        &(struct link_owner){on_open, on_message, on_lost, d, SILENCE_MS_MAX});
    return await(d, error);
}

int dialogue_open_member(struct dialogue *d, const struct membership *self, uint64_t id,
                         struct slice address, struct error *error) {
    struct handshake opening = {.self = *self, .hello = {.purpose = PURPOSE_FETCH, .to = id}};
    return dialogue_open(d, address, &opening, error);
}

int dialogue_ask(struct dialogue *d, enum message_kind kind, const struct shape *shape,
                 const void *question, const struct shape *reply_shape, void *ret,
                 struct error *error) {
    if (!d->link)
        return error_set(error, ECONNRESET, "it closed the connection");
    link_send(d->link, kind, shape, question);
    link_flush(d->link);
    d->reply.size = 0;
    arena_free(&d->arena);
    int r = await(d, error);
    memset(ret, 0, reply_shape->size);
    if (r == 0 && shape_from_msgpack(reply_shape, buffer_slice(&d->reply), &d->arena, ret) < 0)
        return error_set(error, EPROTO, "its reply cannot be read");
    return r;
}

/* Without uv_stop() the same turn could go on to wait for ever. */
static void on_pause_over(uv_timer_t *timer) {
    timer->data = NULL;
    uv_stop(timer->loop);
}

static void free_timer(uv_handle_t *timer) {
    g_free(timer);
}

bool dialogue_pause(struct dialogue *d, int64_t duration_ms) {
    uv_timer_t *timer = g_new(uv_timer_t, 1);
    uv_update_time(d->loop);
    uv_timer_init(d->loop, timer);
    timer->data = d;
    uv_timer_start(timer, on_pause_over, duration_ms, 0);
    while (timer->data && !*d->is_cancelled)
        uv_run(d->loop, UV_RUN_ONCE);
    uv_close((uv_handle_t *)timer, free_timer);
    return !*d->is_cancelled;
}

void dialogue_close(struct dialogue *d) {
    g_clear_pointer(&d->link, link_close);
    buffer_free(&d->reply);
    arena_free(&d->arena);
}
