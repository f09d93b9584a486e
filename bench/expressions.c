#include "bench/expressions.h"

#include <inttypes.h>
#include <math.h>
#include <signal.h>
#include <sys/prctl.h>
#include <time.h>
#include <yyjson.h>

#include "base/arena.h"
#include "base/text.h"
#include "bench/fail.h"
#include "broker/jsonata/jsonata.h"

#define GENERATED_EVENTS 1000

G_DEFINE_AUTOPTR_CLEANUP_FUNC(yyjson_doc, yyjson_doc_free)

/* They name fields of the benchmark's events, of AWS's and of GitHub's, and bear their absence. */
static const struct expression {
    const char *name, *source;
} expressions[] = {
    {"pick", "$events.Data.{'id': id, 'type': type, 'action': action, 'user': sender.login, "
             "'repository': repository.full_name, 'region': Records[0].awsRegion}"},
    {"message",
     "($e := $events.Data; $e.repository ? $e.sender.login & ' ' & $e.action & ' in ' "
     "& $e.repository.name : 'Event ' & $string($e.id) & ' from ' & $string($e.source))"},
    {"wrap", "{'version': 2, 'group': $events.SystemMetadata.EventGroupId, 'body': $events.Data}"},
    {"merge", "$merge([$events.Data, {'stage': 'production', 'checked': true}])"},
    {"sift", "$sift($events.Data, function($v, $k) { $type($v) != 'object' and $k != 'data' })"},
    {"each", "[$each($events.Data, function($v, $k) { {'name': $uppercase($k), "
             "'type': $type($v)} })]"},
    {"list", "$events.Data.{'count': $count(Records), 'records': [Records[eventSource].{"
             "'from': eventSource, 'name': eventName}], 'labels': $join([*.labels.name], ',')}"},
    {"redact", "$events.Data ~> |$|{'redacted': true}, ['sender', 'headers', 'data']|"},
};

/* As a transformer is given it. */
static void add_input(struct buffer *lines, struct slice event) {
    buffer_printf(lines,
                  "{\"Data\":%.*s,\"Metadata\":{},\"SystemMetadata\":{\"EventGroupId\":\"g\"}}\n",
                  SLICE_ARGS(event));
}

static void generate_inputs(const struct events *events, struct buffer *lines) {
    struct stencil stencil;
    stencil_init(&stencil, events, NULL, NULL);
    for (uint64_t number = 0; number < GENERATED_EVENTS; number++) {
        AUTO_BUFFER text = {0};
        struct event event;
        events_make(events, number, &event);
        stencil_add(&stencil, &event, &text);
        add_input(lines, buffer_slice(&text));
    }
    stencil_free(&stencil);
}

struct contest {
    const struct trial *trial;
    const struct expression *expression;
    const GArray *inputs; /* struct slice */
    struct jsonata *compiled;
    struct jsonata_machine *machine;
};

static struct jsonata_result evaluate(const struct contest *c, struct slice input) {
    struct jsonata_result result;
    struct jsonata_error error;
    jsonata_reset(c->machine, 0);
    if (jsonata_bind(c->machine, "events", input, &error) < 0 ||
        jsonata_evaluate(c->machine, c->compiled, JSONATA_LIMITS, &result, &error) < 0)
        fail("the expression %s failed with %s: %s", c->expression->name, error.code, error.text);
    return result;
}

static double cpu_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static double own_rate(const struct contest *c) {
    const struct settings *s = c->trial->settings;
    uint64_t count = 0;
    double start = cpu_seconds(), seconds;
    do {
        for (guint i = 0; i < c->inputs->len; i++, count++)
            evaluate(c, g_array_index(c->inputs, struct slice, i));
        seconds = cpu_seconds() - start;
    } while (seconds < s->seconds || count < s->count);
    return (double)count / seconds;
}

/* So that 2.0 equals 2. A document's values lie one after another. */
static yyjson_doc *read_with_doubles(struct slice json) {
    yyjson_doc *doc = yyjson_read(json.data, json.size, 0);
    for (size_t i = 0; i < yyjson_doc_get_val_count(doc); i++) {
        yyjson_val *value = yyjson_doc_get_root(doc) + i;
        if (yyjson_is_num(value))
            yyjson_set_real(value, yyjson_get_num(value));
    }
    return doc;
}

/* `theirs` has a line for each input: JSON, or nothing for no value. */
static void compare_results(const struct contest *c, struct slice theirs) {
    for (guint i = 0; i < c->inputs->len; i++) {
        struct jsonata_result result = evaluate(c, g_array_index(c->inputs, struct slice, i));
        struct slice line = slice_split(&theirs, '\n');
        AUTO_BUFFER own = {0};
        if (result.kind != JSONATA_NOTHING)
            (result.kind == JSONATA_STRING ? text_add_json_string : buffer_add)(&own, result.text);
        g_autoptr(yyjson_doc) a = read_with_doubles(buffer_slice(&own));
        g_autoptr(yyjson_doc) b = read_with_doubles(line);
        if (!line.data || ((own.size || line.size) &&
                           !yyjson_equals(yyjson_doc_get_root(a), yyjson_doc_get_root(b))))
            fail("npm's jsonata gives another result for the expression %s on event %u",
                 c->expression->name, i + 1);
    }
}

static void end_with_parent(void *unused) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
}

/* Each expression gets a process of its own, in which the JIT compiler sees no other. */
static double peer_rate(const struct contest *c, const char *inputs_path) {
    const struct settings *s = c->trial->settings;
    char seconds[G_ASCII_DTOSTR_BUF_SIZE];
    g_ascii_dtostr(seconds, sizeof seconds, s->seconds);
    g_autofree char *count = g_strdup_printf("%" PRIu64, s->count);
    const char *arguments[] = {
        s->jsonata_peer, c->expression->source, inputs_path, seconds, count, NULL};
    g_autofree char *output = NULL;
    GError *error = NULL;
    int status;
    if (!g_spawn_sync(NULL, (char **)arguments, NULL, 0, end_with_parent, NULL, &output, NULL,
                      &status, &error) ||
        !g_spawn_check_wait_status(status, &error))
        fail("%s failed: %s", s->jsonata_peer, error->message);
    struct slice results = slice_from_string(output);
    slice_split(&results, '\n');
    compare_results(c, results);
    return g_ascii_strtod(output, NULL);
}

void expressions_run(struct trial *t) {
    const struct settings *s = t->settings;
    AUTO_BUFFER inputs = {0};
    for (size_t i = 0; s->expression_samples && i < s->expression_samples->len; i++)
        add_input(&inputs, slice_from_string(s->expression_samples->pdata[i]));
    if (!s->expression_samples)
        generate_inputs(t->system.events, &inputs);
    g_autofree char *path = g_build_filename(t->system.server->folder, "inputs.jsonl", NULL);
    GError *error = NULL;
    if (s->jsonata_peer && !g_file_set_contents(path, inputs.data, (gssize)inputs.size, &error))
        fail("%s", error->message);

    /* Neither side is timed while it finds the lines. */
    g_autoptr(GArray) lines = g_array_new(false, false, sizeof(struct slice));
    for (struct slice rest = buffer_slice(&inputs); rest.size;) {
        struct slice line = slice_split(&rest, '\n');
        g_array_append_val(lines, line);
    }

    const size_t count = G_N_ELEMENTS(expressions);
    double own_mean = 1, peer_mean = 1, least = NAN;
    for (size_t i = 0; i < count; i++) {
        struct contest c = {t, &expressions[i], lines, NULL, jsonata_machine_new()};
        struct jsonata_error cause;
        if (jsonata_compile(slice_from_string(c.expression->source), &c.compiled, &cause) < 0)
            fail("the expression %s is refused: %s", c.expression->name, cause.text);
        double own = own_rate(&c), peer = s->jsonata_peer ? peer_rate(&c, path) : NAN;
        if (s->jsonata_peer)
            remark("%-8s %9.0f a second, npm %7.0f: %5.1fx", c.expression->name, own, peer,
                   own / peer);
        own_mean *= pow(own, 1.0 / (double)count);
        peer_mean *= pow(peer, 1.0 / (double)count);
        least = fmin(least, own / peer);
        jsonata_machine_free(c.machine);
        jsonata_free(c.compiled);
    }
    double *metrics = t->outcome.metrics;
    metrics[METRIC_EVALUATIONS] = own_mean;
    metrics[METRIC_NPM_EVALUATIONS] = peer_mean;
    metrics[METRIC_TIMES_NPM] = own_mean / peer_mean;
    metrics[METRIC_LEAST_TIMES_NPM] = least;
}
