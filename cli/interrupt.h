/* Lets a command finish its call and report before Ctrl-C ends it. */
#pragma once

#include "base/macros.h"

/* From now on the first SIGINT or SIGTERM is only noted. Repeating it ends the process. */
void interrupt_catch(void);

bool interrupt_requested(void);

/* Waits until `fd` can be read, or for `timeout_ms`, or until an interrupt. Either may be -1 for
 * none. Returns whether `fd` can be read. */
bool interrupt_wait(int fd, int timeout_ms);
