/* The calls of Redis's driver that its queue shares. */
#pragma once

#include "bench/driver.h"

void redis_start(struct system *s);

/* Each value, or head of an array, counts as a reply. */
uint32_t redis_take_replies(struct system *s, struct link *link);
