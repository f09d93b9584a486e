#include "cli/publishing.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/interrupt.h"
#include "cli/progress.h"
#include "cli/resources.h"

int publishing_open(struct publishing *job, const char *bus, const char *file) {
    struct publisher *p = &job->publisher;
    bool is_named = file && !g_str_equal(file, "-");
    job->input.fd = is_named ? open(file, O_RDONLY | O_CLOEXEC) : STDIN_FILENO;
    if (job->input.fd < 0)
        return error_set_errno(&p->session->error, "cannot open %s", file);
    int r = resource_open_any_bus(p->session, bus, &p->bus_arn);
    p->is_classic = r == 0 && resource_is_classic_bus(p->bus_arn);
    return r;
}

/* Half of the window is left as a margin for the time that the last try takes to arrive. Only a
 * bus's owner can see the window, so others never send a batch twice. */
static int learn_window(struct publisher *p) {
    struct bus_settings settings = {0};
    int r = session_call(p->session, &operation_describe_bus_settings,
                         &(struct arn_request){.arn = p->bus_arn}, &settings);
    p->repeatable_ms = settings.deduplication_window_s.value * SECOND_MS / 2;
    return r == -FAULT_ACCESS_DENIED ? 0 : r;
}

static enum input_result next_event(struct publishing *job, struct arena *arena,
                                    struct outgoing_event *ret, struct error *error) {
    struct slice json = {0};
    enum input_result result;
    do
        result = event_input_next(&job->input, &json, error);
    while ((result == INPUT_EVENT || result == INPUT_BAD) && job->input.number < job->first_number);
    if (result == INPUT_EVENT) {
        int r = job->convert(job->context, json, arena, ret, error)
                    ?: publisher_check(&job->publisher, ret, error);
        result = r == 0 ? INPUT_EVENT : r == -ECANCELED ? INPUT_UNUSABLE : INPUT_BAD;
    }
    return result == INPUT_BAD && job->publisher.stops_at_failure ? INPUT_UNUSABLE : result;
}

/* Returns whether it got to the end of the input. It has reported whatever stopped it. */
static bool publish_all(struct publishing *job, struct progress *progress) {
    struct publisher *p = &job->publisher;
    struct event_input *in = &job->input;
    int r = 0;
    while (r == 0 && !interrupt_requested()) {
        AUTO_ARENA arena = {0};
        struct outgoing_event event;
        struct error error;
        switch (next_event(job, &arena, &event, &error)) {
        case INPUT_EVENT:
            r = publisher_add(p, in->number, &event);
            break;
        case INPUT_BAD:
            r = publisher_reject(p, in->number, error.text);
            break;
        case INPUT_IDLE:
            r = publisher_flush(p);
            if (r == 0)
                interrupt_wait(in->fd, -1);
            break;
        case INPUT_UNUSABLE:
            if (publisher_reject(p, in->number, error.text) == 0 && publisher_flush(p) == 0)
                publisher_report_stop(p, in->number);
            return false;
        case INPUT_END:
            return publisher_flush(p) == 0;
        }
        if (progress)
            progress_update(progress, in->read_bytes);
    }
    if (r == 0 && publisher_flush(p) == 0)
        publisher_report_stop(p, event_input_next_number(in));
    return false;
}

static void print_summary(const struct publishing *job) {
    const struct publisher *p = &job->publisher;
    AUTO_BUFFER rest = {0};
    if (p->duplicates)
        buffer_printf(&rest, "; %zu already there", p->duplicates);
    if (p->failed)
        buffer_printf(&rest, "; %zu failed", p->failed);
    if (p->unknown)
        buffer_printf(&rest, "; %zu in doubt", p->unknown);
    report_print_line("%s %zu event%s to %.*s%s", job->done, p->published,
                      p->published == 1 ? "" : "s", SLICE_ARGS(resource_name(p->bus_arn)),
                      buffer_string(&rest));
}

int publishing_run(struct publishing *job, bool deduplicates) {
    struct publisher *p = &job->publisher;
    struct event_input *in = &job->input;
    int r = deduplicates ? learn_window(p) : 0;
    if (r < 0)
        return session_status(p->session, r);

    bool is_typed = !in->arguments && isatty(in->fd);
    if (is_typed)
        complain("type one JSON event to a line, and Ctrl-D to end");
    struct stat file;
    struct progress progress = {.doing = job->doing};
    if (fstat(in->fd, &file) == 0 && S_ISREG(file.st_mode))
        progress.total = file.st_size;
    /* Neither Ctrl-C nor a closed output may leave it unsaid how far the input got. */
    interrupt_catch();
    (void)signal(SIGPIPE, SIG_IGN);
    bool finished = publish_all(job, in->arguments || is_typed ? NULL : &progress);
    event_input_free(in);
    if (!p->session->json)
        print_summary(job);
    return finished && p->failed == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
