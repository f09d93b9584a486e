#include "base/encoding.h"
#include "base/text.h"
#include "broker/access/policy_parts.h"
#include "protocol/json.h"

#define ACCOUNT_DIGITS 12
#define IAM_ARN_PREFIX SLICE("arn:aws:iam::")

/* `known` ends with NULL. */
static int check_members(struct policy_reader *reader, yyjson_val *object,
                         const char *const *known) {
    int r = policy_check_object(reader, object);
    yyjson_obj_iter members = yyjson_obj_iter_with(object);
    for (yyjson_val *key; r >= 0 && (key = yyjson_obj_iter_next(&members));) {
        const char *const *name = known;
        while (*name && !slice_is(json_string(key), *name))
            name++;
        if (*name)
            continue;
        g_autofree char *choices = g_strjoinv(", ", (char **)known);
        return policy_refuse(reader, "%s is not one of %s", policy_quote(reader, json_string(key)),
                             choices);
    }
    return r;
}

static bool is_account(struct slice text) {
    uint64_t number;
    return text.size == ACCOUNT_DIGITS && text_parse_decimal(text, &number);
}

static bool has_wildcard(struct slice text) {
    return memchr(text.data, '*', text.size) || memchr(text.data, '?', text.size) ||
           memmem(text.data, text.size, "${", 2);
}

static bool is_user_or_role(struct slice resource) {
    struct slice type = slice_split(&resource, '/');
    return resource.size && (slice_is(type, "user") || slice_is(type, "role"));
}

static int add_principal(struct policy_reader *reader, struct slice text,
                         struct principal_set *set) {
    if (slice_is(text, "*")) {
        set->has_everyone = true;
        return 0;
    }
    if (has_wildcard(text))
        return policy_refuse_text(reader, text,
                                  "has a wildcard or variable; use * and test aws:PrincipalArn");
    text = arena_copy(reader->arena, text);
    struct slice account = text, resource = SLICE("root");
    if (slice_starts_with(text, IAM_ARN_PREFIX)) {
        resource = text;
        slice_take(&resource, IAM_ARN_PREFIX.size);
        account = slice_split(&resource, ':');
    }
    if (is_account(account) && slice_is(resource, "root")) {
        set->accounts.items[set->accounts.count++] = account;
    } else if (is_account(account) && is_user_or_role(resource)) {
        set->arns.items[set->arns.count++] = text;
    } else {
        return policy_refuse_text(reader, text,
                                  "is neither 12 digits nor the ARN of a root, user or role");
    }
    return 0;
}

static int parse_aws_principals(struct policy_reader *reader, yyjson_val *json,
                                struct principal_set *set) {
    struct text_list names;
    int r = policy_read_list(reader, json, false, &names);
    if (r < 0)
        return r;
    set->accounts.items = ARENA_NEW(reader->arena, struct slice, names.count);
    set->arns.items = ARENA_NEW(reader->arena, struct slice, names.count);
    for (size_t i = 0; i < names.count && r >= 0; i++)
        r = add_principal(reader, names.items[i], set);
    text_list_sort(&set->accounts);
    text_list_sort(&set->arns);
    return r;
}

/* No caller is a service, so there is nothing to keep. */
static int check_services(struct policy_reader *reader, yyjson_val *json) {
    struct text_list names = {0};
    int r = policy_read_list(reader, json, false, &names);
    for (size_t i = 0; i < names.count; i++) {
        if (names.items[i].size == 0 || has_wildcard(names.items[i]))
            return policy_refuse_text(reader, names.items[i], "is not the name of a service");
    }
    return r;
}

static int parse_principals(struct policy_reader *reader, yyjson_val *json, struct statement *s) {
    if (s->principals.is_negated && !s->is_deny)
        return policy_refuse(reader, "it needs the Effect Deny");
    if (slice_is(json_string(json), "*"))
        return add_principal(reader, SLICE("*"), &s->principals);
    if (yyjson_obj_size(json) == 0)
        return policy_refuse(reader, "expected \"*\", or an object with AWS or Service");
    int r = check_members(reader, json, (const char *[]){"AWS", "Service", NULL});
    yyjson_val *aws = yyjson_obj_get(json, "AWS"), *services = yyjson_obj_get(json, "Service");
    if (r >= 0 && aws)
        r = parse_aws_principals(reader, aws, &s->principals);
    return r >= 0 && services ? check_services(reader, services) : r;
}

static int parse_action(struct policy_reader *reader, struct slice text, struct glob *ret) {
    g_autofree char *lower = g_ascii_strdown(text.data, (gssize)text.size);
    struct slice name = text, service = slice_split(&name, ':');
    bool is_well_formed = service.size && name.size && !memchr(name.data, ':', name.size) &&
                          strspn(lower, "abcdefghijklmnopqrstuvwxyz0123456789-:*?") == text.size;
    if (!is_well_formed && !slice_is(text, "*"))
        return policy_refuse_text(reader, text, "is neither * nor SERVICE:NAME");
    return glob_parse(reader, slice_from_string(lower), GLOB_WILDCARDS, ret);
}

static int parse_globs(struct policy_reader *reader, yyjson_val *json, bool are_actions,
                       struct glob_set *set) {
    struct text_list texts;
    int r = policy_read_list(reader, json, false, &texts);
    if (r < 0)
        return r;
    set->items = ARENA_NEW(reader->arena, struct glob, texts.count);
    set->count = texts.count;
    for (size_t i = 0; i < texts.count && r >= 0; i++)
        r = are_actions ? parse_action(reader, texts.items[i], &set->items[i])
                        : glob_parse(reader, texts.items[i], GLOB_ARN, &set->items[i]);
    return r;
}

static int parse_actions(struct policy_reader *reader, yyjson_val *json, struct statement *s) {
    return parse_globs(reader, json, true, &s->actions);
}

static int parse_resources(struct policy_reader *reader, yyjson_val *json, struct statement *s) {
    return parse_globs(reader, json, false, &s->resources);
}

/* The elements that have a Not form. */
static int parse_scope(struct policy_reader *reader, yyjson_val *json, enum policy_kind kind,
                       struct statement *s) {
    bool is_identity = kind == POLICY_IDENTITY;
    const struct {
        const char *name, *negation;
        bool is_required, is_allowed;
        bool *is_negated;
        int (*parse)(struct policy_reader *reader, yyjson_val *json, struct statement *s);
    } elements[] = {
        {"Principal", "NotPrincipal", !is_identity, !is_identity, &s->principals.is_negated,
         parse_principals},
        {"Action", "NotAction", true, true, &s->actions.is_negated, parse_actions},
        {"Resource", "NotResource", is_identity, true, &s->resources.is_negated, parse_resources},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(elements); i++) {
        const char *name = elements[i].name, *negation = elements[i].negation;
        yyjson_val *plain = yyjson_obj_get(json, name), *negated = yyjson_obj_get(json, negation);
        *elements[i].is_negated = !plain;
        if (plain && negated)
            return policy_refuse(reader, "it has both %s and %s", name, negation);
        if (!plain && !negated) {
            if (elements[i].is_required)
                return policy_refuse(reader, "it needs %s or %s", name, negation);
            continue;
        }
        int r = elements[i].is_allowed ? elements[i].parse(reader, plain ? plain : negated, s)
                                       : policy_refuse(reader, "a key's policy cannot have one");
        if (r < 0)
            return policy_blame(reader, plain ? name : negation, r);
    }
    return 0;
}

static int check_label(struct policy_reader *reader, yyjson_val *object, const char *name) {
    yyjson_val *label = yyjson_obj_get(object, name);
    return label && !yyjson_is_str(label) ? policy_refuse(reader, "%s: expected a string", name)
                                          : 0;
}

static int parse_statement(struct policy_reader *reader, yyjson_val *json, enum policy_kind kind,
                           struct statement *s) {
    static const char *const known[] = {"Sid",       "Effect",    "Principal", "NotPrincipal",
                                        "Action",    "NotAction", "Resource",  "NotResource",
                                        "Condition", NULL};
    int r = check_members(reader, json, known);
    if (r >= 0)
        r = check_label(reader, json, "Sid");
    if (r < 0)
        return r;
    struct slice effect = json_string(yyjson_obj_get(json, "Effect"));
    s->is_deny = slice_is(effect, "Deny");
    if (!s->is_deny && !slice_is(effect, "Allow"))
        return policy_refuse(reader, "Effect: expected \"Allow\" or \"Deny\"");
    r = parse_scope(reader, json, kind, s);
    yyjson_val *condition = yyjson_obj_get(json, "Condition");
    if (r >= 0 && condition)
        r = policy_blame(reader, "Condition", conditions_parse(reader, condition, &s->conditions));
    for (size_t i = 0; i < s->conditions.count; i++)
        s->depends_on_event |= condition_key_is_per_event(&s->conditions.items[i].key);
    return r;
}

static int parse_statements(struct policy_reader *reader, yyjson_val *json, enum policy_kind kind,
                            struct policy *policy) {
    policy->count = yyjson_is_obj(json) ? 1 : yyjson_arr_size(json);
    if (policy->count == 0)
        return policy_refuse(reader, "Statement: expected an object, or a list of at least one");
    policy->statements = ARENA_NEW(reader->arena, struct statement, policy->count);
    struct text_list sids = {ARENA_NEW(reader->scratch, struct slice, policy->count), 0};
    yyjson_arr_iter items = yyjson_arr_iter_with(json);
    for (size_t i = 0; i < policy->count; i++) {
        yyjson_val *item = yyjson_is_obj(json) ? json : yyjson_arr_iter_next(&items);
        struct slice sid = json_string(yyjson_obj_get(item, "Sid"));
        if (sid.size)
            sids.items[sids.count++] = sid;
        int r = parse_statement(reader, item, kind, &policy->statements[i]);
        if (r < 0) {
            struct slice place =
                arena_printf(reader->scratch, "statement %zu%s%s", i + 1, sid.size ? ", Sid " : "",
                             sid.size ? policy_quote(reader, sid) : "");
            return policy_blame(reader, place.data, r);
        }
    }
    struct slice repeat = text_list_find_repeat(&sids);
    return repeat.data ? policy_refuse_text(reader, repeat, "is the Sid of two statements") : 0;
}

static int parse_document(struct policy_reader *reader, yyjson_val *root, enum policy_kind kind,
                          struct policy *policy) {
    int r = check_members(reader, root, (const char *[]){"Version", "Id", "Statement", NULL});
    if (r >= 0)
        r = check_label(reader, root, "Id");
    if (r < 0)
        return r;
    yyjson_val *version = yyjson_obj_get(root, "Version");
    reader->has_variables = slice_is(json_string(version), "2012-10-17");
    if (version && !reader->has_variables && !slice_is(json_string(version), "2008-10-17"))
        return policy_refuse(reader, "Version: expected \"2012-10-17\" or \"2008-10-17\"");
    return parse_statements(reader, yyjson_obj_get(root, "Statement"), kind, policy);
}

int policy_compile(struct slice text, enum policy_kind kind, struct arena *arena,
                   const struct policy **ret, struct error *error) {
    AUTO_ARENA scratch = {0};
    struct policy_reader reader = {.arena = arena, .scratch = &scratch, .error = error};
    text = slice_or(text, SLICE(""));
    size_t skipped = text.size - without_byte_order_mark(text).size;
    yyjson_read_err cause;
    yyjson_doc *doc = yyjson_read_opts((char *)text.data + skipped, text.size - skipped,
                                       YYJSON_READ_NUMBER_AS_RAW, NULL, &cause);
    struct policy *policy = ARENA_NEW(arena, struct policy, 1);
    int r =
        doc ? parse_document(&reader, yyjson_doc_get_root(doc), kind, policy)
            : policy_refuse(&reader, "not JSON: %s at byte %zu", cause.msg, skipped + cause.pos);
    yyjson_doc_free(doc);
    if (r >= 0)
        *ret = policy;
    return policy_blame(&reader, "Invalid policy", r);
}
