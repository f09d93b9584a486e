#include "base/text.h"
#include "cli/commands.h"
#include "cli/keys.h"
#include "cli/report.h"
#include "cli/text_file.h"

struct narrowing {
    const char *preset;
    const char *policy_path;
    bool is_removed;
};

#define NARROWING_OPTIONS(n)                                                                       \
    OPTION_STRING(                                                                                 \
        "preset", &(n).preset, "PRESET", "Narrow it to one kind of work",                          \
        .choices = shape_find_field(operation_create_key.input, SLICE("Preset"))->shape->choices), \
        OPTION_STRING("policy", &(n).policy_path, "FILE",                                          \
                      "Narrow it by this IAM policy; - is standard input")

static int narrow(struct session *s, const struct narrowing *n, struct key_view *key) {
    if (n->preset && n->policy_path)
        usage_error("--preset and --policy exclude each other");
    key->preset = slice_from_string(n->preset);
    if (n->is_removed)
        key->policy = SLICE("");
    return n->policy_path
               ? text_file_read_policy(n->policy_path, &s->arena, &key->policy, &s->error)
               : 0;
}

/* The operand is not shown, since it can be the secret. */
static struct slice parse_id(const struct usage *usage, int argc, char **argv) {
    struct key_view key = {.id = slice_from_string(options_parse(usage, argc, argv)[0])};
    struct error ignored;
    if (!g_str_is_ascii(key.id.data) ||
        shape_validate(operation_delete_key.input, &key, &ignored) < 0)
        usage_error("KEY must be an access key's id, as 'trestle key list' shows it");
    return key.id;
}

static int command_create(int argc, char **argv) {
    AUTO_SESSION s = {0};
    const char *account = NULL;
    struct key_view request = {0};
    struct narrowing narrowing = {0};
    const struct option_row options[] = {
        OPTION_STRING("account", &account, "ACCOUNT", "The account that it acts for (required)"),
        OPTION_TEXT("user", &request.user, "NAME", "Give it the ARN of this user, for policies"),
        NARROWING_OPTIONS(narrowing),
        SESSION_OPTIONS(s),
        {0},
    };
    const struct usage usage = {
        .summary = "Create an access key, and print it.\n"
                   "Unless it is narrowed, it can do all that its account can.",
        .options = options,
        .examples =
            WORDS("trestle key create --account payments --preset publish-only",
                  "trestle key create --account payments --user auditor --policy auditor.json")};
    options_parse(&usage, argc, argv);
    if (!account)
        usage_error("--account is required");

    struct key_view key = {0};
    int r = narrow(&s, &narrowing, &request);
    if (r == 0)
        r = accounts_open(&s, account, &request.account);
    if (r == 0)
        r = session_call_once(&s, &operation_create_key, &request, &key);
    if (r == 0 && s.json)
        report_print_value(operation_create_key.output, &key);
    else if (r == 0)
        keys_print_new(&s, arena_printf(&s.arena, "Created a key for %.*s", SLICE_ARGS(key.arn)),
                       key.id, key.secret);
    return session_status(&s, r);
}

static struct slice state_text(const struct key_view *key, struct arena *arena) {
    if (!key->is_enabled.value)
        return SLICE("DISABLED");
    if (!key->expires_ms.set)
        return SLICE("ENABLED");
    if (key->expires_ms.value <= clock_wall_ms())
        return SLICE("EXPIRED");
    AUTO_BUFFER text = {0};
    buffer_add(&text, SLICE("UNTIL "));
    text_add_time(&text, key->expires_ms.value, TIME_SECONDS);
    return arena_copy(arena, buffer_slice(&text));
}

static void print_table(const struct list *keys, const struct account_list *all,
                        struct arena *arena) {
    AUTO_TABLE table = {0};
    REPORT_ROW(&table, SLICE("KEY"), SLICE("ACCOUNT"), SLICE("USER"), SLICE("ACCESS"),
               SLICE("STATE"));
    for (size_t i = 0; i < keys->count; i++) {
        const struct key_view *key = (struct key_view *)keys->items + i;
        REPORT_ROW(&table, key->id, slice_or(accounts_name_of(all, key->account), key->account),
                   slice_or(key->user, SLICE("-")),
                   slice_or(key->preset, key->policy.size ? SLICE("policy") : SLICE("full")),
                   state_text(key, arena));
    }
    report_print_table(&table);
}

static int add_keys(struct session *s, struct slice account, struct buffer *out) {
    struct list keys;
    int r = keys_list(s, account, &keys);
    if (r == 0)
        buffer_add(out, slice_make(keys.items, keys.count * sizeof(struct key_view)));
    return r;
}

static int list(struct session *s, const char *account) {
    struct slice id;
    struct account_list all = {0};
    AUTO_BUFFER keys = {0};
    int r = account ? accounts_open(s, account, &id) : session_open(s);
    if (r == 0)
        r = account ? add_keys(s, id, &keys) : accounts_list(s, &all);
    for (size_t i = 0; r == 0 && i < all.accounts.count; i++)
        r = add_keys(s, ((struct account_view *)all.accounts.items)[i].id, &keys);
    struct page page = {.items = LIST(keys.data, keys.size / sizeof(struct key_view))};
    if (r == 0 && s->json)
        report_print_value(operation_list_keys.output, &page);
    else if (r == 0)
        print_table(&page.items, &all, &s->arena);
    return r;
}

static int command_list(int argc, char **argv) {
    AUTO_SESSION s = {0};
    const char *account = NULL;
    const struct option_row options[] = {
        OPTION_STRING("account", &account, "ACCOUNT", "Only this account's"),
        SESSION_OPTIONS(s),
        {0},
    };
    const struct usage usage = {.summary = "List the access keys. --json shows their policies too.",
                                .options = options,
                                .examples = WORDS("trestle key list --account payments")};
    options_parse(&usage, argc, argv);
    return session_status(&s, list(&s, account));
}

static int change(struct session *s, const struct key_view *request, const char *done) {
    struct key_view key = {0};
    int r = session_open(s);
    if (r == 0)
        r = session_call(s, &operation_update_key, request, &key);
    if (r == 0 && s->json)
        report_print_value(operation_update_key.output, &key);
    else if (r == 0)
        report_print_line("%s key %.*s", done, SLICE_ARGS(key.id));
    return r;
}

static int command_update(int argc, char **argv) {
    AUTO_SESSION s = {0};
    struct narrowing n = {0};
    const struct option_row options[] = {
        NARROWING_OPTIONS(n),
        OPTION_FLAG("no-policy", &n.is_removed, "Let it do all that its account can"),
        SESSION_OPTIONS(s),
        {0},
    };
    const struct usage usage = {
        "KEY",   1,
        1,       "Replace what narrows an access key.",
        options, WORDS("trestle key update TRSTQ7M2X4N6P3R5W2YZ --preset read-only")};
    struct key_view request = {.id = parse_id(&usage, argc, argv)};
    if (!!n.preset + !!n.policy_path + n.is_removed != 1)
        usage_error("give one of --preset, --policy and --no-policy");
    int r = narrow(&s, &n, &request);
    return session_status(&s, r < 0 ? r : change(&s, &request, "Updated"));
}

static int run_on_key(int (*act)(struct session *, struct slice), const char *summary,
                      const char *const *examples, int argc, char **argv) {
    AUTO_SESSION s = {0};
    const struct option_row options[] = {SESSION_OPTIONS(s), {0}};
    struct slice id =
        parse_id(&(struct usage){"KEY", 1, 1, summary, options, examples}, argc, argv);
    return session_status(&s, act(&s, id));
}

static int disable(struct session *s, struct slice id) {
    return change(s, &(struct key_view){.id = id, .is_enabled = NUMBER(false)}, "Disabled");
}

static int enable(struct session *s, struct slice id) {
    return change(s, &(struct key_view){.id = id, .is_enabled = NUMBER(true)}, "Enabled");
}

static int erase(struct session *s, struct slice id) {
    struct key_view key = {.id = id};
    int r = session_open(s);
    /* Not repeatable: a second try would report that there is no such key. */
    if (r == 0)
        r = session_call_once(s, &operation_delete_key, &key, NULL);
    if (r == 0 && s->json)
        report_print_value(operation_delete_key.input, &key);
    else if (r == 0)
        report_print_line("Deleted key %.*s", SLICE_ARGS(id));
    return r;
}

static int command_disable(int argc, char **argv) {
    return run_on_key(disable, "Refuse an access key from now on, on every node.",
                      WORDS("trestle key disable TRSTQ7M2X4N6P3R5W2YZ"), argc, argv);
}

static int command_enable(int argc, char **argv) {
    return run_on_key(enable, "Let a disabled access key work again.",
                      WORDS("trestle key enable TRSTQ7M2X4N6P3R5W2YZ"), argc, argv);
}

static int command_delete(int argc, char **argv) {
    return run_on_key(erase, "Delete an access key for good.",
                      WORDS("trestle key delete TRSTQ7M2X4N6P3R5W2YZ"), argc, argv);
}

static int command_rotate(int argc, char **argv) {
    AUTO_SESSION s = {0};
    const char *grace = NULL;
    const struct option_row options[] = {GRACE_OPTION(grace), SESSION_OPTIONS(s), {0}};
    const struct usage usage = {
        "KEY",   1,
        1,       "Replace an access key by one with the same user and policy, and print that.",
        options, WORDS("trestle key rotate TRSTQ7M2X4N6P3R5W2YZ --grace 10m")};
    struct slice id = parse_id(&usage, argc, argv);
    int64_t grace_s = keys_parse_grace(grace);
    int r = session_open(&s);
    return session_status(&s, r < 0 ? r : keys_rotate(&s, id, grace_s));
}

int command_key(int argc, char **argv) {
    static const struct command commands[] = {
        {"create", command_create, "Create an access key"},
        {"list", command_list, "List the access keys"},
        {"update", command_update, "Change what a key may do"},
        {"disable", command_disable, "Refuse a key"},
        {"enable", command_enable, "Let a disabled key work again"},
        {"rotate", command_rotate, "Replace a key, with a grace period for the old one"},
        {"delete", command_delete, "Delete a key"},
        {0},
    };
    return options_dispatch(commands,
                            "An access key signs an account's requests. These commands are root's.",
                            argc, argv);
}
