/* Tells ThreadSanitizer what GLib's locks and reference counts put in order. They are made of
 * atomics and futexes inside the library, where it sees neither. The linker's --wrap sends the
 * daemon's calls here. */
#include <glib.h>

void tsan_acquire(void *address) __asm__("__tsan_acquire");
void tsan_release(void *address) __asm__("__tsan_release");

/* Declares real_NAME(), and begins the function that stands in for it. */
#define WRAP(type, name, ...)                                                                      \
    type real_##name(__VA_ARGS__) __asm__("__real_" #name);                                        \
    type wrap_##name(__VA_ARGS__) __asm__("__wrap_" #name);                                        \
    type wrap_##name(__VA_ARGS__)

#define ACQUIRES(name, type)                                                                       \
    WRAP(void, name, type lock) {                                                                  \
        real_##name(lock);                                                                         \
        tsan_acquire(lock);                                                                        \
    }

#define RELEASES(name, type)                                                                       \
    WRAP(void, name, type lock) {                                                                  \
        tsan_release(lock);                                                                        \
        real_##name(lock);                                                                         \
    }

ACQUIRES(g_mutex_lock, GMutex *)
RELEASES(g_mutex_unlock, GMutex *)
ACQUIRES(g_rw_lock_reader_lock, GRWLock *)
RELEASES(g_rw_lock_reader_unlock, GRWLock *)
ACQUIRES(g_rw_lock_writer_lock, GRWLock *)
RELEASES(g_rw_lock_writer_unlock, GRWLock *)

WRAP(void, g_cond_wait, GCond *cond, GMutex *mutex) {
    tsan_release(mutex);
    real_g_cond_wait(cond, mutex);
    tsan_acquire(mutex);
}

WRAP(gboolean, g_cond_wait_until, GCond *cond, GMutex *mutex, gint64 end_time) {
    tsan_release(mutex);
    gboolean is_signalled = real_g_cond_wait_until(cond, mutex, end_time);
    tsan_acquire(mutex);
    return is_signalled;
}

WRAP(void, g_once_init_leave, volatile void *location, gsize result) {
    tsan_release((void *)location);
    real_g_once_init_leave(location, result);
}

WRAP(gboolean, g_once_init_enter, volatile void *location) {
    gboolean is_first = real_g_once_init_enter(location);
    tsan_acquire((void *)location);
    return is_first;
}

static _Thread_local GDestroyNotify clear_box;

static void clear_in_order(void *box) {
    tsan_acquire(box);
    if (clear_box)
        clear_box(box);
}

WRAP(void, g_atomic_rc_box_release_full, void *box, GDestroyNotify clear) {
    tsan_release(box);
    clear_box = clear;
    real_g_atomic_rc_box_release_full(box, clear_in_order);
}

WRAP(void, g_atomic_rc_box_release, void *box) {
    wrap_g_atomic_rc_box_release_full(box, NULL);
}
