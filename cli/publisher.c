#include "cli/publisher.h"

#include <stdio.h>

#include "cli/report.h"

/* What --json prints for an event. */
struct outcome {
    bool set;
    struct number line;
    struct publish_result result;
};

/* clang-format off */
static const struct shape shape_outcome = STRUCTURE_OF(struct outcome,
    OPTIONAL(line, "Line", shape_integer),
    OPTIONAL(result.event_id, "EventId", shape_string),
    OPTIONAL(result.sequence_number, "SequenceNumber", shape_string),
    OPTIONAL(result.success_code, "SuccessCode", shape_string),
    OPTIONAL(result.error_code, "ErrorCode", shape_string),
    OPTIONAL(result.error_message, "ErrorMessage", shape_string));
/* clang-format on */

static const char *unit(const struct publisher *p) {
    return p->from_arguments ? "argument" : "line";
}

static const struct operation *operation_for(bool is_envelope) {
    return is_envelope ? &operation_put_events : &operation_put_raw_events;
}

/* The classic API's limit is exclusive. */
static size_t bytes_max(const struct publisher *p) {
    return PUBLISH_BYTES_MAX - p->is_classic;
}

static size_t counted_bytes(const struct outgoing_event *event) {
    return event->is_envelope ? envelope_entry_bytes(&event->envelope)
                              : raw_entry_bytes(&event->raw);
}

static int check_entry(const struct operation *operation, const void *entry, struct error *error) {
    return shape_validate(shape_find_field(operation->input, SLICE("Entries"))->shape->element,
                          entry, error);
}

int publisher_check(const struct publisher *p, const struct outgoing_event *event,
                    struct error *error) {
    if (counted_bytes(event) > bytes_max(p))
        return error_set(error, EMSGSIZE, "%zu bytes, over the 1 MiB an event may have",
                         counted_bytes(event));
    if (p->is_classic)
        return check_entry(
            &operation_put_classic_events,
            &(struct classic_entry){event->envelope, .trace_header = event->trace_header}, error);
    return check_entry(operation_for(event->is_envelope), &event->raw, error);
}

static void print_outcome(const struct publisher *p, size_t number, struct publish_result result) {
    if (p->session->json)
        report_print_value(&shape_outcome,
                           &(struct outcome){.line = NUMBER((int64_t)number), .result = result});
}

static void print_failure(const struct publisher *p, size_t number, const char *code,
                          const char *message) {
    print_outcome(p, number,
                  (struct publish_result){.error_code = slice_from_string(code),
                                          .error_message = slice_from_string(message)});
}

static void account(struct publisher *p, const struct pending_event *event,
                    struct publish_result result) {
    if (p->is_classic && result.event_id.data)
        result.success_code = SLICE("PUBLISHED");
    if (!result.success_code.data) {
        p->failed++;
        complain("%s %zu was not published: %.*s", unit(p), event->number,
                 SLICE_ARGS(result.error_message));
    } else if (slice_is(result.success_code, "DEDUPLICATED")) {
        p->duplicates++;
    } else {
        p->published++;
        for (int loss = 0; loss < LOSS_COUNT; loss++)
            p->loss_counts[loss] += event->losses >> loss & 1;
    }
    print_outcome(p, event->number, result);
}

void publisher_report_stop(struct publisher *p, size_t number) {
    p->resume_number = number;
    complain("stopped: nothing from %s %zu on was published", unit(p), number);
    print_failure(p, number, "Stopped", "Nothing from here on was published");
}

/* `results` has one for each event in the batch, or is NULL if their outcome is unknown. */
static void account_for_batch(struct publisher *p, const struct publish_result *results) {
    size_t first = 0;
    size_t last = 0;
    for (size_t i = 0; i < p->pending_count; i++) {
        const struct pending_event *event = &p->pending[i];
        if (event->rejection.data) {
            account(p, event,
                    (struct publish_result){.error_code = SLICE("InvalidEvent"),
                                            .error_message = event->rejection});
        } else if (results) {
            account(p, event, *results++);
        } else {
            p->unknown++;
            first = first ?: event->number;
            last = event->number;
            print_failure(p, event->number, "OutcomeUnknown", p->session->error.text);
        }
    }
    if (!first)
        return;
    g_autofree char *range = first == last ? g_strdup_printf(" %zu", first)
                                           : g_strdup_printf("s %zu to %zu", first, last);
    complain("%s%s may or may not have been published%s", unit(p), range,
             p->repeatable_ms ? "" : "; without deduplication, sending again could store twice");
    p->resume_number = first;
    complain("stopped: nothing after %s %zu was published", unit(p), last);
}

/* Leaves in the batch only what came up to the first event that the broker refused. Returns that
 * one's number, or 0. No event that was rejected here comes before one that is sent. */
static size_t cut_at_failure(struct publisher *p, const struct publish_result *results) {
    for (size_t i = 0; i < p->count; i++) {
        if (results[i].error_code.data) {
            p->pending_count = i + 1;
            return p->pending[i].number;
        }
    }
    return 0;
}

static int send_batch(struct publisher *p) {
    struct session *s = p->session;
    struct publish_request request = {
        .bus_arn = p->bus_arn,
        .entries = LIST(p->raw, p->count),
        .deduplication = {p->deduplicate_content, SLICE("CONTENT_BASED")},
        .stops_at_failure = {p->stops_at_failure, true},
    };
    struct publish_reply reply = {0};
    struct call call = {operation_for(p->has_envelopes), &request, &reply, &p->arena,
                        .repeatable_ms = p->repeatable_ms};
    struct classic_publish_request classic = {.entries = request.entries,
                                              .stops_at_failure = request.stops_at_failure};
    if (p->is_classic) {
        call.operation = &operation_put_classic_events;
        call.input = &classic;
    }
    int r = p->count ? session_perform(s, &call) : 0;
    if (r == 0 && reply.results.count != p->count) {
        r = error_set(&s->error, EIO, "the broker gave %zu results for %zu events",
                      reply.results.count, p->count);
        call.outcome_unknown = true;
    }
    if (r < 0) {
        session_status(s, r);
        if (call.outcome_unknown)
            account_for_batch(p, NULL);
        else
            publisher_report_stop(p, p->pending[0].number);
        return r;
    }
    size_t refused = p->stops_at_failure ? cut_at_failure(p, reply.results.items) : 0;
    account_for_batch(p, reply.results.items);
    if (!refused)
        return 0;
    publisher_report_stop(p, refused);
    return -ECANCELED;
}

int publisher_flush(struct publisher *p) {
    int r = send_batch(p);
    (void)fflush(stdout);
    arena_free(&p->arena);
    p->count = p->bytes = p->pending_count = 0;
    return r;
}

static int add_pending(struct publisher *p, struct pending_event event) {
    p->pending[p->pending_count++] = event;
    bool full = p->count == (p->is_classic ? CLASSIC_ENTRIES_MAX : PUBLISH_ENTRIES_MAX) ||
                p->pending_count == G_N_ELEMENTS(p->pending);
    return full ? publisher_flush(p) : 0;
}

/* For a list of slices, or of pairs of them. */
static void keep_strings(struct arena *arena, struct list *list, size_t per_item) {
    const struct slice *given = list->items;
    struct slice *kept = list->items = ARENA_NEW(arena, struct slice, list->count * per_item);
    for (size_t i = 0; i < list->count * per_item; i++)
        kept[i] = arena_copy(arena, given[i]);
}

static void keep_system(struct arena *arena, struct system_metadata *system) {
    system->content_type = arena_copy(arena, system->content_type);
    system->group_id = arena_copy(arena, system->group_id);
    system->deduplication_id = arena_copy(arena, system->deduplication_id);
}

static struct raw_entry keep_raw(struct arena *arena, struct raw_entry entry) {
    entry.data = arena_copy(arena, entry.data);
    keep_strings(arena, &entry.metadata, 2);
    keep_system(arena, &entry.system);
    return entry;
}

static struct envelope_entry keep_envelope(struct arena *arena, struct envelope_entry entry) {
    entry.source = arena_copy(arena, entry.source);
    entry.detail_type = arena_copy(arena, entry.detail_type);
    entry.detail = arena_copy(arena, entry.detail);
    keep_strings(arena, &entry.resources, 1);
    keep_system(arena, &entry.system);
    return entry;
}

int publisher_add(struct publisher *p, size_t number, const struct outgoing_event *event) {
    bool fits = p->bytes + counted_bytes(event) <= bytes_max(p) &&
                (p->count == 0 || p->has_envelopes == event->is_envelope);
    int r = fits ? 0 : publisher_flush(p);
    if (r < 0)
        return r;
    if (p->is_classic)
        p->classic[p->count] =
            (struct classic_entry){keep_envelope(&p->arena, event->envelope), p->bus_arn,
                                   arena_copy(&p->arena, event->trace_header)};
    else if (event->is_envelope)
        p->envelopes[p->count] = keep_envelope(&p->arena, event->envelope);
    else
        p->raw[p->count] = keep_raw(&p->arena, event->raw);
    p->has_envelopes = event->is_envelope;
    p->count++;
    p->bytes += counted_bytes(event);
    return add_pending(p, (struct pending_event){number, .losses = event->losses});
}

int publisher_reject(struct publisher *p, size_t number, const char *cause) {
    return add_pending(p, (struct pending_event){number, .rejection = arena_copy(
                                                             &p->arena, slice_from_string(cause))});
}
