/* The commands under `trestle subscriber`, and what they share. */
#pragma once

#include "cli/resources.h"

int subscriber_create(int argc, char **argv); /* subscriber_create.c */
int subscriber_update(int argc, char **argv); /* subscriber_update.c */
int subscriber_lag(int argc, char **argv);    /* subscriber_lag.c */
int subscriber_logs(int argc, char **argv);   /* subscriber_logs.c */
int subscriber_revoke(int argc, char **argv); /* subscriber_revoke.c */
int subscriber_pause(int argc, char **argv);  /* subscriber_place.c, as are the rest */
int subscriber_resume(int argc, char **argv);
int subscriber_seek(int argc, char **argv);
int subscriber_skip(int argc, char **argv);

/* Those under `trestle rule` that treat a target as a subscriber, in subscriber_lag.c. */
int rule_list(int argc, char **argv);
int rule_lag(int argc, char **argv);

/* A whole command that takes a subscriber and has no options of its own. */
int subscriber_run(int (*act)(struct session *s, struct slice arn), const char *summary,
                   const char *const *examples, int argc, char **argv);

/* Adds the subscriber's definition, settings and tags. */
MUST_USE int subscriber_describe(struct session *s, struct slice arn, struct report *report);
