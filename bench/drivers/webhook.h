/* An HTTP server on the links' loop that gives each request's body to an audit, and answers 200. */
#pragma once

#include "bench/audit.h"

struct webhook *webhook_open(struct audit *audit);
void webhook_close(struct webhook *w);

/* The caller frees it. */
char *webhook_url(const struct webhook *w);
