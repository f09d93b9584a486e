/* AddressSanitizer must be told of stacks that change and of memory that is used again. */
#pragma once

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#define TELL_SANITIZER(call) call
#else
#define TELL_SANITIZER(call) (void)0
#endif
