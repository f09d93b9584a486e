/* Stands a function of ours in for a library's. The symbol is hidden, so the daemon's code, which
 * is linked statically, binds to it, while shared libraries keep the real one.
 *
 *   FAKE(int, close)(int fd) { ... }
 *
 * The compiler checks it against the library's own declaration. */
#pragma once

#include <errno.h>

#define FAKE(result, name)                                                                         \
    __attribute__((visibility("hidden"))) __typeof__(name) fake_##name __asm__(#name);             \
    result fake_##name

/* For a fake system call to return. */
static inline int fail_with(int code) {
    errno = code;
    return -1;
}
