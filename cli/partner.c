/* Partner event sources: `trestle partner` for the account that sends, and `trestle offer` for its
 * customer. */
#include "broker/model/partner.h"

#include "cli/accounts.h"
#include "cli/commands.h"
#include "cli/verb.h"

/* A source has one. */
static int find_customer(struct session *s, struct slice name, struct partner_source_view *ret) {
    struct page page = {0};
    int r = session_call(s, &operation_list_partner_accounts,
                         &(struct partner_source_view){.name = name}, &page);
    if (r == 0 && page.items.count > 0)
        *ret = *(struct partner_source_view *)page.items.items;
    return r;
}

static int describe_more(struct session *s, void *description, struct report *report) {
    struct partner_source_view customer = {0};
    int r = find_customer(s, ((struct partner_source_view *)description)->name, &customer);
    report_add(report, operation_list_partner_accounts.output->fields[0].shape->element, &customer);
    return r;
}

const struct kind kind_partner = {"partner", "partner event source",
                                  "NAME",    &operation_describe_partner_source,
                                  "Arn",     .describe_more = describe_more};
const struct kind kind_offer = {"offer", "offer", "OFFER", &operation_describe_offer,
                                .arn_member = "Arn"};

static int prepare_delete(struct invocation *in) {
    struct partner_source_view *source = in->request, found = {0};
    int r = find_customer(&in->session, source->name, &found);
    source->customer = found.customer;
    return r;
}

static int finish_send(struct invocation *in) {
    const struct list *results = &((struct publish_reply *)in->reply)->results;
    const struct publish_result *result =
        results->count ? results->items : &(struct publish_result){0};
    if (!result->event_id.data)
        return error_set(&in->session.error, EIO, "it was not sent: %.*s: %.*s",
                         SLICE_ARGS(result->error_code), SLICE_ARGS(result->error_message));
    if (in->session.json)
        report_print_value(shape_classic_publish_reply.fields[1].shape->element, result);
    else
        report_print_line("Sent event %.*s", SLICE_ARGS(result->event_id));
    return 0;
}

static int prepare_accept(struct invocation *in) {
    struct classic_bus_view *bus = in->request;
    bus->event_source_name = bus->name;
    return 0;
}

/* clang-format off */
#define EXAMPLE_NAME "aws.partner/payments/shop/charges"

static const struct verb partner_verbs[] = {
    {"create", "Offer an event source to an account", VERB_CREATE, &operation_create_partner_source,
     "Created", "NAME starts with aws.partner/, your account's name and a slash.",
     WORDS("trestle partner create " EXAMPLE_NAME " --account 482910375526"),
     FLAGS(FLAG("account", "ACCOUNT", "Account", "The customer (required)", accounts_find))},
    {"list", "List the event sources that you offer", VERB_LIST, &operation_list_partner_sources,
     .details = "PREFIX has at least aws.partner/, your account's name and a slash.",
     WORDS("trestle partner list aws.partner/payments/"), FLAGS(OPERAND("PREFIX", "NamePrefix")),
     COLUMNS(COLUMN("NAME", "Name"), COLUMN("ARN", "Arn"))},
    {"describe", "Show a source's customer, and whether it has accepted", VERB_DESCRIBE,
     .examples = WORDS("trestle partner describe " EXAMPLE_NAME)},
    {"send", "Send an event to a source's customer", VERB_SEND, &operation_put_partner_events,
     .examples = WORDS("trestle partner send " EXAMPLE_NAME " Paid '{\"order\": 17}'"),
     FLAGS(OPERAND("NAME", "Entries.Source"), OPERAND("DETAIL_TYPE", "Entries.DetailType"),
           OPERAND("JSON|FILE", "Entries.Detail", .read = flags_read_json)),
     .finish = finish_send},
    {"delete", "Withdraw an event source", VERB_DELETE, &operation_delete_partner_source, "Deleted",
     "The customer keeps its bus, and the events on it.",
     WORDS("trestle partner delete " EXAMPLE_NAME), .prepare = prepare_delete},
    {0},
};

static const struct verb offer_verbs[] = {
    {"list", "List the event sources that partners offer you", VERB_LIST, &operation_list_offers,
     .examples = WORDS("trestle offer list"),
     .columns = COLUMNS(COLUMN("NAME", "Name"), COLUMN("STATE", "State"),
                        COLUMN("PARTNER", "CreatedBy"), COLUMN("CREATED", "CreationTime"))},
    {"describe", "Show an offer", VERB_DESCRIBE,
     .examples = WORDS("trestle offer describe " EXAMPLE_NAME)},
    {"accept", "Take a partner's events, on a new classic bus of the offer's name", VERB_CHANGE,
     &operation_create_classic_bus, "Accepted",
     "To have them on an EventBridgeV2 bus instead, use 'trestle source create --offer'.",
     WORDS("trestle offer accept " EXAMPLE_NAME), .prepare = prepare_accept},
    {"deactivate", "Refuse a partner's events for now", VERB_CHANGE, &operation_deactivate_offer,
     "Deactivated", .examples = WORDS("trestle offer deactivate " EXAMPLE_NAME)},
    {"activate", "Take them again", VERB_CHANGE, &operation_activate_offer, "Activated",
     .examples = WORDS("trestle offer activate " EXAMPLE_NAME)},
    {0},
};
/* clang-format on */

int command_partner(int argc, char **argv) {
    return verb_dispatch(&kind_partner, partner_verbs,
                         "A partner offers an event source to another account, and sends events "
                         "once that has accepted it.",
                         argc, argv);
}

int command_offer(int argc, char **argv) {
    return verb_dispatch(&kind_offer, offer_verbs,
                         "An offer is a partner event source, as its customer sees it.", argc,
                         argv);
}
