#include "cli/supervisor.h"

#include <inttypes.h>
#include <pthread.h>
#include <systemd/sd-daemon.h>

#include "base/clock.h"
#include "base/text.h"

#define PULSE_MS_MAX SECOND_MS
#define PULSES_PER_WATCHDOG 4
#define START_EXTENSION_US "90000000"

static const struct {
    const char *status;
    bool has_loops;
} phases[] = {
    [BROKER_RECOVERING] = {"Recovering the data folder", false},
    [BROKER_JOINING] = {"Joining the cluster", false},
    [BROKER_FETCHING] = {"Fetching a snapshot", false},
    [BROKER_REPLAYING] = {"Recovering: replaying the journal", true},
    [BROKER_LEARNING] = {"Joining the cluster: catching up", true},
    [BROKER_CUT_OFF] = {"No majority: waiting for other nodes", true},
    [BROKER_ALONE] = {"Serving", true},
    [BROKER_LEADING] = {"Serving as the leader", true},
    [BROKER_FOLLOWING] = {"Serving as a follower", true},
    [BROKER_DRAINING] = {"Draining", true},
};

static struct {
    GThread *thread; /* NULL if nobody listens. */
    GAsyncQueue *stop;
    int64_t pulse_ms;
    bool has_watchdog;
    clockid_t broker_clock;
    char *url;
    char *note;
    _Atomic enum broker_phase phase;
    _Atomic bool is_ready;
} self;

void supervisor_pulse(void) {
    if (!self.is_ready)
        sd_notify(0, "EXTEND_TIMEOUT_USEC=" START_EXTENSION_US);
    else if (self.has_watchdog)
        sd_notify(0, "WATCHDOG=1");
}

/* While a node recovers, joins or fetches a snapshot, it has no loops but the broker's own thread,
 * which is too busy to report. That it uses the processor at all shows that it does not hang. */
static void *vouch_for_broker(void *unused) {
    struct timespec before = {0};
    while (!g_async_queue_timeout_pop(self.stop, self.pulse_ms * 1000)) {
        struct timespec used = before;
        clock_gettime(self.broker_clock, &used);
        enum broker_phase phase = self.phase; /* GCC reads an atomic subscript as a plain one. */
        if (!phases[phase].has_loops && memcmp(&used, &before, sizeof used) != 0)
            supervisor_pulse();
        before = used;
    }
    return NULL;
}

/* A line feed would start another message, and systemd drops a status that is not UTF-8. */
static void send_status(const char *bytes) {
    g_autofree char *valid = g_utf8_make_valid(bytes, -1);
    AUTO_BUFFER text = {0};
    text_add_printable(&text, slice_from_string(valid));
    sd_notifyf(0, "STATUS=%s", buffer_string(&text));
}

static void tell_status(void) {
    enum broker_phase phase = self.phase;
    AUTO_BUFFER text = {0};
    buffer_printf(&text, "%s", phases[phase].status);
    if (self.url && phase >= BROKER_ALONE && phase <= BROKER_FOLLOWING)
        buffer_printf(&text, " at %s", self.url);
    if (self.note)
        buffer_printf(&text, "; %s", self.note);
    send_status(buffer_string(&text));
}

int64_t supervisor_start(void) {
    if (!g_getenv("NOTIFY_SOCKET"))
        return 0;
    uint64_t watchdog_us = 0;
    self.has_watchdog = sd_watchdog_enabled(0, &watchdog_us) > 0;
    self.pulse_ms = PULSE_MS_MAX;
    if (self.has_watchdog)
        self.pulse_ms = CLAMP((int64_t)(watchdog_us / 1000 / PULSES_PER_WATCHDOG), 1, PULSE_MS_MAX);
    pthread_getcpuclockid(pthread_self(), &self.broker_clock);
    self.stop = g_async_queue_new();
    self.thread = g_thread_new("supervisor", vouch_for_broker, NULL);
    tell_status();
    return self.pulse_ms;
}

void supervisor_finish(const struct error *failure) {
    if (!self.thread)
        return;
    g_async_queue_push(self.stop, &self);
    g_thread_join(g_steal_pointer(&self.thread));
    g_async_queue_unref(self.stop);
    g_free(self.url);
    g_free(self.note);
    g_autofree char *failed = failure ? g_strconcat("Failed: ", failure->text, NULL) : NULL;
    send_status(failed ?: "Stopped");
}

void supervisor_ready(const char *url) {
    if (!self.thread)
        return;
    self.url = g_strdup(url);
    tell_status();
    sd_notify(0, "READY=1");
    self.is_ready = true;
}

void supervisor_enter(enum broker_phase phase) {
    if (!self.thread || phase == self.phase)
        return;
    self.phase = phase;
    if (phase == BROKER_DRAINING)
        sd_notify(0, "STOPPING=1");
    tell_status();
}

/* A reload ends with READY=1, which must not be said of a node that starts or stops. */
static bool may_tell_reload(void) {
    return self.is_ready && self.phase != BROKER_DRAINING;
}

void supervisor_begin_reload(void) {
    g_clear_pointer(&self.note, g_free);
    if (may_tell_reload())
        sd_notifyf(0, "RELOADING=1\nMONOTONIC_USEC=%" PRId64, g_get_monotonic_time());
}

void supervisor_note(const char *note) {
    if (self.thread)
        self.note = g_strdup(note);
}

void supervisor_end_reload(void) {
    tell_status();
    if (may_tell_reload())
        sd_notify(0, "READY=1");
}
