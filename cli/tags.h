/* Tags on any resource, through the API that its ARN belongs to. */
#pragma once

#include "broker/model/tags.h"
#include "cli/report.h"
#include "cli/session.h"

/* Gives `struct pair`s, which borrow from the session. */
MUST_USE int tags_list(struct session *s, struct slice arn, struct list *ret);

/* As the member Tags. A denial only gets a notice on standard error. */
MUST_USE int tags_add_to_report(struct session *s, struct slice arn, struct report *report);

/* Sets the tags, which are `struct pair`s, or if there are none removes the keys. */
MUST_USE int tags_change(struct session *s, struct tagging change);

/* The `struct tag`s that the classic API has in place of pairs. */
struct list tags_to_classic(struct list pairs, struct arena *arena);
