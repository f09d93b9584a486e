/* What `trestle source` does only for a webhook source. */
#pragma once

#include "broker/model/source.h"
#include "cli/verb.h"

/* For --webhook. */
extern const char *const webhook_senders[];

/* Completes a new source's configuration from --webhook and the secret. */
MUST_USE int webhook_prepare_create(struct invocation *in, struct webhook_configuration *webhook);

/* These are verbs' own. */
MUST_USE int webhook_finish_create(struct invocation *in);
MUST_USE int webhook_prepare_rotation(struct invocation *in);
MUST_USE int webhook_print_secret(struct invocation *in);
