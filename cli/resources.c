#include "cli/resources.h"

#include "broker/model/keys.h"
#include "cli/names.h"
#include "cli/rules.h"

struct slice resource_check_name(const char *name) {
    struct list_request probe = {.name_prefix = slice_from_string(name)};
    struct error ignored;
    if (!g_str_is_ascii(name) || shape_validate(operation_list_buses.input, &probe, &ignored) < 0)
        usage_error("'%s' is not a name: use up to %d ASCII letters, digits, '.', '-' and '_', "
                    "starting with a letter or digit",
                    name, (int)shape_resource_name.max);
    return probe.name_prefix;
}

struct slice resource_name(struct slice arn) {
    bool is_classic = resource_is_classic_bus(arn); /* A partner's has slashes. */
    if (rules_is_route(arn) && memchr(arn.data, '/', arn.size)) {
        const char *start = (const char *)memrchr(arn.data, '/', arn.size) + 1;
        return slice_make(start, arn.data + arn.size - start);
    }
    slice_split(&arn, '/');
    return is_classic ? arn : slice_split(&arn, '/');
}

int resource_list_pages(struct session *s, const struct operation *operation, void *request,
                        struct slice *token, struct page *ret) {
    size_t item_size = shape_item_size(operation->output->fields[0].shape);
    AUTO_BUFFER items = {0};
    do {
        struct page page = {0};
        int r = session_call(s, operation, request, &page);
        if (r < 0)
            return r;
        buffer_add(&items, slice_make(page.items.items, page.items.count * item_size));
        *token = page.next_token;
    } while (token->data);
    void *kept = (void *)arena_copy(&s->arena, buffer_slice(&items)).data;
    *ret = (struct page){.items = LIST(kept, items.size / item_size)};
    return 0;
}

int resource_list(struct session *s, const struct operation *operation, struct list_request request,
                  struct page *ret) {
    return resource_list_pages(s, operation, &request, &request.next_token, ret);
}

int resource_print_list(struct session *s, const struct operation *operation,
                        struct list_request request,
                        void (*print_table)(const struct list *items)) {
    struct page page = {0};
    int r = resource_list(s, operation, request, &page);
    if (r == 0 && s->json)
        report_print_value(operation->output, &page);
    else if (r == 0)
        print_table(&page.items);
    return r;
}

/* Says how to do without a list, for a key that may not have one. */
static int explain_lookup(int r, const char *noun) {
    if (r == -FAULT_ACCESS_DENIED)
        complain("this key cannot look a %s up by name; give its ARN", noun);
    return r;
}

int resource_refuse_classic_bus(struct session *s, struct slice arn) {
    if (!resource_is_classic_bus(arn))
        return 0;
    return error_set(&s->error, EINVAL,
                     "'%.*s' is a classic bus, and this command is only for EventBridgeV2's",
                     SLICE_ARGS(resource_name(arn)));
}

int resource_find_classic_bus(struct session *s, const char *name, struct slice *ret_arn) {
    if (g_str_has_prefix(name, CLASSIC_PREFIX))
        name += strlen(CLASSIC_PREFIX);
    struct classic_bus_view bus = {0};
    int r = session_call(s, &operation_describe_classic_bus,
                         &(struct classic_bus_view){.name = slice_from_string(name)}, &bus);
    if (r == 0)
        *ret_arn = bus.arn;
    return r;
}

int resource_find_bus(struct session *s, const char *name, struct slice *ret_arn) {
    if (resource_is_arn(name)) {
        *ret_arn = slice_from_string(name);
        return 0;
    }
    if (g_str_has_prefix(name, CLASSIC_PREFIX) || g_str_has_prefix(name, "aws.partner/"))
        return explain_lookup(resource_find_classic_bus(s, name, ret_arn), "bus");
    struct list_request request = {.name_prefix = resource_check_name(name)};
    struct page page = {0};
    int r = resource_list(s, &operation_list_buses, request, &page);
    if (r < 0)
        return explain_lookup(r, "bus");

    size_t matches = 0;
    AUTO_BUFFER arns = {0};
    for (size_t i = 0; i < page.items.count; i++) {
        const struct bus_view *bus = (struct bus_view *)page.items.items + i;
        if (!slice_is(bus->name, name))
            continue;
        *ret_arn = bus->arn;
        if (!resource_is_shared(bus))
            return 0;
        buffer_printf(&arns, "%s%.*s", matches++ ? ", " : "", SLICE_ARGS(bus->arn));
    }
    r = resource_find_classic_bus(s, name, ret_arn);
    if (r != -FAULT_NOT_FOUND && r != -FAULT_ACCESS_DENIED)
        return r;
    if (matches > 1)
        return error_set(&s->error, EINVAL,
                         "%zu accounts share a bus named '%s' with this one; give its ARN: %s",
                         matches, name, buffer_string(&arns));
    if (matches > 0)
        return 0;
    error_format(&s->error, ENOENT, "there is no bus named '%s'; see 'trestle bus list'", name);
    return names_suggest(s, "BUS", name);
}

int resource_open_any_bus(struct session *s, const char *name, struct slice *ret_arn) {
    return session_open(s) ?: resource_find_bus(s, name, ret_arn);
}

int resource_open_bus(struct session *s, const char *name, struct slice *ret_arn) {
    return resource_open_any_bus(s, name, ret_arn) ?: resource_refuse_classic_bus(s, *ret_arn);
}

int resource_list_own_subscribers(struct session *s, struct slice bus_arn, struct slice prefix,
                                  struct list *ret) {
    /* Asked for one bus's, the broker would give its owner those of every account. */
    struct page page = {0};
    int r = resource_list(s, &operation_list_subscribers,
                          (struct list_request){.name_prefix = prefix}, &page);
    if (r < 0)
        return r;
    struct subscriber_view *all = page.items.items;
    *ret = LIST(all, 0);
    for (size_t i = 0; i < page.items.count; i++) {
        if (!bus_arn.data || slice_equal(all[i].bus_arn, bus_arn))
            all[ret->count++] = all[i];
    }
    return 0;
}

static int find_subscriber(struct session *s, const char *name, const char *bus,
                           struct slice bus_arn, struct slice *ret_arn) {
    struct slice prefix = resource_is_arn(name) ? (struct slice){0} : resource_check_name(name);
    struct list own;
    int r = resource_list_own_subscribers(s, bus_arn, prefix, &own);
    if (r < 0)
        return explain_lookup(r, "subscriber");

    size_t matches = 0;
    AUTO_BUFFER buses = {0};
    for (size_t i = 0; i < own.count; i++) {
        const struct subscriber_view *found = (struct subscriber_view *)own.items + i;
        if (!slice_is(found->name, name) && !slice_is(found->arn, name))
            continue;
        *ret_arn = found->arn;
        struct slice bus_name = resource_name(found->bus_arn);
        buffer_printf(&buses, "%s%.*s", matches++ ? ", " : "", SLICE_ARGS(bus_name));
    }
    if (matches > 1)
        return error_set(&s->error, EINVAL,
                         "%zu buses have a subscriber named '%s'; choose one with --bus: %s",
                         matches, name, buffer_string(&buses));
    if (matches == 0)
        return error_set(&s->error, ENOENT,
                         "there is no subscriber named '%s'%s%s; see 'trestle subscriber list'",
                         name, bus ? " on bus " : "", bus ?: "");
    return 0;
}

int resource_open_recipient(struct session *s, const char *name, const char *bus,
                            struct slice *ret_arn) {
    struct slice bus_arn = {0};
    bool is_route = rules_is_route(slice_from_string(name));
    int r = session_open(s);
    if (r == 0 && bus)
        r = (is_route ? resource_find_classic_bus : resource_find_bus)(s, bus, &bus_arn);
    if (r < 0)
        return r;
    if (resource_is_arn(name) && (!bus || is_route)) {
        *ret_arn = slice_from_string(name);
        return 0;
    }
    if (is_route || (bus && resource_is_classic_bus(bus_arn)))
        return explain_lookup(rules_find_route(s, bus_arn, name, ret_arn), "rule");
    r = find_subscriber(s, name, bus, bus_arn, ret_arn);
    if (r != -ENOENT || bus)
        return r == -ENOENT ? names_suggest(s, "SUBSCRIBER", name) : r;
    struct error no_subscriber = s->error;
    r = rules_find_route(s, bus_arn, name, ret_arn);
    if (r != -ENOENT && r != -FAULT_ACCESS_DENIED && r != -FAULT_INVALID_INPUT)
        return r;
    s->error = no_subscriber;
    return names_suggest(s, "SUBSCRIBER", name);
}

int resource_open_subscriber(struct session *s, const char *name, const char *bus,
                             struct slice *ret_arn) {
    int r = resource_open_recipient(s, name, bus, ret_arn);
    if (r != 0 || !rules_is_route(*ret_arn))
        return r;
    bool is_of_rule = slice_starts_with(arn_split(*ret_arn).resource, SLICE("rule/"));
    return error_set(&s->error, EINVAL, "'%s' is %s, and this command is only for subscribers",
                     name, is_of_rule ? "a rule's target" : "a feed");
}

int resource_describe(struct session *s, const struct operation *operation, struct slice arn,
                      struct report *report) {
    void *reply = arena_alloc(&s->arena, operation->output->size);
    int r = session_call(s, operation, &(struct arn_request){.arn = arn}, reply);
    if (r == 0)
        report_add(report, operation->output, reply);
    return r;
}

int resource_describe_if_allowed(struct session *s, const struct operation *operation,
                                 struct slice arn, struct report *report) {
    int r = resource_describe(s, operation, arn, report);
    if (r != -FAULT_ACCESS_DENIED)
        return r;
    complain("what %s gives is left out, since this key may not call it", operation->name);
    return 0;
}

void resource_check_key(struct slice name) {
    if (name.data && name.size == 0)
        usage_error("--key must name a master key");
}

int resource_rotate_key(struct session *s, const char *noun, struct slice name, struct slice arn) {
    struct arn_request request = {.arn = arn};
    int r = session_call(s, &operation_rotate_data_key, &request, NULL);
    if (r == 0 && s->json)
        report_print_value(operation_rotate_data_key.input, &request);
    else if (r == 0)
        report_print_line("Gave %s %.*s a new data key", noun, SLICE_ARGS(name));
    return r;
}

int resource_delete(struct session *s, const struct operation *operation, const char *noun,
                    struct slice arn) {
    /* Not repeatable: a second try would report that there is no such thing. */
    struct arn_request request = {.arn = arn};
    int r = session_call_once(s, operation, &request, NULL);
    if (r < 0)
        return r;
    struct slice name = resource_name(arn);
    if (s->json)
        report_print_value(operation->input, &request);
    else
        report_print_line("Deleted %s %.*s", noun, SLICE_ARGS(name));
    return 0;
}
