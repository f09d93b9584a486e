/* A run's calls: each is packed, sent by its kind of target, and judged.
 *
 * Nothing says which item of an enrichment's reply stands for which message. So the messages of one
 * such call succeed or fail together, unless the target names some of them. */
#include "broker/pipes/consumer.h"
#include "broker/pipes/stage.h"
#include "broker/targets/batch_failures.h"
#include "broker/targets/forward.h"
#include "protocol/json.h"

static const struct call_result named_failure = {
    .code = "PARTIAL_BATCH_FAILURE",
    .cause = "the reply lists the message in batchItemFailures",
};

static const struct call_result bad_list = {
    .verdict = CALL_REFUSED,
    .code = "COMPUTE_EXECUTION_ERROR",
    .cause = "batchItemFailures has an itemIdentifier that is not the messageId of a message of "
             "the batch",
};

static const struct call_result too_many_items = {
    .verdict = CALL_REFUSED,
    .code = "REQUEST_TOO_LARGE",
    .cause = "the reply has more than " G_STRINGIFY(PIPE_BATCH_SIZE_MAX) " items",
};

static const struct stage_plan *stage_of(const struct run *r) {
    return &r->consumer->pipeline.stages[r->call->stage];
}

static bool carries_items(const struct run *r) {
    return r->items->len > 0;
}

static void drop_items(struct run *r) {
    g_array_set_size(r->items, 0);
    r->next_item = 0;
    arena_free(&r->item_arena);
}

static void end_call(struct run *r) {
    g_autofree struct run_call *call = g_steal_pointer(&r->call);
    shipment_free(&call->shipment);
    packing_free(&call->packing);
    g_ptr_array_unref(call->letters);
    g_free(call->inputs);
    if (r->next_item == r->items->len)
        drop_items(r);
    r->has_called = true;
    run_hold_followers(r);
    run_go_on(r);
}

/* The messages that the call is for: its own, or those that its items came of. */
static GPtrArray *list_messages(const struct run *r) {
    if (!carries_items(r))
        return g_ptr_array_ref(r->call->letters);
    GPtrArray *messages = g_ptr_array_new();
    for (guint i = 0; i < r->letters->len; i++) {
        if (letter_at(r->letters, i)->fate == LETTER_ENRICHED)
            g_ptr_array_add(messages, letter_at(r->letters, i));
    }
    return messages;
}

static bool is_no_attempt(const struct call_result *result) {
    return result->verdict == CALL_NOT_MADE || result->verdict == CALL_PUT_OFF;
}

static void fail_call(struct run *r, const struct call_result *result) {
    g_autoptr(GPtrArray) messages = list_messages(r);
    for (guint i = 0; i < messages->len; i++) {
        struct letter *letter = messages->pdata[i];
        if (is_no_attempt(result))
            letter->fate = LETTER_HELD;
        else
            run_fail_letter(r, letter, pipe_stage_name(r->call->stage), result);
    }
    r->next_item = r->items->len;
    end_call(r);
}

static bool blames_no_message(const struct call_result *result) {
    return result->verdict == CALL_REFUSED ? g_str_equal(result->code, "ACCESS_DENIED") ||
                                                 g_str_equal(result->code, "RESOURCE_NOT_FOUND")
                                           : result->verdict != CALL_HOPELESS;
}

static void take_failure(struct run *r, const struct call_result *result) {
    size_t count = r->call->letters->len;
    /* Nothing was sent, and smaller calls will find the one that cannot go. Items fail together. */
    if (result->verdict == CALL_HOPELESS && count > 1 &&
        (!carries_items(r) ||
         (g_str_equal(result->code, "REQUEST_TOO_LARGE") && !result->blames_one))) {
        r->count_max = count / 2;
        end_call(r);
        return;
    }
    if (blames_no_message(result))
        consumer_back_off(r->consumer, result->retry_after_ms);
    fail_call(r, result);
}

static void deliver_all(struct run *r, GPtrArray *messages) {
    uint64_t count = 0;
    int64_t now_ms = clock_wall_ms();
    int64_t oldest_ms = now_ms;
    for (guint i = 0; i < messages->len; i++) {
        struct letter *letter = messages->pdata[i];
        if (letter->fate != LETTER_OWED && letter->fate != LETTER_ENRICHED)
            continue;
        run_deliver_letter(r, letter);
        count++;
        oldest_ms = MIN(oldest_ms, letter->input.time_ms);
    }
    r->consumer->counts->delivered += count;
    delivery_counts_add_latency(r->consumer->counts, &r->consumer->works->context->latencies, count,
                                now_ms - oldest_ms);
    r->consumer->backoff_ms = 0;
    trouble_note_success(r->consumer);
}

/* From a FIFO queue the items make one group, unless each call is for one message. */
static void take_enrichment(struct run *r) {
    const struct pipeline *p = &r->consumer->pipeline;
    GPtrArray *messages = r->call->letters;
    const struct letter *first = messages->pdata[0];
    struct letter model = {
        .input = {.time_ms = first->input.time_ms, .lane = r->is_fifo},
        .group_id = p->batch_size == 1 ? first->group_id
                    : r->is_fifo       ? p->pipe->record.name
                                       : (struct slice){0},
    };
    struct slice reply = buffer_slice(&r->call->shipment.reply);
    if (!letters_read_reply(r->items, reply, &model, &r->item_arena)) {
        fail_call(r, &too_many_items);
        return;
    }
    run_count_bytes(r, reply.size);
    for (guint i = 0; i < messages->len; i++)
        ((struct letter *)messages->pdata[i])->fate = LETTER_ENRICHED;
    if (!carries_items(r))
        deliver_all(r, messages);
    end_call(r);
}

static bool read_named(const struct run *r, GPtrArray *messages, GPtrArray *named) {
    const struct buffer *reply = &r->call->shipment.reply;
    g_autoptr(GHashTable) by_id = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < messages->len; i++) {
        struct letter *letter = messages->pdata[i];
        g_hash_table_insert(by_id, (char *)letter->message_id.data, letter);
    }
    yyjson_doc *doc = json_read_leniently(buffer_slice(reply));
    /* A function's result that is not JSON has been judged already. */
    bool is_sound = (doc || reply->size == 0 || stage_of(r)->kind == TARGET_LAMBDA) &&
                    batch_failures_read(yyjson_doc_get_root(doc), by_id, named);
    yyjson_doc_free(doc);
    return is_sound;
}

static void take_delivery(struct run *r) {
    const struct shipment *s = &r->call->shipment;
    const char *where = pipe_stage_name(PIPE_TARGET);
    g_autoptr(GPtrArray) messages = list_messages(r);
    g_autoptr(GPtrArray) named = g_ptr_array_new();
    const struct call_result *failure =
        stage_of(r)->can_name_some && !read_named(r, messages, named) ? &bad_list : NULL;
    r->next_item += carries_items(r) ? s->count : 0;
    bool is_last = r->next_item == r->items->len;
    for (size_t i = 0; !failure && i < s->count; i++) {
        if (carries_items(r))
            failure = s->items[i].failure;
        else if (s->items[i].failure)
            run_fail_letter(r, messages->pdata[i], where, s->items[i].failure);
    }
    if (failure || (named->len > 0 && !is_last)) {
        fail_call(r, failure ?: &named_failure);
        return;
    }
    for (guint i = 0; i < named->len; i++) {
        if (((const struct letter *)named->pdata[i])->fate != LETTER_FAILED)
            run_fail_letter(r, named->pdata[i], where, &named_failure);
    }
    run_hold_followers(r);
    if (is_last)
        deliver_all(r, messages);
    /* The command that wrote them has deleted them. */
    if (s->type->write) {
        run_change_fates(r, LETTER_DELIVERED, LETTER_SETTLED);
        run_change_fates(r, LETTER_FILTERED, LETTER_SETTLED);
    }
    r->count_max = MIN(2 * r->count_max, PIPE_BATCH_SIZE_MAX);
    end_call(r);
}

static void on_done(struct shipment *s, const struct call_result *result) {
    struct run *r = CONTAINER_OF(s, struct run_call, shipment)->run;
    if (result->verdict != CALL_SUCCEEDED)
        take_failure(r, result);
    else if (r->call->stage == PIPE_ENRICHMENT)
        take_enrichment(r);
    else
        take_delivery(r);
}

static void on_transferred(struct proposal *proposal) {
    struct run *r = CONTAINER_OF(proposal, struct run, proposal);
    const struct error *error = &proposal->outcome.error;
    struct call_result result =
        error->code == FAULT_INVALID_HANDLE ? lease_ran_out : forward_result(error);
    if (error->code == FAULT_THROTTLING) {
        struct call_result told = {.code = "THROTTLING"};
        g_strlcpy(told.cause, error->text, sizeof told.cause);
        text_mend_utf8(told.cause);
        trouble_note(r->consumer, pipe_stage_name(PIPE_TARGET), &told, NULL);
    }
    on_done(&r->call->shipment, &result);
}

static void add_claim(struct buffer *claims, struct buffer *notes, const struct letter *letter) {
    buffer_add(claims, slice_make(&letter->claim, sizeof letter->claim));
    buffer_add_byte(notes, (char)letter->note);
}

static void transfer(struct run *r) {
    struct shipment *s = &r->call->shipment;
    struct buffer *command = &r->proposal.command;
    struct call_result failure;
    if (!s->type->write(s, command, &failure)) {
        if (shipment_awaits_screening(s))
            packing_finish_screening(&r->call->packing, &s->screening);
        else
            take_failure(r, &failure);
        return;
    }
    AUTO_BUFFER claims = {0};
    AUTO_BUFFER notes = {0};
    AUTO_BUFFER kept = {0};
    g_autoptr(GPtrArray) messages = list_messages(r);
    bool ends_them = !carries_items(r) || r->next_item + s->count == r->items->len;
    for (guint i = 0; i < messages->len; i++) {
        const struct letter *letter = messages->pdata[i];
        if (ends_them)
            add_claim(&claims, &notes, letter);
        else
            buffer_add(&kept, slice_make(&letter->claim, sizeof letter->claim));
    }
    for (guint i = 0; i < r->letters->len; i++) {
        const struct letter *letter = letter_at(r->letters, i);
        if (letter->fate == LETTER_FILTERED)
            add_claim(&claims, &notes, letter);
    }
    ((struct command_header *)command->data)->kind = COMMAND_TRANSFER;
    struct list copied =
        LIST(ARENA_NEW(&s->arena, uint64_t, s->count), carries_items(r) ? 0 : s->count);
    for (size_t i = 0; i < copied.count; i++)
        ((uint64_t *)copied.items)[i] = s->items[i].record->offset;
    shape_to_msgpack(command_shape(COMMAND_TRANSFER),
                     &(struct transfer_command){true, r->consumer->pipeline.pipe->record.number,
                                                r->queue,
                                                slice_or(buffer_slice(&claims), SLICE("")), copied,
                                                buffer_slice(&notes), buffer_slice(&kept)},
                     command);
    run_propose(r, on_transferred);
}

/* Fails the item if it cannot be one. */
static void make_record(struct run *r, struct consignment *item, const struct letter *letter) {
    struct arena *arena = &r->call->shipment.arena;
    struct record *record = ARENA_NEW(arena, struct record, 1);
    *record = (struct record){.offset = letter->claim.id, .time_ms = letter->input.time_ms};
    item->record = record;
    struct error error;
    if (pipe_stage_make_record(pipeline_actor(&r->consumer->pipeline), item, letter->group_id,
                               record, arena, &error) == 0)
        return;
    item->failure = ARENA_NEW(arena, struct call_result, 1);
    *item->failure = call_failure(CALL_HOPELESS, "CUSTOMER_VALIDATION", error.text, SLICE(""));
}

/* Leaves in the call only what goes. Returns a failure of it all, or NULL. */
static const struct call_result *load(struct run *r) {
    struct run_call *call = r->call;
    struct shipment *s = &call->shipment;
    for (size_t i = 0; i < call->packing.count; i++) {
        struct consignment *item = &s->items[i];
        if (item->invoke)
            make_record(r, item, call->letters->pdata[i]);
        if (item->failure && carries_items(r))
            return item->failure;
        if (item->failure)
            run_fail_letter(r, call->letters->pdata[i], pipe_stage_name(call->stage),
                            item->failure);
    }
    run_hold_followers(r);
    for (size_t i = 0; i < call->packing.count; i++) {
        struct letter *letter = call->letters->pdata[i];
        if (s->items[i].invoke && letter->fate == LETTER_OWED) {
            call->letters->pdata[s->count] = letter;
            s->items[s->count++] = s->items[i];
        }
    }
    g_ptr_array_set_size(call->letters, (gint)s->count);
    return NULL;
}

static void on_packed(struct packing *packing) {
    struct run_call *call = CONTAINER_OF(packing, struct run_call, packing);
    struct run *r = call->run;
    struct pipeworks *w = r->consumer->works;
    struct plan *plan = packing->plan;
    if (r->is_cancelled) {
        end_call(r);
        return;
    }
    if (packing->screening) {
        transfer(r);
        return;
    }
    call->view = (struct event_view){w->ids, r->queue, plan->subscriber->record.region, 0};
    struct shipment *s = &call->shipment;
    *s = (struct shipment){
        .context = &w->context->targets,
        .subscriber = plan->subscriber,
        .view = &call->view,
        .type = plan->type,
        .items = packing->items,
        .is_array = stage_of(r)->is_array,
        .reads_reply = true,
        .attempt = MAX(((const struct letter *)call->letters->pdata[0])->receive_count, 1),
        .memo = recipe_has_parameters(&plan->recipe) ? NULL : &plan->memo,
        .on_done = on_done,
        .post.reply_body = call->stage == PIPE_ENRICHMENT ? &s->reply : NULL,
    };
    const struct call_result *failure = load(r);
    if (failure) {
        fail_call(r, failure);
    } else if (s->count == 0) {
        end_call(r);
    } else if (s->type->write) {
        transfer(r);
    } else if (r->is_fifo && clock_steady_ms() >= r->expiry_ms) {
        fail_call(r, &lease_ran_out); /* Another run may have its groups by now. */
    } else {
        call->is_sent = true;
        s->type->send(s);
    }
}

/* A target that can take an entry and refuse an earlier one gets one of each group. */
static GPtrArray *choose_letters(const struct run *r, const struct stage_plan *stage) {
    GArray *from = carries_items(r) ? r->items : r->letters;
    bool takes_one_each = r->is_fifo && stage->plan->type->fails_by_entry && !stage->is_array;
    g_autoptr(GHashTable) lanes =
        takes_one_each ? g_hash_table_new(g_int64_hash, g_int64_equal) : NULL;
    GPtrArray *chosen = g_ptr_array_new();
    size_t count_max = takes_one_each && carries_items(r) ? 1 : MIN(stage->count_max, r->count_max);
    for (size_t i = r->next_item; i < from->len && chosen->len < count_max; i++) {
        struct letter *letter = letter_at(from, i);
        if (letter->fate == LETTER_OWED && (!lanes || g_hash_table_add(lanes, &letter->input.lane)))
            g_ptr_array_add(chosen, letter);
    }
    return chosen;
}

bool run_start_call(struct run *r) {
    const struct stage_plan *stages = r->consumer->pipeline.stages;
    enum pipe_stage stage =
        stages[PIPE_ENRICHMENT].plan && !carries_items(r) ? PIPE_ENRICHMENT : PIPE_TARGET;
    g_autoptr(GPtrArray) letters = choose_letters(r, &stages[stage]);
    if (letters->len == 0)
        return false;
    struct run_call *call = r->call = g_new0(struct run_call, 1);
    call->run = r;
    call->stage = stage;
    call->letters = g_ptr_array_ref(letters);
    call->inputs = g_new(struct packing_input, letters->len);
    for (guint i = 0; i < letters->len; i++)
        call->inputs[i] = ((const struct letter *)letters->pdata[i])->input;
    call->packing.packers = &r->consumer->works->context->packers;
    call->packing.plan = g_rc_box_acquire(stages[stage].plan);
    call->packing.on_packed = on_packed;
    if (packing_start_with(&call->packing, call->inputs, letters->len))
        on_packed(&call->packing);
    return true;
}

/* The target may yet act on what it has been sent, so that is not offered again at once. */
void run_cancel_call(struct run *r) {
    struct run_call *call = r->call;
    call->packing.is_called_off = true;
    if (!call->is_sent)
        return;
    shipment_cancel(&call->shipment);
    for (guint i = 0; i < call->letters->len; i++)
        ((struct letter *)call->letters->pdata[i])->fate = LETTER_FAILED;
    end_call(r);
}
