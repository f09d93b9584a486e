/* Finding queues. Wherever one is asked for, it is NAME, queue:NAME, its ARN or its URL. Results
 * borrow from the session. */
#pragma once

#include "broker/model/queue.h"
#include "cli/session.h"

/* The name within any of those forms. A usage error unless a queue can have it. */
struct slice queues_check_name(const char *given);

/* Fills in the name, the URL and all the attributes of the queue at `url`. */
MUST_USE int queues_describe(struct session *s, struct slice url, struct queue_view *ret);

/* The same for a queue as it was typed. */
MUST_USE int queues_find(struct session *s, const char *given, struct queue_view *ret);

/* Opens the session, and fills in the name and URL of a queue as it was typed. A URL is taken as it
 * is, so that a key needs no leave to look at the queue. -ENOENT: there is no such queue. */
MUST_USE int queues_open(struct session *s, const char *given, struct queue_view *ret);

/* An ARN is taken as it is, whether or not its queue exists. */
MUST_USE int queues_find_arn(struct session *s, const char *given, struct slice *ret);

/* From a map of attributes. Absent if it has no such one. */
struct slice queues_attribute(const struct list *attributes, const char *name);

/* What follows the last colon of an ARN or the last slash of a URL. */
struct slice queues_name_in(struct slice arn_or_url);
