#include "broker/formats/schema_fetch.h"

#include "base/limits.h"

struct fetch {
    struct registry_call call;
    uv_timer_t deadline;
    uv_work_t work;
    struct schema *schema;
    schema_receiver *on_done;
    void *argument;
};

static void on_closed(uv_handle_t *handle) {
    g_autofree struct fetch *f = CONTAINER_OF(handle, struct fetch, deadline);
    f->on_done(f->argument, f->schema, f->schema ? NULL : &f->call.error);
    registry_call_end(&f->call);
}

static void compile(uv_work_t *work) {
    struct fetch *f = CONTAINER_OF(work, struct fetch, work);
    struct registry_call *call = &f->call;
    struct error cause;
    if (schema_compile(call->format, (const struct schema_text *)call->texts.data,
                       call->texts.size / sizeof(struct schema_text), &f->schema, &cause) < 0)
        error_format(&call->error, ENOENT, "Schema %s is not valid %s: %s", call->schema_id,
                     schema_format_name(call->format), cause.text);
}

static void on_compiled(uv_work_t *work, int status) {
    uv_close((uv_handle_t *)&CONTAINER_OF(work, struct fetch, work)->deadline, on_closed);
}

static void on_fetched(struct registry_call *call) {
    struct fetch *f = CONTAINER_OF(call, struct fetch, call);
    uv_timer_stop(&f->deadline);
    if (call->error.code)
        uv_close((uv_handle_t *)&f->deadline, on_closed);
    else
        uv_queue_work(&call->context->loop->uv, &f->work, compile, on_compiled);
}

static void on_deadline(uv_timer_t *timer) {
    struct registry_call *call = &CONTAINER_OF(timer, struct fetch, deadline)->call;
    registry_call_cancel(call);
    registry_call_fail(call, &(struct call_result){.cause = "it did not answer in time"});
    on_fetched(call);
}

void schema_fetch(struct target_context *context, const struct registry *registry,
                  const char *schema_id, schema_receiver *on_done, void *argument) {
    struct fetch *f = g_new(struct fetch, 1);
    *f = (struct fetch){.call = {.context = context, .on_done = on_fetched},
                        .on_done = on_done,
                        .argument = argument};
    struct arena *arena = &f->call.arena;
    f->call.schema_id = arena_copy(arena, slice_from_string(schema_id)).data;
    f->call.registry = (struct registry){
        .type = registry->type,
        .account = arena_copy(arena, registry->account),
        .uri = arena_copy(arena, registry->uri),
        .connection_arn = arena_copy(arena, registry->connection_arn),
    };
    uv_timer_init(&context->loop->uv, &f->deadline);
    uv_timer_start(&f->deadline, on_deadline, REGISTRY_TIMEOUT_MS, 0);
    (registry->type == REGISTRY_GLUE ? glue_start : confluent_start)(&f->call);
}
