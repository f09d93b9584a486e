#include "broker/delivery/packing.h"

#include "base/budget.h"
#include "base/log.h"
#include "broker/targets/rule_target.h"

static const struct {
    int64_t event_us; /* What one event may take. */
    int64_t usual_us; /* Past this on average, the next batch starts on the next tier. */
    int64_t slice_us; /* After this, others get a turn. */
    clockid_t clock;
} tiers[TIER_COUNT] = {
    [TIER_QUICK] = {2000, 200, 1000, CLOCK_MONOTONIC},
    [TIER_MILD] = {5000, 2000, 1000, CLOCK_THREAD_CPUTIME_ID},
    [TIER_SLOW] = {50000, 50000, 5000, CLOCK_THREAD_CPUTIME_ID},
    [TIER_SLOWEST] = {1000000, 900000, 5000, CLOCK_THREAD_CPUTIME_ID},
    [TIER_RUNAWAY] = {1000000, INT64_MAX, 5000, CLOCK_THREAD_CPUTIME_ID},
};

/* Of a call's events and parameters as they are made, whatever the target takes. */
#define PACKED_BYTES_MAX MIN(16 * MiB, budget_left(BUDGET_CALLS) / 2)
/* Calls begin only within their share, so it takes what expressions have made to fill this much. */
#define OVERDRAWN_EIGHTHS 10

struct plan *plan_without_recipe(struct resource *subscriber) {
    struct plan *plan = g_rc_box_new0(struct plan);
    plan->subscriber = resource_ref(subscriber);
    bool is_number = text_parse_decimal(subscriber->record.account, &plan->account);
    ASSERT(is_number);
    plan->type = subscriber_target_type(&subscriber->record.subscriber);
    return plan;
}

struct plan *plan_new(struct resource *subscriber, const struct filter_version *version) {
    struct plan *plan = plan_without_recipe(subscriber);
    plan->version = version->first_offset;
    struct transformer transformer =
        plan->type->takes_raw_only ? (struct transformer){0} : version->transformer;
    struct error error;
    if ((subscriber->record.subscriber.part.role == RESOURCE_RULE
             ? rule_target_recipe(&plan->recipe, &subscriber->record, &error)
             : recipe_init(&plan->recipe, &transformer, &version->invoke, &error)) < 0)
        log_fatal("subscriber %.*s has an expression that this Trestle cannot read",
                  SLICE_ARGS(subscriber->record.name));
    return plan;
}

static void destroy_plan(void *pointer) {
    struct plan *plan = pointer;
    if (plan->memo)
        plan->type->forget(plan->memo);
    recipe_free(&plan->recipe);
    resource_unref(plan->subscriber);
}

void plan_unref(struct plan *plan) {
    g_rc_box_release_full(plan, destroy_plan);
}

static bool is_behind_a_failure(const struct packing *p, size_t i) {
    return p->stopped_lanes && g_hash_table_contains(p->stopped_lanes, &p->lanes[i]);
}

static void fail_item(struct packing *p, size_t i, struct call_result failure) {
    p->items[i].invoke = NULL;
    p->items[i].failure =
        memcpy(ARENA_NEW(&p->arena, struct call_result, 1), &failure, sizeof failure);
    if (!p->stopped_lanes)
        p->stopped_lanes = g_hash_table_new(g_int64_hash, g_int64_equal);
    if (p->lanes[i])
        g_hash_table_add(p->stopped_lanes, &p->lanes[i]);
}

/* A template fails on the same event every time. */
static struct call_result failed_expression(const struct cooking *c, const struct error *error) {
    if (c->recipe->is_classic)
        return call_failure(CALL_HOPELESS, "INPUT_TRANSFORMATION_FAILURE",
                            "the input cannot be made", slice_from_string(error->text));
    return call_failure(CALL_REFUSED, "INPUT_TRANSFORMATION_FAILURE", "an expression failed",
                        slice_from_string(error->text));
}

/* Takes the item into the call, or fails it, or ends the call before it. */
static void admit(struct packing *p, size_t i) {
    const struct target_type *type = p->plan->type;
    struct consignment *item = &p->items[i];
    size_t size = type->measure ? type->measure(item) : item->payload.size;
    if (size > type->bytes_max) {
        fail_item(p, i,
                  call_failure(CALL_HOPELESS, "REQUEST_TOO_LARGE",
                               "the event is too large for the target", SLICE("")));
    } else if (p->first &&
               (p->bytes + size > type->bytes_max ||
                (type->shares_parameters && !parameters_equal(p->first->invoke, item->invoke)))) {
        item->invoke = NULL;
        p->end = i;
    } else {
        p->first = p->first ?: item;
        p->bytes += size;
    }
}

static bool resolves_batch(const struct plan *plan) {
    return recipe_has_parameters(&plan->recipe) && plan->type->binds_batch &&
           !plan->recipe.is_classic;
}

static bool resolves_each(const struct plan *plan) {
    return recipe_has_parameters(&plan->recipe) && !resolves_batch(plan);
}

static int cook_item(struct packing *p, struct cooking *c, struct error *error) {
    const struct recipe *recipe = c->recipe;
    struct consignment *item = &p->items[p->next];
    const struct invoke_configuration *invoke = &recipe->invoke;
    c->input.ingestion_ms = p->times_ms[p->next];
    int r = recipe_transforms(recipe) || resolves_each(p->plan)
                ? cooking_begin(c, p->inputs[p->next], error)
                : 0;
    if (r == 0 && recipe_transforms(recipe))
        r = cooking_transform(c, item, error);
    else if (r == 0 && recipe->is_classic) /* A pipe's is not what its paths see. */
        c->payload = item->payload;
    if (r == 0 && resolves_each(p->plan))
        r = cooking_resolve(c, &invoke, error);
    if (r == 0) {
        item->invoke = invoke;
        admit(p, p->next);
    }
    return r;
}

static int cook_batch(struct packing *p, struct cooking *c, struct error *error) {
    AUTO_BUFFER events = {0};
    for (size_t i = 0; i < p->count; i++) {
        if (!p->items[i].invoke)
            continue;
        buffer_add_byte(&events, events.size == 0 ? '[' : ',');
        buffer_add(&events, p->inputs[i]);
    }
    buffer_add_byte(&events, ']');
    const struct invoke_configuration *invoke;
    int r = cooking_begin(c, buffer_slice(&events), error) ?: cooking_resolve(c, &invoke, error);
    for (size_t i = 0; r == 0 && i < p->count; i++)
        p->items[i].invoke = p->items[i].invoke ? invoke : NULL;
    return r;
}

/* The batch's own parameters come after its last event. */
static bool is_packed(const struct packing *p) {
    return p->next >= p->end && (!p->first || !p->awaits_parameters);
}

/* False if this tier is too quick for it. */
static bool take_step(struct packing *p, struct cooking *c) {
    bool is_item = p->next < p->end;
    struct error error;
    c->bytes = 0;
    int r = !is_item                          ? cook_batch(p, c, &error)
            : is_behind_a_failure(p, p->next) ? 0
                                              : cook_item(p, c, &error);
    /* What came before a failure stays in the arena too. */
    p->made_bytes += is_item ? c->bytes : 0;
    if (is_item && p->made_bytes > PACKED_BYTES_MAX)
        p->end = MIN(p->end, p->next + 1);
    if (r == -ETIME && p->tier < TIER_SLOWEST)
        return false;
    if (r == -ETIME)
        p->tier = TIER_RUNAWAY;
    if (r < 0 && is_item)
        fail_item(p, p->next, failed_expression(c, &error));
    else if (r < 0)
        p->failure = failed_expression(c, &error);
    p->awaits_parameters &= is_item;
    p->next += is_item;
    p->evaluated++;
    return true;
}

/* True once it is packed. */
static bool work(struct packing *p) {
    struct packers *packers = p->packers;
    enum tier tier = p->tier;
    if (p->can_wait && p->next == 0 && budget_is_past(BUDGET_CALLS, OVERDRAWN_EIGHTHS))
        p->end = 0;
    struct cooking c = {
        .recipe = &p->plan->recipe,
        .machine =
            tier == TIER_QUICK ? packers->machine : workshop_machine(packers->workshop, tier),
        .arena = &p->arena,
        .clock = tiers[tier].clock,
        .time_us = tiers[tier].event_us,
    };
    int64_t began_us = cooking_now_us(&c);
    int64_t spent_us = 0;
    while (!is_packed(p) && !p->is_called_off && p->tier == tier &&
           spent_us < tiers[tier].slice_us) {
        p->tier += !take_step(p, &c);
        spent_us = cooking_now_us(&c) - began_us;
    }
    jsonata_reset(c.machine, 0);
    cooking_free(&c);
    p->spent_us += spent_us;
    /* What is packed is sent whatever the budget says by then, so its copies count already. */
    budget_hold(BUDGET_CALLS, &p->held_bytes,
                (1 + (p->can_wait ? CALL_COPIES : 0)) * p->made_bytes);
    return is_packed(p) || p->is_called_off;
}

static void learn(const struct packing *p) {
    int64_t average_us = p->spent_us / (int64_t)MAX(p->evaluated, 1);
    enum tier tier = TIER_QUICK;
    while (average_us > tiers[tier].usual_us)
        tier++;
    p->plan->tier = tier;
}

static void come_back(struct task *task) {
    struct packing *p = CONTAINER_OF(task, struct packing, task);
    p->packers->away_count--;
    learn(p);
    p->on_packed(p);
}

static void post(struct packing *p, enum tier tier, void (*run)(struct task *task)) {
    p->task.run = run;
    if (tier == TIER_QUICK)
        loop_post(p->packers->loop, &p->task);
    else
        workshop_post(p->packers->workshop, tier, p->plan->account, &p->task);
}

static void go_on(struct task *task) {
    struct packing *p = CONTAINER_OF(task, struct packing, task);
    if (work(p))
        post(p, TIER_QUICK, come_back);
    else
        post(p, p->tier, go_on);
}

static struct slice
render(struct packing *p, const struct event *event, const struct event_view *view,
       void (*add)(struct buffer *, const struct event *, const struct event_view *)) {
    struct buffer *text = &p->packers->scratch;
    text->size = 0;
    add(text, event, view);
    return arena_copy(&p->arena, buffer_slice(text));
}

/* With expressions, everything is copied, since the parcels can go while they are evaluated. */
static void load_item(struct packing *p, size_t i, const struct parcel *parcel,
                      const struct event_view *view) {
    const struct recipe *recipe = &p->plan->recipe;
    struct consignment *item = &p->items[i];
    struct event event;
    event_read(&parcel->record, &event);
    p->lanes[i] = parcel->lane->key;
    if (p->inputs) {
        p->inputs[i] =
            render(p, &event, view, recipe->is_classic ? event_add_data : event_add_with_metadata);
        p->times_ms[i] = parcel->record.time_ms;
    }
    if (recipe_transforms(recipe))
        return;
    if (p->inputs && (recipe->adds_metadata || recipe->is_classic)) {
        item->payload = p->inputs[i];
    } else if (recipe->adds_metadata) {
        item->payload = render(p, &event, view, event_add_with_metadata);
    } else if (p->plan->type->takes_records) {
        item->payload = parcel->record.body;
    } else if (event.kind == EVENT_ENVELOPE) {
        item->payload = render(p, &event, view, event_add_data);
    } else {
        item->payload = p->inputs ? arena_copy(&p->arena, event.data) : event.data;
        item->form = event.kind == EVENT_BYTES ? PAYLOAD_BYTES : PAYLOAD_JSON;
    }
}

static void make_room(struct packing *p, size_t count) {
    const struct plan *plan = p->plan;
    p->end = p->count = count;
    p->items = ARENA_NEW(&p->arena, struct consignment, p->count);
    p->lanes = ARENA_NEW(&p->arena, uint64_t, p->count);
    if (recipe_transforms(&plan->recipe) || recipe_has_parameters(&plan->recipe)) {
        p->inputs = ARENA_NEW(&p->arena, struct slice, p->count);
        p->times_ms = ARENA_NEW(&p->arena, int64_t, p->count);
    }
}

static bool pack(struct packing *p) {
    const struct plan *plan = p->plan;
    for (; !p->inputs && p->next < p->end; p->next++) {
        if (is_behind_a_failure(p, p->next))
            continue;
        p->items[p->next].invoke = &plan->recipe.invoke;
        admit(p, p->next);
    }
    if (!p->inputs)
        return true;

    p->awaits_parameters = resolves_batch(plan);
    p->tier = plan->tier;
    p->packers->machine = p->packers->machine ?: jsonata_machine_new();
    if (p->tier == TIER_QUICK && work(p)) {
        learn(p);
        return true;
    }
    p->packers->away_count++;
    post(p, p->tier, go_on);
    return false;
}

bool packing_start(struct packing *p, const struct batch *batch, const struct event_view *view) {
    make_room(p, batch->count);
    p->can_wait = true;
    for (size_t i = 0; i < p->count; i++)
        load_item(p, i, batch->parcels[i], view);
    return pack(p);
}

bool packing_start_with(struct packing *p, const struct packing_input *inputs, size_t count) {
    make_room(p, count);
    for (size_t i = 0; i < count; i++) {
        p->items[i].payload = inputs[i].payload;
        p->items[i].form = inputs[i].form;
        p->lanes[i] = inputs[i].lane;
        if (p->inputs) {
            p->inputs[i] = inputs[i].json;
            p->times_ms[i] = inputs[i].time_ms;
        }
    }
    return pack(p);
}

static void screen(struct task *task) {
    struct packing *p = CONTAINER_OF(task, struct packing, task);
    if (!p->is_called_off)
        screening_finish(p->screening);
    post(p, TIER_QUICK, come_back);
}

void packing_finish_screening(struct packing *p, struct screening *screening) {
    p->screening = screening;
    p->packers->away_count++;
    post(p, TIER_CONTRACTS, screen);
}

void packing_free(struct packing *p) {
    budget_give_back(BUDGET_CALLS, p->held_bytes);
    g_clear_pointer(&p->stopped_lanes, g_hash_table_unref);
    arena_free(&p->arena);
    plan_unref(p->plan);
}
