#include "cli/commands.h"
#include "cli/keys.h"
#include "cli/report.h"
#include "cli/size.h"

#define QUOTA_MAX 1000000000

#define QUOTA_OPTIONS(q, storage)                                                                  \
    OPTION_NUMBER("max-requests", &(q).requests_per_second, 0, QUOTA_MAX, "N",                     \
                  "Requests a second, on each node (0: no limit)"),                                \
        OPTION_NUMBER("max-events", &(q).events_per_second, 0, QUOTA_MAX, "N",                     \
                      "Events and messages a second (0: no limit)"),                               \
        OPTION_STRING("max-storage", &(storage), "SIZE",                                           \
                      "Its buses and queues on disk, such as 10GiB (a quarter of the disk)"),      \
        OPTION_NUMBER("max-resources", &(q).resources, 0, QUOTA_MAX, "N",                          \
                      "Resources of every kind (" G_STRINGIFY(ACCOUNT_RESOURCES_DEFAULT) ")")

/* Returns the operand. */
static const char *parse_quotas(struct session *s, struct usage usage, int argc, char **argv,
                                struct quotas *ret) {
    const char *storage = NULL;
    const struct option_row options[] = {QUOTA_OPTIONS(*ret, storage), SESSION_OPTIONS(*s), {0}};
    usage.options = options;
    const char *operand = options_parse(&usage, argc, argv)[0];
    ret->storage_bytes = size_parse("--max-storage", storage);
    ret->set = shape_count_set(&shape_quotas, ret) > 0;
    return operand;
}

static int command_create(int argc, char **argv) {
    AUTO_SESSION s = {0};
    struct account_view request = {0};
    const struct usage usage = {
        "NAME", 1, 1,
        .summary = "Create an account, and print its first key. A quota of 0 is none.",
        .examples = WORDS("trestle account create payments",
                          "trestle account create payments --max-storage 10GiB --max-events 5000")};
    const char *name = parse_quotas(&s, usage, argc, argv, &request.quotas);
    request.name = slice_from_string(name);
    if (!g_str_is_ascii(name) ||
        shape_validate(operation_create_account.input, &request, &s.error) < 0)
        usage_error("'%s' is not a name: use up to 64 ASCII letters, digits, '.', '-' and '_', "
                    "starting with a letter or digit, and not only digits",
                    name);

    struct account_view made = {0};
    int r = session_open(&s);
    if (r == 0)
        r = session_call_once(&s, &operation_create_account, &request, &made);
    if (r == 0 && s.json)
        report_print_value(operation_create_account.output, &made);
    else if (r == 0)
        keys_print_new(&s,
                       arena_printf(&s.arena, "Created account %s, with the id %.*s and this key",
                                    name, SLICE_ARGS(made.id)),
                       made.access_key_id, made.secret);
    return session_status(&s, r);
}

static int change(struct session *s, const char *given, struct account_view request,
                  const char *done) {
    struct account_view account = {0};
    int r = accounts_open(s, given, &request.id);
    if (r == 0)
        r = session_call(s, &operation_update_account, &request, &account);
    if (r == 0 && s->json)
        report_print_value(operation_update_account.output, &account);
    else if (r == 0)
        report_print_line("%s account %.*s", done, SLICE_ARGS(account.name));
    return session_status(s, r);
}

static int command_update(int argc, char **argv) {
    AUTO_SESSION s = {0};
    struct account_view request = {0};
    const struct usage usage = {
        "ACCOUNT", 1, 1, .summary = "Change the given quotas of an account. A quota of 0 is none.",
        .examples = WORDS("trestle account update payments --max-storage 50GiB")};
    const char *given = parse_quotas(&s, usage, argc, argv, &request.quotas);
    if (!request.quotas.set)
        usage_error("name at least one quota to change");
    return change(&s, given, request, "Updated");
}

static int switch_account(bool is_enabled, const char *summary, const char *const *examples,
                          int argc, char **argv) {
    AUTO_SESSION s = {0};
    const struct option_row options[] = {SESSION_OPTIONS(s), {0}};
    const struct usage usage = {"ACCOUNT", 1, 1, summary, options, examples};
    return change(&s, options_parse(&usage, argc, argv)[0],
                  (struct account_view){.is_enabled = NUMBER(is_enabled)},
                  is_enabled ? "Enabled" : "Disabled");
}

static int command_disable(int argc, char **argv) {
    return switch_account(
        false, "Refuse all of an account's keys, and pause its subscribers. Its data stays.",
        WORDS("trestle account disable payments"), argc, argv);
}

static int command_enable(int argc, char **argv) {
    return switch_account(true, "Let a disabled account work again.",
                          WORDS("trestle account enable payments"), argc, argv);
}

static struct slice rate_text(struct arena *arena, struct number limit) {
    return limit.value ? report_count(arena, limit.value) : SLICE("-");
}

static struct slice use_text(struct arena *arena, struct slice (*show)(struct arena *, int64_t),
                             struct number used, struct number limit) {
    struct slice text = show(arena, used.value);
    return limit.value ? arena_printf(arena, "%s of %s", text.data, show(arena, limit.value).data)
                       : text;
}

static void print_table(const struct list *accounts, struct arena *arena) {
    AUTO_TABLE table = {0};
    REPORT_ROW(&table, SLICE("NAME"), SLICE("ID"), SLICE("STATE"), SLICE("STORAGE"),
               SLICE("RESOURCES"), SLICE("MAX REQUESTS"), SLICE("MAX EVENTS"));
    for (size_t i = 0; i < accounts->count; i++) {
        const struct account_view *a = (struct account_view *)accounts->items + i;
        REPORT_ROW(&table, a->name, a->id,
                   a->is_enabled.value ? SLICE("ENABLED") : SLICE("DISABLED"),
                   use_text(arena, size_text, a->stored_bytes, a->quotas.storage_bytes),
                   use_text(arena, report_count, a->resource_count, a->quotas.resources),
                   rate_text(arena, a->quotas.requests_per_second),
                   rate_text(arena, a->quotas.events_per_second));
    }
    report_print_table(&table);
}

static int command_list(int argc, char **argv) {
    AUTO_SESSION s = {0};
    const struct option_row options[] = {SESSION_OPTIONS(s), {0}};
    const struct usage usage = {.summary = "List the accounts, with their quotas and their use.",
                                .options = options,
                                .examples = WORDS("trestle account list")};
    options_parse(&usage, argc, argv);
    struct account_list all = {0};
    int r = session_open(&s);
    if (r == 0)
        r = accounts_list(&s, &all);
    if (r == 0 && s.json)
        report_print_value(operation_list_accounts.output, &all);
    else if (r == 0)
        print_table(&all.accounts, &s.arena);
    return session_status(&s, r);
}

/* A key in its grace period has its successor already. The caller's own goes first, since that is
 * the one that may be refused. */
static GPtrArray *choose_working(const struct session *s, const struct list *keys) {
    GPtrArray *working = g_ptr_array_new();
    for (size_t i = 0; i < keys->count; i++) {
        struct key_view *key = (struct key_view *)keys->items + i;
        bool is_own = slice_is(key->id, s->profile.settings.access_key_id);
        if (key->is_enabled.value && !key->expires_ms.set)
            g_ptr_array_insert(working, is_own ? 0 : -1, key);
    }
    return working;
}

static int rotate_all(struct session *s, const char *given, int64_t grace_s) {
    struct slice id;
    struct list keys = {0};
    int r = accounts_open(s, given, &id);
    if (r == 0)
        r = keys_list(s, id, &keys);
    if (r < 0)
        return r;
    g_autoptr(GPtrArray) working = choose_working(s, &keys);
    if (working->len == 0)
        return error_set(&s->error, ENOENT,
                         "it has no working key; make one with 'trestle key create --account %s'",
                         given);
    for (guint i = 0; i < working->len; i++) {
        if (i > 0 && !s->json)
            report_print_gap();
        r = keys_rotate(s, ((struct key_view *)working->pdata[i])->id, grace_s);
        if (r < 0 && i > 0)
            complain("only %u of %u keys were rotated; see 'trestle key list --account %s'", i,
                     working->len, given);
        if (r < 0)
            return r;
    }
    return 0;
}

static int command_rotate(int argc, char **argv) {
    AUTO_SESSION s = {0};
    const char *grace = NULL;
    const struct option_row options[] = {GRACE_OPTION(grace), SESSION_OPTIONS(s), {0}};
    const struct usage usage = {
        "ACCOUNT",
        1,
        1,
        "Replace each of an account's working keys, and print the new ones.",
        options,
        WORDS("# Let the old keys work for one more day",
              "trestle account rotate payments --grace 1d")};
    const char *given = options_parse(&usage, argc, argv)[0];
    return session_status(&s, rotate_all(&s, given, keys_parse_grace(grace)));
}

int command_account(int argc, char **argv) {
    static const struct command commands[] = {
        {"create", command_create, "Create an account with a first key"},
        {"list", command_list, "List the accounts"},
        {"update", command_update, "Change an account's quotas"},
        {"disable", command_disable, "Refuse an account's keys, and pause its subscribers"},
        {"enable", command_enable, "Let a disabled account work again"},
        {"rotate", command_rotate, "Replace all of an account's working keys"},
        {0},
    };
    return options_dispatch(commands,
                            "An account owns resources such as buses. These commands are root's.",
                            argc, argv);
}
