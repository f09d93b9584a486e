#include "broker/pipes/consumer.h"

#include "base/budget.h"
#include "broker/state/account.h"
#include "broker/targets/queue_target.h"

#define RUNS_MAX 32
#define GATHERING_MAX (RUNS_MAX / 2)
#define ROOM_RETRY_MS 100
#define OBSTACLE_RETRY_MS SECOND_MS
#define BACKOFF_MS_MIN 50
#define BACKOFF_MS_MAX (5 * SECOND_MS)
#define RETRY_AFTER_MS_MAX (5 * MINUTE_MS)

static const char *find_obstacle(const struct consumer *c) {
    struct catalog *catalog = c->works->context->targets.catalog;
    const struct resource *actor = pipeline_actor(&c->pipeline);
    const struct resource *queue = c->source;
    bool is_own =
        slice_equal(arn_account(c->pipeline.definition->source_arn), actor->record.account);
    struct error error;
    if (!queue && is_own)
        return "RESOURCE_NOT_FOUND: the queue does not exist";
    /* Another account's queue that is gone refuses as one that is there. */
    if (!queue || ((!is_own || queue->policies[0]) &&
                   (queue_authorize(catalog, actor, queue, "ReceiveMessage", &error) < 0 ||
                    queue_authorize(catalog, actor, queue, "DeleteMessage", &error) < 0)))
        return "ACCESS_DENIED: the queue does not allow the pipe's role sqs:ReceiveMessage and "
               "sqs:DeleteMessage";
    if (queue->log->is_locked)
        return "KMS_INVALID_STATE: the queue's key is missing from the keyring";
    return account_hold(catalog, actor->record.account);
}

bool consumer_check_source(struct consumer *c) {
    g_autoptr(Resource) old = c->source;
    c->source =
        catalog_find_arn(c->works->context->targets.catalog, c->pipeline.definition->source_arn);
    if (!c->source || c->source->log != c->reader.log)
        log_reader_release(&c->reader);
    c->reader.log = c->source ? c->source->log : NULL;
    const char *obstacle = find_obstacle(c);
    trouble_note_obstacle(c, obstacle);
    return !obstacle;
}

void consumer_back_off(struct consumer *c, int64_t at_least_ms) {
    int64_t now_ms = clock_steady_ms();
    if (now_ms >= c->resume_ms) /* Calls that fail together count once. */
        c->backoff_ms = CLAMP(2 * c->backoff_ms, BACKOFF_MS_MIN, BACKOFF_MS_MAX);
    int64_t pause_ms = MAX(c->backoff_ms, MIN(at_least_ms, RETRY_AFTER_MS_MAX));
    c->resume_ms = MAX(c->resume_ms, now_ms + pause_ms);
}

static size_t runs_max(const struct consumer *c) {
    const struct runner_context *context = c->works->context;
    return budget_is_half_spent(BUDGET_PIPES) || budget_is_half_spent(BUDGET_CALLS) ||
                   http_client_posts_in_progress(context->targets.client) >= context->calls_max
               ? 1
               : RUNS_MAX;
}

/* Returns when to try again. If that is NEVER, a run will wake it. */
static int64_t start_runs(struct consumer *c, int64_t now_ms) {
    int64_t turn_ms = pipeline_next_call_ms(&c->pipeline, &c->works->context->targets);
    bool is_cautious = turn_ms || c->backoff_ms || c->pipeline.window_ms;
    c->gathering_max = is_cautious ? 1 : MIN(c->gathering_max, GATHERING_MAX);
    if (c->gathering_count >= c->gathering_max || c->runs.length >= runs_max(c))
        return NEVER;
    if (MAX(turn_ms, c->resume_ms) > now_ms)
        return MAX(turn_ms, c->resume_ms);
    if (budget_is_spent(BUDGET_PIPES) || budget_is_spent(BUDGET_CALLS))
        return now_ms + ROOM_RETRY_MS;
    if (!consumer_check_source(c))
        return now_ms + OBSTACLE_RETRY_MS;
    while (c->gathering_count < c->gathering_max && c->runs.length < runs_max(c))
        run_start(c, c->gathering_count == 0);
    return NEVER;
}

static void on_closed(uv_handle_t *timer) {
    struct consumer *c = CONTAINER_OF(timer, struct consumer, timer);
    g_queue_unlink(&c->works->consumers, &c->link);
    log_reader_release(&c->reader);
    g_clear_pointer(&c->source, resource_unref);
    trouble_free(&c->trouble);
    g_rc_box_release(c->counts);
    pipeline_free(&c->pipeline);
    g_free(c);
}

static void on_timer(uv_timer_t *timer) {
    struct consumer *c = CONTAINER_OF(timer, struct consumer, timer);
    diary_flush(c);
    if (c->is_retired) {
        if (c->runs.length == 0 && !c->trouble.is_telling && !c->diary.is_writing)
            uv_close((uv_handle_t *)timer, on_closed);
        return;
    }
    int64_t now_ms = clock_steady_ms();
    int64_t run_ms = start_runs(c, now_ms);
    int64_t telling_ms = trouble_tell(c, now_ms);
    if (MIN(run_ms, telling_ms) != NEVER)
        uv_timer_start(timer, on_timer, MIN(run_ms, telling_ms) - now_ms, 0);
}

void consumer_wake(struct consumer *c) {
    uv_timer_start(&c->timer, on_timer, 0, 0);
}

struct consumer *consumer_new(struct pipeworks *w, struct resource *pipe,
                              struct delivery_counts *counts) {
    struct consumer *c = g_new0(struct consumer, 1);
    c->works = w;
    c->counts = g_rc_box_acquire(counts);
    c->term = w->context->term;
    c->gathering_max = 1;
    c->link.data = c;
    g_queue_push_tail_link(&w->consumers, &c->link);
    pipeline_init(&c->pipeline, pipe);
    trouble_init(c);
    uv_timer_init(&w->context->loop->uv, &c->timer);
    consumer_wake(c);
    return c;
}

void consumer_retire(struct consumer *c) {
    c->is_retired = true;
    consumer_wake(c);
}
