#include "cli/names.h"

#include "base/spelling.h"
#include "broker/model/account.h"
#include "broker/model/archive.h"
#include "broker/model/classic.h"
#include "broker/model/connection.h"
#include "broker/model/partner.h"
#include "broker/model/pipe.h"
#include "broker/model/rule.h"
#include "broker/model/schemas.h"
#include "broker/model/source.h"
#include "cli/queues.h"
#include "cli/resources.h"

/* The reply's first member lists the resources. Only its first page is read. */
static const struct listing {
    const char *kind;
    const struct operation *operation;
    const char *member; /* Of an item. NULL if that is a queue's URL. */
} listings[] = {
    {"BUS", &operation_list_buses, "Name"},
    {"BUS", &operation_list_classic_buses, "Name"},
    {"CLASSIC_BUS", &operation_list_classic_buses, "Name"},
    {"SUBSCRIBER", &operation_list_subscribers, "Name"},
    {"QUEUE", &operation_list_queues, NULL},
    {"ACCOUNT", &operation_list_accounts, "Name"},
    {"RULE", &operation_list_rules, "Name"},
    {"ARCHIVE", &operation_list_archives, "ArchiveName"},
    {"REPLAY", &operation_list_replays, "ReplayName"},
    {"CONNECTION", &operation_list_connections, "Name"},
    {"DESTINATION", &operation_list_destinations, "Name"},
    {"PIPE", &operation_list_pipes.operation, "Name"},
    {"EVENT_SOURCE", &operation_list_sources, "Name"},
    {"OFFER", &operation_list_offers, "Name"},
    {"REGISTRY", &operation_list_registries.operation, "RegistryName"},
    {"DISCOVERER", &operation_list_discoverers.operation, "DiscovererId"},
};

bool names_has_kind(const char *kind) {
    for (size_t i = 0; i < G_N_ELEMENTS(listings); i++) {
        if (g_str_equal(listings[i].kind, kind))
            return true;
    }
    return false;
}

/* `bus` is for a list of rules. */
static void add_names(struct session *s, const struct listing *listing, struct slice bus,
                      struct buffer *names) {
    const struct operation *operation = listing->operation;
    void *request = arena_alloc(&s->arena, operation->input->size);
    char *reply = arena_alloc(&s->arena, operation->output->size);
    if (bus.data)
        ((struct list_request *)request)->bus_arn = bus;
    struct error ignored;
    if (client_call(s->client, operation, request, &s->arena, reply, &ignored) < 0)
        return;
    const struct field *field = operation->output->fields;
    const struct list *items = (const void *)(reply + field->offset);
    size_t offset =
        listing->member
            ? shape_find_field(field->shape->element, slice_from_string(listing->member))->offset
            : 0;
    for (size_t i = 0; i < items->count; i++) {
        const char *item = shape_item(field->shape, items, i).value;
        struct slice name = *(const struct slice *)(item + offset);
        name = arena_printf(&s->arena, "%.*s",
                            SLICE_ARGS(listing->member ? name : queues_name_in(name)));
        buffer_add(names, slice_make(&name, sizeof name));
    }
}

struct list names_list(struct session *s, const char *kind) {
    struct list buses =
        g_str_equal(kind, "RULE") ? names_list(s, "CLASSIC_BUS") : LIST(&(struct slice){0}, 1);
    AUTO_BUFFER names = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(listings); i++) {
        for (size_t j = 0; j < buses.count && g_str_equal(listings[i].kind, kind); j++)
            add_names(s, &listings[i], ((struct slice *)buses.items)[j], &names);
    }
    return LIST((void *)arena_copy(&s->arena, buffer_slice(&names)).data,
                names.size / sizeof(struct slice));
}

int names_suggest(struct session *s, const char *kind, const char *given) {
    struct spelling spelling = {.given = slice_from_string(given)};
    struct list names = names_list(s, kind);
    for (size_t i = 0; i < names.count; i++)
        spelling_consider(&spelling, ((struct slice *)names.items)[i]);
    struct error cause = s->error;
    if (spelling.nearest.data && !slice_is(spelling.nearest, given))
        error_format(&s->error, cause.code, "%s. Did you mean '%s'?", cause.text,
                     spelling.nearest.data);
    return -cause.code;
}
