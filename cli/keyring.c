#include "cli/keyring.h"

#include <inttypes.h>

#include "broker/model/keys.h"
#include "cli/commands.h"
#include "cli/report.h"
#include "cli/session.h"

static void print_status(const struct list *keys, struct arena *arena) {
    AUTO_TABLE table = {0};
    bool has_missing = false;
    bool has_older = false;
    REPORT_ROW(&table, SLICE("KEY"), SLICE("VERSION"), SLICE("STATE"), SLICE("BUSES AND QUEUES"));
    for (size_t i = 0; i < keys->count; i++) {
        const struct master_key_view *key = (struct master_key_view *)keys->items + i;
        REPORT_ROW(&table, key->name, key->version, key->state,
                   report_count(arena, key->resource_count.value));
        has_missing |= slice_is(key->state, "MISSING");
        has_older |= slice_is(key->state, "OLDER") && key->resource_count.value > 0;
    }
    report_print_table(&table);
    if (has_missing || has_older)
        report_print_gap();
    if (has_missing)
        report_print_line("This node cannot use what a MISSING version wraps. Put it back in the "
                          "keyring, and send SIGHUP.");
    if (has_older)
        report_print_line("An OLDER version is still in use. To end that: trestle keyring rewrap");
}

static int status(struct session *s) {
    struct page page = {0};
    int r = session_call(s, &operation_describe_keyring, &(struct opaque){0}, &page);
    if (r == 0 && s->json)
        report_print_value(operation_describe_keyring.output, &page);
    else if (r == 0)
        print_status(&page.items, &s->arena);
    return r;
}

static int rewrap(struct session *s) {
    struct rewrap_reply reply = {0};
    int64_t total = 0;
    do {
        int r = session_call(s, &operation_rewrap_data_keys, &(struct opaque){0}, &reply);
        if (r < 0)
            return r;
        total += reply.count.value;
    } while (reply.remaining.value > 0 && reply.count.value > 0);

    reply.count = NUMBER(total);
    if (s->json)
        report_print_value(operation_rewrap_data_keys.output, &reply);
    else
        report_print_line("Rewrapped the keys of %" PRId64 " %s", total,
                          total == 1 ? "bus or queue" : "buses and queues");
    if (reply.locked.value > 0)
        return error_set(&s->error, ENOKEY,
                         "%" PRId64 " could not be rewrapped, since a master key is missing; see "
                         "'trestle keyring status'",
                         reply.locked.value);
    if (reply.remaining.value > 0)
        return error_set(&s->error, EAGAIN, "%" PRId64 " remain; keep the older versions for now",
                         reply.remaining.value);
    return 0;
}

static int run(int (*act)(struct session *), const char *summary, const char *const *examples,
               int argc, char **argv) {
    AUTO_SESSION s = {0};
    const struct option_row options[] = {SESSION_OPTIONS(s), {0}};
    options_parse(&(struct usage){.summary = summary, .options = options, .examples = examples},
                  argc, argv);
    int r = session_open(&s);
    return session_status(&s, r < 0 ? r : act(&s));
}

static int command_status(int argc, char **argv) {
    return run(status, "Show the master keys' versions as the endpoint has them, and their use.",
               WORDS("trestle keyring status"), argc, argv);
}

static int command_rewrap(int argc, char **argv) {
    return run(rewrap,
               "Move every bus and queue to the newest version of its master key.\n"
               "Every node must have that version first.",
               WORDS("trestle keyring rewrap"), argc, argv);
}

int command_keyring(int argc, char **argv) {
    static const struct command commands[] = {
        {"add", keyring_command_add, "Make a master key, or a new version of one"},
        {"status", command_status, "Show a node's master keys, and what uses them"},
        {"rewrap", command_rewrap, "Move everything to the newest versions"},
        {0},
    };
    return options_dispatch(commands, "The keyring's master keys wrap the keys that seal events.",
                            argc, argv);
}
