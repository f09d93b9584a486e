/* Redis Streams, from version 8.6: pipelined XADD with IDMP or IDMPAUTO. */
#include "bench/drivers/redis_client.h"
#include "bench/drivers/redis_consumer.h"
#include "bench/drivers/redis_nodes.h"

/* The most that Redis keeps for one producer. */
#define IDS_PER_PRODUCER 10000
/* An id's first three digits make this many. */
#define PRODUCERS_MAX 4096

struct state {
    struct redis_consumers consumers;
    struct stencil add;
};

/* Each group is a producer, unless they are so many that Redis would be slower for it, or so few
 * that it would forget ids too soon. */
static struct slice choose_producer(const struct system *s) {
    if (s->events->groups <= PRODUCERS_MAX && s->group_reach < IDS_PER_PRODUCER * 9 / 10)
        return s->events->blanks[PART_GROUP];
    return slice_make(s->events->blanks[PART_ID].data, 3);
}

static void encode_add(const void *system, struct slice form, struct buffer *out) {
    const struct system *s = system;
    const struct slice *blanks = s->events->blanks;
    redis_add_head(out, '*', s->by_content ? 9 : 10);
    REDIS_ADD_STRINGS(out, SLICE("XADD"), SLICE("ev"),
                      s->by_content ? SLICE("IDMPAUTO") : SLICE("IDMP"), choose_producer(s));
    if (!s->by_content)
        redis_add_string(out, blanks[PART_ID]);
    REDIS_ADD_STRINGS(out, SLICE("*"), SLICE("g"), blanks[PART_GROUP], SLICE("d"), form);
}

static void set_up(struct system *s) {
    struct state *state = s->state = g_new0(struct state, 1);
    stencil_init(&state->add, s->events, encode_add, s);

    struct link *link = link_open(&s->server->address);
    /* XCFGSET needs the stream. */
    redis_command(link, "XGROUP CREATE ev maker 0 MKSTREAM");
    redis_command(link, "XGROUP DESTROY ev maker");
    g_autofree char *limits = g_strdup_printf("XCFGSET ev IDMP-MAXSIZE %d IDMP-DURATION %d",
                                              IDS_PER_PRODUCER, DEDUPLICATION_WINDOW_SECONDS);
    redis_command(link, limits);
    link_close(link);
}

static void free_state(struct system *s) {
    struct state *state = s->state;
    stencil_free(&state->add);
    g_free(state);
}

static uint32_t write_batch(struct system *s, struct link *link, const struct batch *batch) {
    struct state *state = s->state;
    batch_add(s->events, batch, &state->add, &link->output);
    return batch_entries(batch) + redis_await_replica(s, link);
}

const struct driver driver_redis = {
    .name = "redis",
    .program_name = "redis-server",
    .start = redis_start,
    .set_up = set_up,
    .free_state = free_state,
    .write_batch = write_batch,
    .as_queue = &driver_redis_queue,
    REDIS_STREAM_CALLS,
};
