/* The classic API's rules and their targets. */
#include "cli/commands.h"
#include "cli/members.h"
#include "cli/names.h"
#include "cli/references.h"
#include "cli/rules.h"
#include "cli/subscriber.h"
#include "cli/tags.h"
#include "cli/verb.h"

/* Without --bus, a new rule is the default bus's, and any other is looked for on every bus. */
static int locate(struct session *s, struct identity *id) {
    if (id->scope)
        return reference_classic_bus(s, id->scope, &id->scope_key);
    if (id->is_new)
        return 0;
    struct list found;
    int r = rules_list(s, (struct slice){0}, id->name, &found);
    if (r == -FAULT_ACCESS_DENIED)
        complain("this key cannot look for a rule on every bus; give --bus");
    if (r < 0)
        return r == -ENOENT ? names_suggest(s, "RULE", id->name) : r;
    const struct rule_route *routes = found.items;
    id->scope_key = routes->rule->bus;
    AUTO_BUFFER others = {0};
    for (size_t i = 1; i < found.count; i++) {
        if (routes[i].rule != routes[i - 1].rule)
            buffer_printf(&others, ", %.*s", SLICE_ARGS(routes[i].rule->bus));
    }
    if (others.size == 0)
        return 0;
    return error_set(&s->error, EINVAL,
                     "several buses have a rule named '%s'; choose one with --bus: %.*s%s",
                     id->name, SLICE_ARGS(id->scope_key), buffer_string(&others));
}

static int list_targets(struct session *s, const struct rule_view *rule, struct page *ret) {
    return resource_list(s, &operation_list_targets,
                         (struct list_request){.rule = rule->name, .bus_arn = rule->bus}, ret);
}

static int describe_more(struct session *s, void *description, struct report *report) {
    const struct rule_view *rule = description;
    struct page targets = {0};
    int r = list_targets(s, rule, &targets);
    if (r == 0)
        report_add(report, operation_list_targets.output, &targets);
    return r ?: tags_add_to_report(s, rule->arn, report);
}

const struct kind kind_rule = {
    "rule",
    "rule",
    "RULE",
    &operation_describe_rule,
    "Arn",
    .scope = {"bus", "CLASSIC_BUS", "Its bus (for a new rule, default)", "EventBusName"},
    .locate = locate,
    .describe_more = describe_more};

/* PutRule would replace one that is there. */
static int prepare_create(struct invocation *in) {
    struct rule_view *rule = in->request;
    if (!rule->pattern.data && !rule->schedule.data)
        usage_error("--pattern or --schedule is required");
    if (flags_text(&in->flags, "disabled").data)
        rule->state = SLICE("DISABLED");
    int r = kind_describe(&in->session, in->kind, &in->id, NULL);
    if (r == 0)
        return error_set(&in->session.error, EEXIST,
                         "there is already a rule '%s'; change it with 'trestle rule update'",
                         in->id.name);
    return r == -FAULT_NOT_FOUND ? 0 : r;
}

static int prepare_update(struct invocation *in) {
    struct rule_view *rule = in->request, old = {0};
    int r = kind_describe(&in->session, in->kind, &in->id, &old);
    members_fill(operation_put_rule.input, rule, &old);
    rule->pattern = slice_unless_empty(rule->pattern);
    rule->schedule = slice_unless_empty(rule->schedule);
    return r;
}

static int list_target_ids(struct invocation *in, struct buffer *ret) {
    struct page page = {0};
    int r = list_targets(&in->session, in->request, &page);
    for (size_t i = 0; i < page.items.count; i++)
        buffer_printf(ret, " %.*s", SLICE_ARGS(((struct rule_target *)page.items.items)[i].id));
    return r;
}

/* The checks in these two only improve on the broker's answer, so they are left out if they fail.
 */
static int prepare_delete(struct invocation *in) {
    AUTO_BUFFER ids = {0};
    if (list_target_ids(in, &ids) < 0 || ids.size == 0)
        return 0;
    return error_set(&in->session.error, EBUSY,
                     "the rule has targets; first run: trestle rule remove-target %s%s%s%s",
                     in->id.name, buffer_string(&ids), in->id.scope ? " --bus " : "",
                     in->id.scope ?: "");
}

static int prepare_removal(struct invocation *in) {
    const struct list *given = &((struct rule_view *)in->request)->ids;
    AUTO_BUFFER ids = {0};
    if (list_target_ids(in, &ids) < 0)
        return 0;
    g_auto(GStrv) known = g_strsplit(buffer_string(&ids), " ", 0);
    for (size_t i = 0; i < given->count; i++) {
        const char *id = ((struct slice *)given->items)[i].data;
        if (!g_strv_contains((const char *const *)known, id))
            return error_set(&in->session.error, ENOENT, "the rule has no target '%s'; it has:%s",
                             id, ids.size ? buffer_string(&ids) : " none");
    }
    return 0;
}

/* clang-format off */
#define SETTINGS                                                                                   \
    FLAG("pattern", "JSON|FILE", "EventPattern", "The events that it takes", flags_read_json),     \
    FLAG("schedule", "EXPRESSION", "ScheduleExpression",                                           \
         "On the default bus, when it ticks: rate(...) or cron(...)"),                             \
    DESCRIPTION_FLAG, ROLE_FLAG("RoleArn")

static const struct verb verbs[] = {
    {"create", "Create a rule", VERB_CREATE, &operation_put_rule, "Created",
     "It delivers nothing until it has a target.",
     WORDS("trestle rule create large --bus shop --pattern '{\"source\": [\"till\"]}'",
           "trestle rule create nightly --schedule 'cron(0 2 * * ? *)'"),
     FLAGS(SETTINGS, FLAG("disabled", NULL, NULL, "Take no events until it is enabled"),
           TAG_FLAG("Tags")),
     .prepare = prepare_create},
    {"list", "List the rules' targets, with their lag and failures", .run = rule_list},
    {"describe", "Show a rule, with its targets and tags", VERB_DESCRIBE,
     .examples = WORDS("trestle rule describe large")},
    {"update", "Change the given settings of a rule", VERB_UPDATE, &operation_put_rule, "Updated",
     "An empty pattern or schedule removes it.",
     WORDS("trestle rule update large --pattern pattern.json"), FLAGS(SETTINGS),
     .prepare = prepare_update},
    {"add-target", "Give a rule a target", VERB_CHANGE, &operation_put_targets, "Put the target on",
     "One that has that id already gets this definition in place of its own, and keeps its "
     "backlog and failures.",
     WORDS("trestle rule add-target large review --target-queue review",
           "trestle rule add-target large chat --url https://chat.example/hook \\\n"
           "    --input-value 'who=$.detail.customer' --input-template '{\"text\": <who>}'"),
     FLAGS(OPERAND("TARGET_ID", "Targets.Id"), TARGET_FLAGS("Targets.Arn"),
           FLAG("input", "JSON", "Targets.Input", "Send this in place of the event"),
           FLAG("input-path", "SELECTOR", "Targets.InputPath",
                "Send only this part, such as $.detail"),
           FLAG("input-template", "TEXT", "Targets.InputTransformer.InputTemplate",
                "Send this, with each <NAME> filled in"),
           FLAG("input-value", "NAME=SELECTOR", "Targets.InputTransformer.InputPathsMap",
                "A value for the template; may be repeated"),
           FLAG("header", "NAME=VALUE", "Targets.HttpParameters.HeaderParameters",
                "A header for every call; may be repeated"),
           FLAG("target-group", "ID", "Targets.SqsParameters.MessageGroupId",
                "The messages' group on a FIFO queue"),
           FLAG("max-retries", "N", "Targets.RetryPolicy.MaximumRetryAttempts",
                "Give up on an event after this many (185)"),
           FLAG("max-event-age", "SECONDS", "Targets.RetryPolicy.MaximumEventAgeInSeconds",
                "Or after this long (86400)"),
           FLAG("dead-letter-queue", "QUEUE", "Targets.DeadLetterConfig.Arn",
                "Where an event goes that is given up", queues_find_arn),
           ROLE_FLAG("Targets.RoleArn"), REQUEST_FLAG)},
    {"remove-target", "Remove targets, with their backlogs and failures", VERB_DELETE,
     &operation_remove_targets, "Took the targets off",
     .examples = WORDS("trestle rule remove-target large review"),
     FLAGS(OPERAND("TARGET_ID...", "Ids")), .prepare = prepare_removal,
     .question = "Remove those targets, with their backlogs and failures, from rule"},
    {"lag", "Show how far a target is behind, and why", .run = rule_lag},
    {"status", ALIAS_OF "lag", .run = rule_lag},
    {"enable", "Let a rule take events from now on", VERB_CHANGE, &operation_enable_rule, "Enabled",
     .examples = WORDS("trestle rule enable large")},
    {"disable", "Let a rule take no more events", VERB_CHANGE, &operation_disable_rule, "Disabled",
     "It builds no backlog, and still delivers what it has matched.",
     WORDS("trestle rule disable large --bus shop")},
    {"delete", "Delete a rule that has no targets", VERB_DELETE, &operation_delete_rule, "Deleted",
     .examples = WORDS("trestle rule delete large"), .prepare = prepare_delete},
    {0},
};
/* clang-format on */

int command_rule(int argc, char **argv) {
    return verb_dispatch(&kind_rule, verbs, "A rule sends a classic bus's events to its targets.",
                         argc, argv);
}
