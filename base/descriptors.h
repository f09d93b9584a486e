/* The process's file descriptors. Some are kept for files and peers, and clients and calls to
 * targets each get half of the rest, so that neither can keep the broker from its disk. */
#pragma once

#include "base/macros.h"

/* Raises the limit as far as it goes, and divides it. Once, before any thread starts. */
void descriptors_claim(size_t loop_count);

/* How many sockets clients may have, and calls as many again. */
size_t descriptors_share(void);
