#include "broker/census/violations.h"

#include "broker/state/contract.h"

struct inspection {
    const struct contract *contract;
    struct event_ids ids; /* Stand-ins, as when an event is rejected. */
    struct event_view view;
};

static void *begin(struct catalog *catalog, const struct resource *bus) {
    if (!contract_reaches(bus->contract, CONTRACT_REPORT))
        return NULL;
    struct inspection *i = g_new0(struct inspection, 1);
    i->contract = bus->contract;
    contract_init_ids(&i->ids);
    i->view = (struct event_view){&i->ids, bus->record.number, bus->record.region, 0};
    return i;
}

static struct slice inspect(void *inspection, const struct event *event, struct event_label label,
                            struct arena *arena) {
    const struct inspection *i = inspection;
    struct breach breach = {0};
    if (event->record->offset >= i->contract->record.first_offset)
        contract_find_breach(i->contract, event, &i->view, CONTRACT_REPORT, NULL, arena, &breach);
    return breach.text;
}

static void end(void *inspection) {
    struct inspection *i = inspection;
    event_ids_free(&i->ids);
    g_free(i);
}

const struct census_inspector violation_inspector = {begin, inspect, end};
