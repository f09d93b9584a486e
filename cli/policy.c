/* The policy of a bus of either kind, or of a queue. */
#include "broker/model/classic.h"
#include "broker/model/sharing.h"
#include "cli/bus.h"
#include "cli/queue.h"
#include "cli/queues.h"
#include "cli/resources.h"
#include "cli/text_file.h"

/* Each API keeps policies in its own way. */
struct holder {
    const char *noun;
    struct slice name;
    struct slice queue_url;
    struct policy_view request; /* A change with no document deletes the policy. */
    int (*get)(struct session *s, const struct holder *h, struct policy_view *ret);
    /* `ret` has a revision or, after a delete, a document if there was a policy. */
    int (*change)(struct session *s, const struct holder *h, struct policy_view *ret);
};

static int get_of_bus(struct session *s, const struct holder *h, struct policy_view *ret) {
    return session_call(s, &operation_get_policy, &h->request, ret);
}

static const struct operation *operation_for(const struct holder *h) {
    return h->request.document.data ? &operation_put_policy : &operation_delete_policy;
}

/* Not repeatable: a second try could conflict with the first, or find nothing to delete. */
static int change_on_bus(struct session *s, const struct holder *h, struct policy_view *ret) {
    return session_call_once(s, operation_for(h), &h->request, ret);
}

static int get_of_classic(struct session *s, const struct holder *h, struct policy_view *ret) {
    struct classic_bus_view bus = {0};
    int r = session_call(s, &operation_describe_classic_bus,
                         &(struct classic_bus_view){.name = h->name}, &bus);
    *ret = (struct policy_view){.arn = bus.arn, .document = bus.policy};
    return r;
}

static int change_on_classic(struct session *s, const struct holder *h, struct policy_view *ret) {
    struct permission change = {
        .bus = h->name, .policy = h->request.document, .removes_all = NUMBER(true)};
    return get_of_classic(s, h, ret)
               ?: session_call(s,
                               change.policy.data ? &operation_put_permission
                                                  : &operation_remove_bus_permission,
                               &change, NULL);
}

static int get_of_queue(struct session *s, const struct holder *h, struct policy_view *ret) {
    struct queue_view queue = {0};
    int r = queues_describe(s, h->queue_url, &queue);
    *ret = (struct policy_view){.arn = queues_attribute(&queue.attributes, "QueueArn"),
                                .document = queues_attribute(&queue.attributes, "Policy")};
    return r;
}

static int change_on_queue(struct session *s, const struct holder *h, struct policy_view *ret) {
    struct pair policy = {SLICE("Policy"), slice_or(h->request.document, SLICE(""))};
    struct queue_view change = {.queue_url = h->queue_url, .attributes = LIST(&policy, 1)};
    return get_of_queue(s, h, ret)
               ?: session_call(s, &operation_set_queue_attributes, &change, NULL);
}

static int open_bus(struct session *s, const char *given, struct holder *h) {
    int r = resource_open_any_bus(s, given, &h->request.arn);
    bool is_classic = resource_is_classic_bus(h->request.arn);
    h->name = resource_name(h->request.arn);
    h->get = is_classic ? get_of_classic : get_of_bus;
    h->change = is_classic ? change_on_classic : change_on_bus;
    if (is_classic && h->request.expected_revision.data)
        usage_error("a classic bus's policy has no revisions");
    return r ?: is_classic ? bus_classic_check_own(s, h->request.arn) : 0;
}

static int open_queue(struct session *s, const char *given, struct holder *h) {
    struct queue_view queue = {0};
    int r = queues_open(s, given, &queue);
    h->name = queue.name;
    h->queue_url = queue.queue_url;
    h->get = get_of_queue;
    h->change = change_on_queue;
    return r;
}

/* The document alone, so that it can be saved, edited and set again. */
static int show(struct session *s, const struct holder *h) {
    struct policy_view policy = {0};
    int r = h->get(s, h, &policy);
    if (r == 0 && !policy.document.data)
        return error_set(&s->error, ENOENT, "%s %.*s has no policy; give it one with --set FILE",
                         h->noun, SLICE_ARGS(h->name));
    if (r == 0 && s->json)
        report_print_value(operation_get_policy.output, &policy);
    else if (r == 0)
        report_print_document(policy.document);
    return r;
}

static int change(struct session *s, const struct holder *h) {
    struct policy_view reply = {0};
    int r = h->change(s, h, &reply);
    if (r < 0)
        return r;
    if (s->json)
        report_print_value(operation_for(h)->output, &reply);
    else if (h->request.document.data)
        report_print_line("Set the policy of %s %.*s%s%.*s", h->noun, SLICE_ARGS(h->name),
                          reply.revision.data ? ", as revision " : "",
                          SLICE_ARGS(slice_or(reply.revision, SLICE(""))));
    else if (reply.revision.data || reply.document.data)
        report_print_line("Deleted the policy of %s %.*s", h->noun, SLICE_ARGS(h->name));
    else
        report_print_line("The %s %.*s had no policy", h->noun, SLICE_ARGS(h->name));
    return 0;
}

static int run(bool is_bus, struct usage usage, int argc, char **argv) {
    AUTO_SESSION s = {0};
    struct holder h = {.noun = is_bus ? "bus" : "queue"};
    const char *path = NULL;
    bool is_deleting = false;
    const struct option_row options[] = {
        OPTION_TEXT("if-revision", &h.request.expected_revision, "ID",
                    "Change it only if this is its revision; " NO_POLICY " if there must be none"),
        OPTION_STRING("set", &path, "FILE", "Replace it with this one; - is standard input"),
        OPTION_FLAG("delete", &is_deleting, "Delete it"),
        SESSION_OPTIONS(s),
        {0},
    };
    usage.options = is_bus ? options : options + 1;
    const char *given = options_parse(&usage, argc, argv)[0];
    if (path && is_deleting)
        usage_error("--set and --delete exclude each other");
    if (h.request.expected_revision.data && !path && !is_deleting)
        usage_error("--if-revision needs --set or --delete");

    int r = path ? text_file_read_policy(path, &s.arena, &h.request.document, &s.error) : 0;
    r = r ?: (is_bus ? open_bus : open_queue)(&s, given, &h);
    return session_status(&s, r ?: path || is_deleting ? change(&s, &h) : show(&s, &h));
}

int bus_policy(int argc, char **argv) {
    const struct usage usage = {"BUS", 1, 1,
                                "Show, set or delete a bus's default policy.\n"
                                "What 'trestle bus share' grants is kept apart from it.",
                                .examples = WORDS("trestle bus policy orders > policy.json",
                                                  "trestle bus policy orders --set policy.json")};
    return run(true, usage, argc, argv);
}

int queue_policy(int argc, char **argv) {
    const struct usage usage = {"QUEUE", 1, 1, "Show, set or delete a queue's policy.",
                                .examples = WORDS("trestle queue policy jobs > policy.json",
                                                  "trestle queue policy jobs --set policy.json")};
    return run(false, usage, argc, argv);
}
