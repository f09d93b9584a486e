#include "bench/fail.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/text.h"

static GRecMutex ending;
static void (*undo_all)(bool interrupted);
static sigset_t interruptions;
static _Thread_local bool is_apart;

static void *await_interruption(void *unused) {
    int number = 0;
    sigwait(&interruptions, &number);
    fail_hold();
    undo_all(true);
    _Exit(128 + number);
}

void fail_init(void (*undo)(bool interrupted)) {
    undo_all = undo;
    (void)signal(SIGPIPE, SIG_IGN);
    sigemptyset(&interruptions);
    const int numbers[] = {SIGINT, SIGTERM, SIGHUP};
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++) {
        /* One that is ignored, as under nohup, stays so. */
        struct sigaction action;
        if (sigaction(numbers[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            sigaddset(&interruptions, numbers[i]);
    }
    pthread_sigmask(SIG_BLOCK, &interruptions, NULL);
    g_thread_unref(g_thread_new("signals", await_interruption, NULL));
}

void fail_hold(void) {
    g_rec_mutex_lock(&ending);
}

void fail_release(void) {
    g_rec_mutex_unlock(&ending);
}

static void *work_apart(void *work) {
    is_apart = true;
    (*(void (**)(void))work)();
    return NULL;
}

void fail_undo_apart(void (*work)(void)) {
    g_thread_join(g_thread_new("undo", work_apart, &work));
}

__attribute__((format(printf, 1, 0))) static void print_line(const char *format,
                                                             va_list arguments) {
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    AUTO_BUFFER line = {0};
    text_add_printable(&line, slice_from_string(message));
    (void)fprintf(stderr, "trestle-bench: %s\n", buffer_string(&line));
}

void fail(const char *format, ...) {
    if (!is_apart)
        fail_hold();
    va_list arguments;
    va_start(arguments, format);
    print_line(format, arguments);
    va_end(arguments);
    if (undo_all && !is_apart)
        undo_all(false);
    _Exit(1);
}

void remark(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    print_line(format, arguments);
    va_end(arguments);
}
