/* What `trestle bus` does differently for a classic bus. */
#include "broker/model/classic.h"
#include "cli/bus.h"
#include "cli/resources.h"
#include "cli/steps.h"
#include "cli/tags.h"

int bus_classic_describe(struct session *s, struct slice arn, struct report *report) {
    struct classic_bus_view view = {0};
    int r = session_call(s, &operation_describe_classic_bus,
                         &(struct classic_bus_view){.name = arn}, &view);
    if (r == 0)
        report_add(report, operation_describe_classic_bus.output, &view);
    return r;
}

int bus_classic_check_own(struct session *s, struct slice arn) {
    struct slice own = {0};
    int r = resource_find_classic_bus(s, arena_copy(&s->arena, resource_name(arn)).data, &own);
    if (r == -FAULT_NOT_FOUND || (r == 0 && !slice_equal(own, arn)))
        return error_set(&s->error, ENOENT,
                         "this account has no bus %.*s; see 'trestle bus list --classic'",
                         SLICE_ARGS(arn));
    return r;
}

int bus_classic_create(struct session *s, const struct bus_changes *c, struct slice *ret_arn) {
    struct classic_bus_view created = {0};
    struct classic_bus_view bus = {
        .name = c->bus.name,
        .description = c->bus.description,
        .kms_key = c->bus.encryption.kms_key,
        .tags = tags_to_classic(c->tagging.tags, &s->arena),
    };
    int r = session_call_once(s, &operation_create_classic_bus, &bus, &created);
    *ret_arn = created.arn;
    return r;
}

int bus_classic_delete(struct session *s, struct slice arn) {
    struct classic_bus_view bus = {.name = resource_name(arn)};
    int r = bus_classic_check_own(s, arn)
                ?: session_call_once(s, &operation_delete_classic_bus, &bus, NULL);
    if (r == 0 && s->json)
        report_print_value(operation_delete_classic_bus.input, &bus);
    else if (r == 0)
        report_print_line("Deleted classic bus %.*s", SLICE_ARGS(bus.name));
    return r;
}

int bus_classic_update(struct session *s, struct slice arn, const struct bus_changes *c) {
    struct bus_settings settings = c->settings;
    settings.arn = arn;
    settings.retention_days = c->bus.storage.retention_days;
    struct classic_bus_view bus = {.name = resource_name(arn), .description = c->bus.description};
    if (c->bus.encryption.set)
        bus.kms_key = slice_or(c->bus.encryption.kms_key, SLICE(""));
    struct tagging tagging = c->tagging;
    tagging.arn = arn;
    tagging.tags = tags_to_classic(c->tagging.tags, &s->arena);

    /* UpdateEventBus takes a name, which for another account's bus would mean one of the caller's.
     * So the settings, which only the owner may see, come first. */
    const struct step steps[] = {
        {settings.retention_days.set || settings.deduplication_window_s.set, "the retention",
         &operation_update_bus_settings, &settings},
        {bus.description.data || bus.kms_key.data, "the description and key",
         &operation_update_classic_bus, &bus},
        {tagging.keys.set, "removing tags", &operation_untag_classic, &tagging},
        {tagging.tags.set, "setting tags", &operation_tag_classic, &tagging},
    };
    struct classic_bus_view old = {0};
    size_t passed = 0;
    int r =
        session_call(s, &operation_describe_bus_settings, &(struct arn_request){.arn = arn}, NULL)
            ?: session_call(s, &operation_describe_classic_bus,
                            &(struct classic_bus_view){.name = arn}, &old);
    bus.dead_letter = old.dead_letter; /* An update without them would remove them. */
    bus.log = old.log;
    r = r ?: steps_take(s, steps, G_N_ELEMENTS(steps), &passed);
    if (r < 0)
        steps_report(steps, passed);
    return r;
}

static void print_table(const struct list *buses) {
    AUTO_TABLE table = {0};
    REPORT_ROW(&table, SLICE("NAME"), SLICE("DESCRIPTION"));
    for (size_t i = 0; i < buses->count; i++) {
        const struct classic_bus_view *bus = (struct classic_bus_view *)buses->items + i;
        REPORT_ROW(&table, bus->name, bus->description);
    }
    report_print_table(&table);
}

int bus_classic_list(struct session *s) {
    return resource_print_list(s, &operation_list_classic_buses, (struct list_request){0},
                               print_table);
}
