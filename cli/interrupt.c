#include "cli/interrupt.h"

#include <poll.h>
#include <signal.h>

static volatile sig_atomic_t requested;

static void on_signal(int number) {
    requested = true;
}

void interrupt_catch(void) {
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESETHAND | SA_RESTART};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
}

bool interrupt_requested(void) {
    return requested;
}

bool interrupt_wait(int fd, int timeout_ms) {
    /* Signals are held until ppoll() begins, so that none slips in after the look at the flag. */
    sigset_t all;
    sigset_t usual;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &usual);
    struct pollfd input = {.fd = fd, .events = POLLIN};
    struct timespec timeout = {timeout_ms / 1000, timeout_ms % 1000 * 1000000L};
    bool ready = !requested && ppoll(&input, 1, timeout_ms < 0 ? NULL : &timeout, &usual) > 0;
    pthread_sigmask(SIG_SETMASK, &usual, NULL);
    return ready;
}
