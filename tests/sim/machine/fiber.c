#include "tests/sim/machine/fiber.h"

#include <errno.h>
#include <setjmp.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "tests/sim/machine/dice.h"
#include "tests/sim/machine/record.h"
#include "tests/sim/machine/sanitizer.h"

#define FIBERS_MAX 256
#define STACK_BYTES MiB
#define WAKING_US_MAX 40
/* Far more than any run needs, unless something spins. */
#define TURNS_MAX 20000000

struct fiber {
    struct process *process;
    const char *name;
    void (*run)(void *);
    void *argument;
    char *stack;
    void *sanitizer_stack;
    jmp_buf registers; /* swapcontext() would make a system call for each switch. */
    bool has_begun;
    bool has_ended;
};

/* Kept apart from the fibers, because each turn scans them all. */
static struct seat {
    int64_t wake_us;
    int64_t held_us;
    const void *channel;
    struct fiber *fiber;
} seats[FIBERS_MAX];
static size_t seat_count;
static struct seat *current;
static struct fiber *running;
static int64_t now_us;

int64_t fiber_now_us(void) {
    return now_us;
}

struct process *fiber_process(void) {
    return running->process;
}

const char *fiber_name(void) {
    return running->name;
}

static int64_t late(int64_t time_us) {
    return time_us == NEVER_US ? NEVER_US : MAX(time_us, now_us) + dice_between(1, WAKING_US_MAX);
}

struct fiber *fiber_start(struct process *process, const char *name, void (*run)(void *),
                          void *argument) {
    struct fiber *f = g_new(struct fiber, 1);
    *f = (struct fiber){.process = process, .name = name, .run = run, .argument = argument};
    f->stack = mmap(NULL, STACK_BYTES, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    ASSERT(f->stack != MAP_FAILED && seat_count < FIBERS_MAX);
    seats[seat_count++] = (struct seat){.wake_us = late(now_us), .fiber = f};
    return f;
}

static void advance(void) {
    static uint64_t turns;
    int64_t first_us = NEVER_US;
    for (struct seat *s = seats; s < seats + seat_count; s++) {
        int64_t time_us = MAX(s->wake_us, s->held_us);
        if (time_us < first_us) {
            first_us = time_us;
            current = s;
        }
    }
    ASSERT(first_us != NEVER_US);
    now_us = first_us;
    current->channel = NULL;
    running = current->fiber;
    if (++turns > TURNS_MAX)
        record_failure("the run is spinning, lately in the thread '%s'", running->name);
}

static void begin(void);

/* `left` is NULL if the fiber that leaves will never be back. */
static _Noreturn void enter_running(struct fiber *left) {
    TELL_SANITIZER(__sanitizer_start_switch_fiber(left ? &left->sanitizer_stack : NULL,
                                                  running->stack, STACK_BYTES));
    if (running->has_begun)
        _longjmp(running->registers, 1);
    static ucontext_t context;
    getcontext(&context);
    context.uc_stack = (stack_t){.ss_sp = running->stack, .ss_size = STACK_BYTES};
    makecontext(&context, begin, 0);
    setcontext(&context);
    g_assert_not_reached();
}

void fiber_run_all(void) {
    advance();
    enter_running(NULL);
}

static void begin(void) {
    TELL_SANITIZER(__sanitizer_finish_switch_fiber(NULL, NULL, NULL));
    running->has_begun = true;
    running->run(running->argument);
    running->has_ended = true;
    fiber_wake(running);
    *current = seats[--seat_count];
    fiber_run_all();
}

void fiber_wait(const void *channel, int64_t deadline_us) {
    struct fiber *self = running;
    int own_errno = errno;
    current->channel = channel;
    current->wake_us = late(deadline_us);
    advance();
    if (running == self)
        return;
    if (_setjmp(self->registers) == 0)
        enter_running(self);
    TELL_SANITIZER(__sanitizer_finish_switch_fiber(self->sanitizer_stack, NULL, NULL));
    errno = own_errno;
}

void fiber_wake_at(const void *channel, int64_t time_us) {
    for (struct seat *s = seats; channel && s < seats + seat_count; s++) {
        if (s->channel == channel) {
            int64_t wake_us = late(time_us);
            s->wake_us = MIN(s->wake_us, wake_us);
        }
    }
}

void fiber_wake(const void *channel) {
    fiber_wake_at(channel, now_us);
}

void fiber_sleep(int64_t duration_us) {
    fiber_wait(NULL, now_us + duration_us);
}

void fiber_join(const struct fiber *f) {
    while (!f->has_ended)
        fiber_wait(f, NEVER_US);
}

void fiber_hold(const struct process *process, int64_t time_us) {
    for (struct seat *s = seats; s < seats + seat_count; s++) {
        if (s->fiber->process == process)
            s->held_us = late(time_us);
    }
}

void fiber_abandon(const struct process *process) {
    size_t kept = 0;
    for (size_t i = 0; i < seat_count; i++) {
        if (seats[i].fiber == running)
            current = &seats[kept];
        if (seats[i].fiber->process != process)
            seats[kept++] = seats[i];
    }
    seat_count = kept;
    if (running->process == process)
        fiber_run_all();
}
