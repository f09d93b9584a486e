#include "broker/api/doctor.h"

#include <inttypes.h>

#include "broker/api/cluster.h"
#include "broker/api/handlers.h"

void doctor_find(struct doctor *d, enum finding_code code, struct slice command, const char *format,
                 ...) {
#define X(code, severity) {#code, severity},
    static const char *const texts[][2] = {FINDINGS(X)};
#undef X
    if (d->findings[code].size / sizeof(struct finding) == FINDINGS_PER_CODE_MAX) {
        d->diagnosis.omitted_count.value++;
        return;
    }
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    struct arena *arena = &d->call->arena;
    struct finding finding = {
        .code = slice_from_string(texts[code][0]),
        .severity = slice_from_string(texts[code][1]),
        .arn = arena_copy(arena, d->subject.arn),
        .node_id = d->subject.node_id,
        .message = arena_copy(arena, slice_from_string(message)),
        .command = arena_copy(arena, command),
    };
    buffer_add(&d->findings[code], slice_make(&finding, sizeof finding));
}

const char *doctor_count(struct doctor *d, int64_t count, const char *one, const char *several) {
    return arena_printf(&d->arena, "%" PRId64 " %s", count, count == 1 ? one : several).data;
}

static void on_reading(struct survey *s, const struct reading *r) {
    struct doctor *d = CONTAINER_OF(s, struct doctor, survey);
    d->subject = (struct finding){.arn = r->metrics.arn};
    d->diagnosis.resource_count.value++;
    doctor_examine_resource(d, r);
    arena_free(&d->arena);
}

static void reply(struct survey *s, const struct error *error) {
    struct doctor *d = CONTAINER_OF(s, struct doctor, survey);
    g_free(s->after);
    doctor_examine_backlogs(d);
    buffer_free(&d->backlogs);
    g_hash_table_unref(d->dead_letter_arns);
    for (size_t i = 0; i < d->cluster.nodes.count; i++) {
        const struct cluster_node *node = (const struct cluster_node *)d->cluster.nodes.items + i;
        d->subject = (struct finding){.node_id = node->id};
        doctor_examine_node(d, node);
    }
    d->subject = (struct finding){0};
    doctor_examine_versions(d);
    arena_free(&d->arena);
    AUTO_BUFFER findings = {0};
    for (size_t code = 0; code < FINDING_CODES; code++) {
        buffer_add(&findings, buffer_slice(&d->findings[code]));
        buffer_free(&d->findings[code]);
    }
    d->diagnosis.findings = LIST(findings.data, findings.size / sizeof(struct finding));
    d->diagnosis.node_count =
        (struct number){d->cluster.nodes.set, (int64_t)d->cluster.nodes.count};
    *d->call->error = *error;
    if (error->code)
        call_fail(d->call);
    else
        call_reply(d->call, &d->diagnosis);
}

static void survey_account(struct call *call) {
    struct doctor *d = call->notes;
    d->dead_letter_arns = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    d->survey = (struct survey){.on = call->on,
                                .kinds = SURVEYED_ALL,
                                .account = call->account,
                                .count_max = SIZE_MAX,
                                .on_reading = on_reading,
                                .on_done = reply};
    survey_start(&d->survey);
}

static int read_cluster(struct proposal *proposal, struct node *n) {
    struct call *call = call_of(proposal);
    ((struct doctor *)call->notes)->cluster = cluster_describe(n, &call->arena);
    return 0;
}

static int diagnose(struct call *call) {
    int r = call_reserve(call, SURVEY_BYTES);
    if (r < 0)
        return r;
    struct doctor *d = call->notes = ARENA_NEW(&call->arena, struct doctor, 1);
    d->call = call;
    d->diagnosis = (struct diagnosis){.omitted_count = NUMBER(0), .resource_count = NUMBER(0)};
    if (slice_is(call->account, ROOT_ACCOUNT))
        committer_steer(call->on->api->committer, call_prepare(call, survey_account), read_cluster);
    else
        survey_account(call);
    return 0;
}

const struct handler doctor_handlers[] = {
    {&operation_diagnose, diagnose, RUNS_ON_LEADER, FOR_ACCOUNT, DESCRIBES},
    {0},
};
