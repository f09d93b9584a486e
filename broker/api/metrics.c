/* ListMetrics. */
#include "broker/api/handlers.h"
#include "broker/api/paging.h"
#include "broker/api/survey.h"

struct listing {
    struct survey survey;
    struct call *call;
    struct catalog_query query; /* What its tokens are good for. */
    struct buffer rows;
};

static void add_row(struct survey *s, const struct reading *r) {
    struct listing *l = CONTAINER_OF(s, struct listing, survey);
    struct resource_metrics row = r->metrics;
    call_hold(l->call, r->resource);
    row.target_arn = arena_copy(&l->call->arena, row.target_arn);
    buffer_add(&l->rows, slice_make(&row, sizeof row));
}

static void reply(struct survey *s, const struct error *error) {
    struct listing *l = CONTAINER_OF(s, struct listing, survey);
    struct call *call = l->call;
    g_autofree char *after = s->after;
    AUTO_BUFFER rows = l->rows;
    *call->error = *error;
    if (error->code) {
        call_fail(call);
        return;
    }
    struct metrics_page page = {
        .time_ms = NUMBER(clock_wall_ms()),
        .node_id = NUMBER((int64_t)call->on->api->node_id),
        .resources = LIST(rows.data, rows.size / sizeof(struct resource_metrics)),
    };
    if (after)
        page.next_token = call_make_page_token(call, &l->query, slice_from_string(after));
    call_reply(call, &page);
}

static int list_metrics(struct call *call) {
    const struct metrics_request *in = call->input;
    struct listing *l = ARENA_NEW(&call->arena, struct listing, 1);
    l->call = call;
    l->query = (struct catalog_query){RESOURCE_ACCOUNT, .account = call->account};
    int r = in->next_token.data ? call_open_page_token(call, in->next_token, &l->query) : 0;
    if (r < 0 || (r = call_reserve(call, SURVEY_BYTES)) < 0)
        return r;
    l->survey = (struct survey){
        .on = call->on,
        .kinds = SURVEYED_TRAFFIC,
        .account = call->account,
        .count_max = number_or(in->max_results, METRICS_PAGE_MAX),
        .on_reading = add_row,
        .on_done = reply,
        .after = g_strdup(l->query.after.data),
    };
    survey_start(&l->survey);
    return 0;
}

const struct handler metrics_handlers[] = {
    {&operation_list_metrics, list_metrics, RUNS_ON_LEADER, FOR_ACCOUNT, DESCRIBES},
    {0},
};
