/* libuv closes descriptors with a bare system call. ThreadSanitizer would miss that, and take the
 * next file with the same number for a race. So this stands in front of the C library's. */
#include <dlfcn.h>
#include <stdarg.h>
#include <sys/syscall.h>
#include <unistd.h>

long stand_in(long number, ...) __asm__("syscall");

static long (*real_syscall)(long number, ...);

__attribute__((constructor)) static void find_real_syscall(void) {
    real_syscall = dlsym(RTLD_NEXT, "syscall");
}

long stand_in(long number, ...) {
    long a[6];
    va_list arguments;
    va_start(arguments, number);
    for (int i = 0; i < 6; i++)
        a[i] = va_arg(arguments, long);
    va_end(arguments);
    if (number == SYS_close)
        return close((int)a[0]);
    if (!real_syscall) /* A library's constructor has come first. */
        find_real_syscall();
    return real_syscall(number, a[0], a[1], a[2], a[3], a[4], a[5]);
}
