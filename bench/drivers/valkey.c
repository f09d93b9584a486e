/* Valkey's streams. XADD does not deduplicate there, so each batch is one call of a script. */
#include "bench/drivers/content_key.h"
#include "bench/drivers/redis_client.h"
#include "bench/drivers/redis_consumer.h"
#include "bench/drivers/redis_nodes.h"

/* Its arguments are each event's key, group and text. */
#define SCRIPT                                                                                     \
    "for i = 1, #ARGV, 3 do "                                                                      \
    "if redis.call('SET', ARGV[i], '1', 'NX', 'EX', '%d') then "                                   \
    "redis.call('XADD', 'ev', '*', 'g', ARGV[i + 1], 'd', ARGV[i + 2]) end end"
#define KEY_AT (sizeof "$32\r\n" - 1)

struct state {
    struct redis_consumers consumers;
    struct stencil arguments;
};

static char *script_digest;

/* A restart forgets the script. */
static void start(struct system *s) {
    redis_start(s);
    struct link *link = link_open(&s->server->address);
    g_autofree char *load =
        g_strdup_printf("SCRIPT LOAD \"" SCRIPT "\"", DEDUPLICATION_WINDOW_SECONDS);
    struct slice digest = redis_command(link, load).text;
    g_free(script_digest);
    script_digest = g_strndup(digest.data, digest.size);
    link_close(link);
}

static void encode_arguments(const void *events, struct slice form, struct buffer *out) {
    const struct slice *blanks = ((const struct events *)events)->blanks;
    REDIS_ADD_STRINGS(out, blanks[PART_ID], blanks[PART_GROUP], form);
}

static void set_up(struct system *s) {
    struct state *state = s->state = g_new0(struct state, 1);
    stencil_init(&state->arguments, s->events, encode_arguments, s->events);
}

static void free_state(struct system *s) {
    struct state *state = s->state;
    stencil_free(&state->arguments);
    g_free(state);
}

static uint32_t write_batch(struct system *s, struct link *link, const struct batch *batch) {
    struct state *state = s->state;
    struct buffer *out = &link->output;
    redis_add_head(out, '*', 3 + 3 * (size_t)batch_entries(batch));
    REDIS_ADD_STRINGS(out, SLICE("EVALSHA"), slice_from_string(script_digest), SLICE("0"));
    struct event events[PUBLISH_ENTRIES_MAX];
    batch_make(s->events, batch, events);
    for (const struct event *event = events; event < events + batch_entries(batch); event++) {
        size_t key_at = out->size + KEY_AT;
        stencil_add(&state->arguments, event, out);
        size_t size = events_size(s->events, event);
        if (s->by_content)
            content_key_write(slice_make(out->data + out->size - strlen("\r\n") - size, size),
                              out->data + key_at);
    }
    return 1 + redis_await_replica(s, link);
}

const struct driver driver_valkey = {
    .name = "valkey",
    .program_name = "valkey-server",
    .start = start,
    .set_up = set_up,
    .free_state = free_state,
    .write_batch = write_batch,
    .as_queue = &driver_valkey_queue,
    REDIS_STREAM_CALLS,
};
