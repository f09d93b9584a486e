#include "broker/model/sharing.h"
#include "broker/model/subscriber.h"
#include "cli/accounts.h"
#include "cli/subscriber.h"

/* Among all accounts' subscribers on the bus. `name` may be an ARN, and `account` NULL. */
static int find(struct session *s, const char *name, const char *bus, const char *account,
                struct slice *ret_arn) {
    struct list_request request = {0};
    struct slice id = {0};
    struct page page = {0};
    int r = resource_find_bus(s, bus, &request.bus_arn);
    if (r == 0 && account)
        r = accounts_find(s, account, &id);
    if (r == 0)
        r = resource_list(s, &operation_list_subscribers, request, &page);
    if (r < 0)
        return r;

    size_t matches = 0;
    AUTO_BUFFER accounts = {0};
    for (size_t i = 0; i < page.items.count; i++) {
        const struct subscriber_view *v = (struct subscriber_view *)page.items.items + i;
        if ((!slice_is(v->name, name) && !slice_is(v->arn, name)) ||
            (account && !slice_equal(v->account, id)))
            continue;
        *ret_arn = v->arn;
        buffer_printf(&accounts, "%s%.*s", matches++ ? ", " : "", SLICE_ARGS(v->account));
    }
    if (matches > 1)
        return error_set(&s->error, EINVAL,
                         "%zu accounts have a subscriber named '%s'; choose one with --account: %s",
                         matches, name, buffer_string(&accounts));
    if (matches == 0)
        return error_set(&s->error, ENOENT,
                         "there is no subscriber named '%s'%s; see 'trestle subscriber list "
                         "--bus %s'",
                         name, account ? " in that account" : "", bus);
    return 0;
}

int subscriber_revoke(int argc, char **argv) {
    AUTO_SESSION s = {0};
    const char *bus = NULL;
    const char *account = NULL;
    const struct option_row options[] = {
        OPTION_STRING("bus", &bus, "BUS", "Its bus (required, unless SUBSCRIBER is an ARN)"),
        OPTION_STRING("account", &account, "ACCOUNT", "Its account, if several have that name"),
        SESSION_OPTIONS(s),
        {0},
    };
    const struct usage usage = {
        "SUBSCRIBER",
        1,
        1,
        "As a bus's owner, stop any account's subscriber on it. It gets nothing more, and\n"
        "loses its failure list. This cannot be undone.",
        options,
        WORDS("trestle subscriber revoke billing --bus orders --account 482910573366")};
    const char *name = options_parse(&usage, argc, argv)[0];
    if (!bus && (account || !g_str_has_prefix(name, "arn:")))
        usage_error("give --bus, or the subscriber's ARN alone");

    struct arn_request request = {.arn = slice_from_string(name)};
    int r = session_open(&s);
    if (r == 0 && bus)
        r = find(&s, name, bus, account, &request.arn);
    if (r == 0)
        r = session_call(&s, &operation_revoke, &request, NULL);
    if (r == 0 && s.json)
        report_print_value(operation_revoke.input, &request);
    else if (r == 0)
        report_print_line("Revoked subscriber %.*s of account %.*s",
                          SLICE_ARGS(resource_name(request.arn)),
                          SLICE_ARGS(accounts_id_in(request.arn)));
    return session_status(&s, r);
}
