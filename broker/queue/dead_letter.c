/* Takes failed events from a subscriber's failure list to its dead-letter queue, as AWS's record
 * with the payload added; or for a part, as the classic API does. */
#include <inttypes.h>

#include "base/log.h"
#include "broker/event/event_json.h"
#include "broker/queue/keeper_parts.h"
#include "broker/state/failure_list.h"
#include "broker/targets/queue_target.h"
#include "broker/targets/rule_target.h"

#define LETTERS_MAX 256
#define ROWS_PER_SEARCH 4096

struct search {
    const struct resource *subscriber;
    struct arena arena;
    struct failure failures[LETTERS_MAX];
    size_t count;
    uint64_t end_offset;
    uint64_t carry_count;
};

static bool collect(void *context, const struct failure *failure) {
    struct search *s = context;
    if (s->count == LETTERS_MAX)
        return false;
    if (failure->state == FAILURE_FAILED && failure->awaits_queue)
        s->failures[s->count++] = failure_copy(failure, &s->arena);
    return true;
}

static void search_list(struct state *state, void *argument) {
    struct search *s = argument;
    const struct subscriber_debt *debt = state_debt(state, s->subscriber);
    if (!debt)
        return;
    s->carry_count = debt->carry_count;
    s->end_offset = failure_list_walk(state, s->subscriber, debt->first_dead_letter_offset,
                                      OFFSET_NONE, ROWS_PER_SEARCH, collect, s);
}

struct letter {
    const struct resource_record *subscriber;
    const struct failure *failure;
    struct event event;
    struct event_view view;
    struct arena *arena;
    struct slice id;
    struct slice group_id;
    struct slice target;
    struct slice cause;
    struct slice condition;
    struct slice retries;
};

static void add_member(struct buffer *out, const char *name, struct slice value) {
    buffer_printf(out, ",\"%s\":", name);
    text_add_json_string(out, value);
}

static void write_record(const struct letter *l, struct buffer *out) {
    const struct subscriber_view *definition = &l->subscriber->subscriber.definition;
    buffer_add(out, SLICE("{\"version\":\"1.0\""));
    add_member(out, "busArn", definition->bus_arn);
    add_member(out, "subscriberArn", l->subscriber->arn);
    add_member(out, "targetArn", l->target);
    add_member(out, "errorCode", l->failure->code);
    add_member(out, "errorMessage", l->cause);
    add_member(out, "exhaustedRetryCondition", l->condition);
    buffer_printf(out, ",\"retryAttempts\":%.*s,\"failedMessages\":[{\"eventId\":\"%.*s\"",
                  SLICE_ARGS(l->retries), SLICE_ARGS(l->id));
    add_member(out, "eventGroupId", l->group_id);
    if (l->event.deduplication_id.size > 0 && !l->event.hashed)
        add_member(out, "deduplicationId", l->event.deduplication_id);
    else
        buffer_add(out, SLICE(",\"deduplicationId\":null"));
    buffer_add(out, SLICE(",\"timestamp\":\""));
    text_add_time(out, l->event.record->time_ms, TIME_MILLISECONDS);
    buffer_add_byte(out, '"');
    add_member(out, "targetRequestId", l->failure->request_id);
}

static struct message_attribute attribute_of(const char *name, struct slice text) {
    return (struct message_attribute){slice_from_string(name),
                                      {true, SLICE("String"), .text = text}};
}

static void add_payload(const struct letter *l, struct buffer *out) {
    AUTO_BUFFER data = {0};
    event_add_data(&data, &l->event, &l->view);
    buffer_add(out, message_body_for_json(buffer_slice(&data), l->arena));
}

/* With the payload if the queue takes that, and otherwise without. */
static int compose(const struct letter *l, const struct queue_settings *settings,
                   struct message *ret, struct error *error) {
    const struct subscriber_view *definition = &l->subscriber->subscriber.definition;
    struct message_attribute attributes[] = {
        attribute_of("BUS_ARN", definition->bus_arn),
        attribute_of("ERROR_CODE", l->failure->code),
        attribute_of("ERROR_MESSAGE", l->cause),
        attribute_of("EXHAUSTED_RETRY_CONDITION", l->condition),
        attribute_of("RETRY_ATTEMPTS", l->retries),
        attribute_of("SUBSCRIBER_ARN", l->subscriber->arn),
        attribute_of("TARGET_ARN", l->target),
    };
    struct queue_entry entry = {.attributes = LIST(attributes, G_N_ELEMENTS(attributes))};
    if (settings->is_fifo.value) {
        entry.group_id = message_group_for(l->group_id, l->event.record->publisher,
                                           arn_account(definition->on_failure.arn), l->arena);
        entry.deduplication_id = l->id;
    }
    AUTO_BUFFER body = {0};
    write_record(l, &body);
    size_t bare_size = body.size;
    buffer_add(&body, SLICE(",\"payload\":"));
    add_payload(l, &body);
    int r = -1;
    for (int tries = 0; r < 0 && tries < 2; tries++, body.size = bare_size) {
        buffer_add(&body, SLICE("}]}"));
        entry.body = buffer_slice(&body);
        r = message_compose(&entry, settings, l->arena, ret, &(struct slice){0}, error);
        if (r == 0)
            ret->body = arena_copy(l->arena, entry.body);
    }
    return r;
}

/* The event is the body. The attributes that tell of retries are there only if those ran out. */
static int compose_classic(const struct letter *l, const struct queue_settings *settings,
                           struct message *ret, struct error *error) {
    const struct failure *failure = l->failure;
    struct message_attribute attributes[] = {
        attribute_of("ERROR_CODE", rule_target_error_code(failure->code)),
        attribute_of("ERROR_MESSAGE", l->cause),
        attribute_of("RULE_ARN", part_owner_of(l->subscriber->arn)),
        attribute_of("TARGET_ARN", l->target),
        attribute_of("EXHAUSTED_RETRY_CONDITION", l->condition),
        attribute_of("RETRY_ATTEMPTS", l->retries),
    };
    size_t count = G_N_ELEMENTS(attributes) - (failure->is_hopeless ? 2 : 0);
    qsort(attributes, count, sizeof *attributes, compare_slices);
    AUTO_BUFFER body = {0};
    add_payload(l, &body);
    struct queue_entry entry = {.body = arena_copy(l->arena, buffer_slice(&body)),
                                .attributes = LIST(attributes, count)};
    return message_compose(&entry, settings, l->arena, ret, &(struct slice){0}, error);
}

/* A target's reply can hold characters that a message cannot. */
static struct slice clean(struct slice cause, struct arena *arena) {
    AUTO_BUFFER text = {0};
    text_add_printable(&text, cause.size > 0 ? cause : SLICE("unknown"));
    struct slice printable = buffer_slice(&text);
    if (message_text_is_allowed(printable))
        return arena_copy(arena, printable);
    g_autofree char *ascii = g_str_to_ascii(buffer_string(&text), "C");
    return arena_copy(arena, slice_from_string(ascii));
}

/* The hold's reader is at the event. */
static int write_letter(struct cargo_hold *hold, struct catalog *catalog,
                        const struct resource *subscriber, const struct failure *failure,
                        struct message *ret, struct error *error) {
    const struct resource_record *record = &subscriber->record;
    if (!hold->to)
        return error_set(error, ENOENT, "that does not exist");

    struct letter l = {
        .subscriber = record,
        .failure = failure,
        .view = {hold->ids, record->subscriber.bus, record->region, record->subscriber.live_offset},
        .arena = &hold->arena,
        .id = event_id_text(hold->ids, record->subscriber.bus, failure->offset, &hold->arena),
        .cause = clean(failure_explain(failure, subscriber, &hold->arena), &hold->arena),
        .condition =
            failure->is_aged ? SLICE("MaximumEventAgeInSeconds") : SLICE("MaximumRetryAttempts"),
        .retries = arena_printf(&hold->arena, "%" PRIu64, MAX(failure->attempts, 1) - 1),
    };
    event_read(&hold->reader.record, &l.event);
    AUTO_BUFFER group = {0};
    event_add_group_id(&group, &l.event, &l.view);
    l.group_id = arena_copy(&hold->arena, buffer_slice(&group));
    AUTO_BUFFER target = {0};
    target_add_without_secrets(&target, record->subscriber.definition.invoke.target_arn);
    l.target = buffer_slice(&target);
    return queue_authorize(catalog, subscriber, hold->to, "SendMessage", error)
               ?: (record->subscriber.part.set ? compose_classic : compose)(
                      &l, &hold->to->record.queue.settings, ret, error);
}

void keeper_send_dead_letters(struct keeper *k, const struct resource *subscriber) {
    struct slice arn = subscriber->record.subscriber.definition.on_failure.arn;
    g_autoptr(Resource) queue = arn.data ? catalog_find_arn(k->catalog, arn) : NULL;
    if (subscriber->log->is_locked || (queue && queue->log->is_locked))
        return;
    struct search search = {.subscriber = subscriber};
    keeper_look(k, search_list, &search);
    struct cargo_hold hold;
    cargo_begin(&hold, queue, k->hash_key, &k->ids);
    struct error error;
    size_t refused = 0;
    bool is_held_up = false;
    for (size_t i = 0; i < search.count; i++) {
        const struct failure *failure = &search.failures[i];
        if (!cargo_has_room(&hold)) {
            search.end_offset = MIN(search.end_offset, failure->offset);
            break;
        }
        struct message message;
        struct error cause;
        hold.reader.log = subscriber->log;
        hold.reader.offset = failure->offset;
        int r = log_reader_next(&hold.reader, &cause);
        /* A damaged block may yet be repaired, so the next search starts there. */
        if (r <= 0 && r != -ERANGE) {
            search.end_offset = MIN(search.end_offset, failure->offset);
            is_held_up = true;
            continue;
        }
        bool is_written =
            r > 0 && write_letter(&hold, k->catalog, subscriber, failure, &message, &cause) == 0;
        cargo_add(&hold, is_written ? &message : NULL, (struct claim){failure->offset, 0, 0});
        if (!is_written && refused++ == 0)
            error = cause;
    }
    cargo_finish(&hold,
                 &(struct carry_command){.cargo = CARGO_FAILURES,
                                         .source = subscriber->record.number,
                                         .end_offset = search.end_offset,
                                         .carry_count = search.carry_count},
                 &k->proposal.command);
    arena_free(&search.arena);
    if (!keeper_commit(k, NULL))
        return;
    if (!is_held_up)
        k->rest_ms = 0;
    if (refused > 0 && arn.data)
        log_warning("subscriber %.*s: %zu events stay on the failure list, since they cannot go to "
                    "%.*s: %s",
                    SLICE_ARGS(subscriber->record.name), refused, SLICE_ARGS(arn), error.text);
}
