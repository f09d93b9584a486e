/* Creating, changing, describing and listing event sources of any variant. */
#include "broker/api/authority.h"
#include "broker/api/handlers.h"
#include "broker/api/paging.h"
#include "broker/api/source_variant.h"

static const struct source_variant *variant_of(const struct source_configuration *c) {
    return c->service.set   ? &source_of_service_events
           : c->partner.set ? &source_of_partner_events
                            : &source_of_webhook_events;
}

static void summarise(struct call *call, const struct resource *source, void *ret) {
    const struct resource_record *record = &source->record;
    *(struct source_view *)ret = (struct source_view){
        .arn = record->arn,
        .name = record->name,
        .account = record->account,
        .bus_arn = record->source.bus_arn,
        .type = slice_from_string(variant_of(&record->source.configuration)->type),
        .state = SLICE("ACTIVE"),
        .is_revoked = {resource_was_revoked(source), true},
        .created_ms = NUMBER(record->created_ms),
        .modified_ms = NUMBER(record->modified_ms),
    };
}

static void reply_with(struct call *call, const struct resource *source) {
    struct source_view view;
    summarise(call, source, &view);
    view.configuration = source->record.source.configuration;
    view.description = source->record.source.description;
    const struct source_variant *variant = variant_of(&view.configuration);
    if (variant->describe)
        variant->describe(call, source, &view);
    call_reply(call, &view);
}

static void finish(struct call *call) {
    reply_with(call, call->proposal.outcome.resource);
}

static int check_variant(struct call *call, const struct source_configuration *given) {
    if (shape_count_set(&shape_source_configuration, given) != 1)
        return call_refuse(call,
                           "Configuration must have exactly one of AwsServiceEventsConfiguration, "
                           "PartnerEventsConfiguration and WebhookEventsConfiguration");
    return variant_of(given)->check(call, given);
}

static int create_source(struct call *call) {
    const struct source_view *in = call->input;
    int r = check_variant(call, &in->configuration);
    if (r < 0)
        return r;
    const struct source_variant *variant = variant_of(&in->configuration);
    struct source_draft draft = {.record = &draft.command.record};
    r = call_draft(call, variant->arn_type, in->name, in->tags, in->client_token, draft.record)
            ?: call_find_bus(call, "events:CreateEventSource", in->bus_arn);
    if (r < 0)
        return r;
    draft.record->set = true;
    draft.record->source = (struct source_record){
        .set = true,
        .bus = call->resource->record.number,
        .bus_arn = in->bus_arn,
        .description = slice_unless_empty(in->description),
        .configuration = in->configuration,
    };
    return variant->configure(call, &draft)
               ?: call_commit(call, COMMAND_DEFINE, &draft.command, finish);
}

static int describe_source(struct call *call) {
    return call_describe(call, reply_with);
}

static int reconfigure(struct call *call, struct source_draft *draft,
                       const struct source_configuration *given) {
    struct source_record *source = &draft->record->source;
    const struct source_variant *variant = variant_of(&source->configuration);
    if (variant_of(given) != variant)
        return call_refuse(call, "Configuration cannot change the Type of an event source, %s",
                           variant->type);
    g_autoptr(Resource) bus = catalog_find_number(call->on->api->catalog, source->bus);
    source->configuration = *given;
    return call_authorize_also(call, "events:UpdateEventSource", source->bus_arn, bus, FOR_GRANTEE)
               ?: variant->configure(call, draft);
}

static int update_source(struct call *call) {
    const struct source_view *in = call->input;
    int r = (in->configuration.set ? check_variant(call, &in->configuration) : 0)
                ?: call_find(call, in->arn);
    if (r < 0)
        return r;
    struct source_draft draft = {
        .old = call->resource,
        .record = &draft.command.change.replacement,
        .command.change = {true, in->arn, .replacement = call->resource->record},
    };
    struct source_record *source = &draft.record->source;
    source->description = slice_unless_empty(slice_or(in->description, source->description));
    if (in->configuration.set)
        r = reconfigure(call, &draft, &in->configuration);
    return r ?: call_commit(call, COMMAND_DEFINE, &draft.command, finish);
}

static int list_sources(struct call *call) {
    return call_reply_page_on_bus(call, RESOURCE_SOURCE, sizeof(struct source_view), summarise);
}

const struct handler source_handlers[] = {
    {&operation_create_source, create_source, RUNS_CAUGHT_UP, FOR_OWNER},
    {&operation_describe_source, describe_source, RUNS_CAUGHT_UP, FOR_OWNER, DESCRIBES},
    {&operation_update_source, update_source, RUNS_CAUGHT_UP, FOR_OWNER},
    {&operation_delete_source, call_delete, RUNS_CAUGHT_UP, FOR_OWNER},
    {&operation_list_sources, list_sources, RUNS_CAUGHT_UP, FOR_ACCOUNT, DESCRIBES},
    {0},
};
