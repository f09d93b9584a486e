#include "cli/queues.h"

#include "cli/accounts.h"
#include "cli/names.h"

static bool is_arn(const char *given) {
    return g_str_has_prefix(given, "arn:");
}

static bool is_url(const char *given) {
    return strstr(given, "://");
}

struct slice queues_name_in(struct slice arn_or_url) {
    size_t start = arn_or_url.size;
    while (start > 0 && arn_or_url.data[start - 1] != ':' && arn_or_url.data[start - 1] != '/')
        start--;
    return slice_make(arn_or_url.data + start, arn_or_url.size - start);
}

struct slice queues_check_name(const char *given) {
    if (!g_regex_match_simple("^(queue:|arn:[a-z0-9-]+:sqs:[a-z0-9-]+:[0-9]{12}:|"
                              "https?://[!-~]+/[0-9]{12}/)?"
                              "([A-Za-z0-9_-]{1,80}|[A-Za-z0-9_-]{1,75}\\.fifo)\\z",
                              given, G_REGEX_RAW, 0))
        usage_error(
            "'%s' is not a queue's name, ARN or URL: a name has up to 80 ASCII letters, digits, "
            "'-' and '_', and may end in .fifo",
            given);
    return queues_name_in(slice_from_string(given));
}

struct slice queues_attribute(const struct list *attributes, const char *name) {
    return query_find_field(attributes, name); /* A decoded map is sorted pairs, as a form is. */
}

int queues_describe(struct session *s, struct slice url, struct queue_view *ret) {
    struct queue_view request = {.queue_url = url, .attribute_names = LIST(&SLICE("All"), 1)};
    int r = session_call(s, &operation_get_queue_attributes, &request, ret);
    ret->queue_url = url;
    ret->name = queues_name_in(url);
    return r;
}

static int explain_absence(struct session *s, const char *given) {
    error_format(&s->error, ENOENT, "there is no queue '%s'; see 'trestle queue list'", given);
    return names_suggest(s, "QUEUE", given);
}

static int locate(struct session *s, const char *given, struct queue_view *ret) {
    struct queue_view request = {.name = queues_check_name(given)};
    if (is_arn(given))
        request.owner = accounts_id_in(slice_from_string(given));
    int r = is_url(given) ? 0 : session_call(s, &operation_get_queue_url, &request, ret);
    if (is_url(given))
        ret->queue_url = slice_from_string(given);
    ret->name = request.name;
    return r == -FAULT_NO_SUCH_QUEUE ? explain_absence(s, given) : r;
}

int queues_find(struct session *s, const char *given, struct queue_view *ret) {
    int r = locate(s, given, ret);
    if (r == 0)
        r = queues_describe(s, ret->queue_url, ret);
    if (r == -FAULT_NO_SUCH_QUEUE ||
        (r == 0 && is_arn(given) &&
         !slice_is(queues_attribute(&ret->attributes, "QueueArn"), given)))
        return explain_absence(s, given);
    return r;
}

int queues_open(struct session *s, const char *given, struct queue_view *ret) {
    queues_check_name(given);
    int r = session_open(s);
    if (r < 0)
        return r;
    /* Only the attributes tell whether an ARN's region is this broker's. */
    return is_arn(given) ? queues_find(s, given, ret) : locate(s, given, ret);
}

int queues_find_arn(struct session *s, const char *given, struct slice *ret) {
    queues_check_name(given);
    if (is_arn(given)) {
        *ret = slice_from_string(given);
        return 0;
    }
    struct queue_view queue = {0};
    int r = queues_find(s, given, &queue);
    if (r == 0)
        *ret = queues_attribute(&queue.attributes, "QueueArn");
    return r;
}
