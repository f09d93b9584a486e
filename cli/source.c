/* EventBridgeV2's event sources. */
#include "broker/model/sharing.h"
#include "cli/commands.h"
#include "cli/members.h"
#include "cli/references.h"
#include "cli/source_webhook.h"
#include "cli/tags.h"

static int locate(struct session *s, struct identity *id) {
    if (id->is_new)
        return 0;
    struct page page = {0};
    int r = resource_list(s, &operation_list_sources, (struct list_request){.name_prefix = id->key},
                          &page);
    for (size_t i = 0; i < page.items.count; i++) {
        const struct source_view *source = (struct source_view *)page.items.items + i;
        if (slice_is(source->name, id->name)) {
            id->key = source->arn;
            return 0;
        }
    }
    if (r == -FAULT_ACCESS_DENIED)
        complain("this key cannot look an event source up by name; give its ARN");
    return r < 0 && r != -FAULT_INVALID_INPUT ? r : kind_explain_absence(s, &kind_source, id);
}

static int describe_more(struct session *s, void *description, struct report *report) {
    return tags_add_to_report(s, ((struct source_view *)description)->arn, report);
}

const struct kind kind_source = {
    "source",         "event source",   "EVENT_SOURCE", &operation_describe_source,
    "EventSourceArn", .locate = locate, describe_more};

static int read_offer(struct session *s, const char *given, struct slice *ret) {
    return kind_find_arn(s, &kind_offer, given, NULL, ret);
}

/* The options whose member depends on the variant. */
static int apply_to_variant(struct invocation *in, struct source_configuration *c) {
    struct session *s = &in->session;
    struct slice pattern = flags_text(&in->flags, "pattern");
    struct slice queue = flags_text(&in->flags, "dead-letter-queue");
    struct slice deduplicate = flags_text(&in->flags, "deduplicate-content");
    if (c->webhook.set ? pattern.data || queue.data : deduplicate.data != NULL)
        usage_error("--pattern and --dead-letter-queue are not for a webhook source, and "
                    "--deduplicate-content is for no other");
    if (deduplicate.data)
        c->webhook.deduplication = (struct deduplication_configuration){slice_is(deduplicate, "on"),
                                                                        SLICE("CONTENT_BASED")};
    struct feed_configuration *feed = c->service.set ? &c->service.feed : &c->partner.feed;
    int r = pattern.data ? flags_read_json(s, pattern.data, &feed->pattern) : 0;
    feed->pattern = slice_unless_empty(feed->pattern);
    if (queue.data)
        feed->on_failure.set = queue.size > 0;
    return r ?: queue.size > 0 ? queues_find_arn(s, queue.data, &feed->on_failure.arn) : 0;
}

static int prepare_create(struct invocation *in) {
    struct source_configuration *c = &((struct source_view *)in->request)->configuration;
    int r = webhook_prepare_create(in, &c->webhook);
    c->set = true;
    if (r == 0 && shape_count_set(&shape_source_configuration, c) != 1)
        usage_error("give one of --webhook, --service and --offer");
    return r ?: apply_to_variant(in, c);
}

/* UpdateEventSource replaces the configuration whole. */
static int prepare_update(struct invocation *in) {
    struct source_configuration *c = &((struct source_view *)in->request)->configuration;
    c->set |= flags_text(&in->flags, "pattern").data ||
              flags_text(&in->flags, "dead-letter-queue").data ||
              flags_text(&in->flags, "deduplicate-content").data;
    if (!c->set)
        return 0;
    struct list *headers = &c->webhook.metadata_headers;
    if (headers->count == 1 && ((struct slice *)headers->items)->size == 0)
        headers->count = 0;
    struct source_view old = {0};
    int r = kind_describe(&in->session, in->kind, &in->id, &old);
    members_fill(&shape_source_configuration, c, &old.configuration);
    if (r == 0 && shape_count_set(&shape_source_configuration, c) != 1)
        usage_error("those options are for another kind of source than '%s'", in->id.name);
    return r ?: apply_to_variant(in, c);
}

/* clang-format off */
#define WEBHOOK "Configuration.WebhookEventsConfiguration."
#define SETTINGS                                                                                   \
    FLAG("token-header", "NAME",                                                                   \
         WEBHOOK "AuthConfiguration.StaticTokenAuthConfiguration.TokenHttpHeader",                 \
         "The header that has a webhook's token (X-Token)"),                                       \
    FLAG("copy-header", "NAME", WEBHOOK "MetadataHttpHeaders",                                     \
         "A header to copy to a webhook event's metadata; may be repeated"),                       \
    FLAG("deduplicate-content", "on|off", NULL, "Store a webhook's repeated request once",         \
         .choices = WORDS("on", "off")),                                                           \
    FLAG("pattern", "JSON|FILE", NULL, "Of a service's or partner's events, take only these"),     \
    FLAG("dead-letter-queue", "QUEUE", NULL, "Where those go that cannot be forwarded"),           \
    DESCRIPTION_FLAG, ROLE_FLAG(WEBHOOK "RoleArn"), REQUEST_FILE_FLAG

static const struct verb verbs[] = {
    {"create", "Feed a bus from a webhook, an AWS service or a partner", VERB_CREATE,
     &operation_create_source, "Created", "A webhook's secret is generated unless it is given.",
     WORDS("trestle source create pushes --bus code --webhook github",
           "trestle source create uploads --bus files --service aws.s3",
           "trestle source create charges --bus orders --offer aws.partner/payments/shop/charges"),
     FLAGS(FLAG("bus", "BUS", "EventBusArn", "The bus to feed (required)", reference_bus),
           FLAG("webhook", "SENDER", NULL, "Take POSTs, and check them as this sender's",
                .choices = webhook_senders),
           FLAG("service", "NAME", "Configuration.AwsServiceEventsConfiguration.AwsService",
                "Take this service's events from the classic default bus"),
           FLAG("offer", "OFFER", "Configuration.PartnerEventsConfiguration.PartnerEventSourceArn",
                "Accept a partner's offer, and take its events", read_offer),
           SECRET_FLAGS("the webhook's secret"),
           FLAG("user", "NAME", WEBHOOK "AuthConfiguration.BasicHttpAuthConfiguration.Username",
                "With --webhook basic, the user whose password that is"),
           SETTINGS, TAG_FLAG("Tags")),
     .prepare = prepare_create, webhook_finish_create},
    {"list", "List the event sources", VERB_LIST, &operation_list_sources,
     .examples = WORDS("trestle source list"),
     FLAGS(FLAG("bus", "BUS", "EventBusArn", "Only this bus's; its owner sees every account's",
                reference_bus)),
     COLUMNS(COLUMN("NAME", "Name"), COLUMN("TYPE", "Type"),
             COLUMN("BUS", "EventBusArn", resource_name), COLUMN("ACCOUNT", "EventSourceAccountId"),
             COLUMN("REVOKED", "Revoked"))},
    {"describe", "Show an event source's settings, URL and tags", VERB_DESCRIBE,
     .examples = WORDS("trestle source describe pushes")},
    {"update", "Change the given settings of an event source", VERB_UPDATE,
     &operation_update_source, "Updated",
     "Headers to copy take the place of all that it has. An empty header, pattern or queue removes "
     "that.",
     WORDS("trestle source update uploads --pattern '{\"detail-type\": [\"Object Created\"]}'"),
     FLAGS(SETTINGS), .prepare = prepare_update},
    {"secret", "Print a webhook source's secret, to give to its sender", VERB_DESCRIBE,
     .examples = WORDS("trestle source secret pushes"), .finish = webhook_print_secret},
    {"rotate-secret", "Give a webhook source a new secret", VERB_CHANGE,
     &operation_rotate_webhook_credentials, "Rotated the secret of",
     "It is generated unless it is given. The old one works for 15 more minutes; to end it at "
     "once, rotate twice.",
     WORDS("trestle source rotate-secret payments --secret-env STRIPE_SECRET"),
     FLAGS(SECRET_FLAGS("the new secret")), .prepare = webhook_prepare_rotation},
    {"revoke", "As a bus's owner, stop an event source on it for good", VERB_DELETE,
     &operation_revoke, "Revoked",
     "Give another account's by its ARN, which 'trestle source list --bus BUS --json' shows.",
     WORDS("trestle source revoke pushes")},
    {"delete", "Delete an event source", VERB_DELETE, &operation_delete_source, "Deleted",
     .examples = WORDS("trestle source delete pushes")},
    {0},
};
/* clang-format on */

int command_source(int argc, char **argv) {
    return verb_dispatch(&kind_source, verbs,
                         "An event source feeds a bus with the events of a webhook, an AWS service "
                         "or a partner.",
                         argc, argv);
}
