#include "broker/model/sharing.h"
#include "broker/model/source.h"
#include "broker/model/subscriber.h"
#include "cli/accounts.h"
#include "cli/bus.h"
#include "cli/resources.h"

/* An account that is named twice, perhaps once by its id, is taken once. */
static int choose_shares(struct session *s, char **accounts, const char *access, struct list *ret) {
    struct share *shares = ARENA_NEW(&s->arena, struct share, g_strv_length(accounts));
    *ret = LIST(shares, 0);
    for (; *accounts; accounts++) {
        struct share share = {.set = true, .access = slice_from_string(access)};
        int r = accounts_find(s, *accounts, &share.account);
        if (r < 0)
            return r;
        size_t place = 0;
        while (place < ret->count && !slice_equal(shares[place].account, share.account))
            place++;
        shares[place] = share;
        ret->count += place == ret->count;
    }
    return 0;
}

static void print_shares(struct session *s, const struct share_request *bus) {
    if (bus->shares.count == 0) {
        report_print_line("Bus %.*s is shared with no account",
                          SLICE_ARGS(resource_name(bus->arn)));
        return;
    }
    struct account_list all = {0};
    bool has_names =
        slice_is(accounts_id_in(bus->arn), ROOT_ACCOUNT) && accounts_list(s, &all) == 0;
    AUTO_TABLE table = {0};
    REPORT_ROW(&table, SLICE("SHARED WITH"), SLICE("ACCESS"),
               has_names ? SLICE("NAME") : SLICE(""));
    for (size_t i = 0; i < bus->shares.count; i++) {
        const struct share *share = (struct share *)bus->shares.items + i;
        REPORT_ROW(&table, share->account, share->access, accounts_name_of(&all, share->account));
    }
    report_print_table(&table);
}

static bool is_among(const struct list *shares, struct slice account) {
    for (size_t i = 0; i < shares->count; i++) {
        if (slice_equal(account, ((struct share *)shares->items)[i].account))
            return true;
    }
    return false;
}

/* Subscribers and sources are checked only when they are made, which is easy to overlook here. */
static void warn_of_subscribers(struct session *s, const struct share_request *request) {
    struct page page = {0};
    if (resource_list(s, &operation_list_subscribers,
                      (struct list_request){.bus_arn = request->arn}, &page) < 0)
        complain("any subscribers that they have go on until they are revoked");
    for (size_t i = 0; i < page.items.count; i++) {
        const struct subscriber_view *v = (struct subscriber_view *)page.items.items + i;
        if (!v->is_revoked.value && is_among(&request->shares, v->account))
            complain("a subscriber still gets the events; to stop it: "
                     "trestle subscriber revoke %.*s",
                     SLICE_ARGS(v->arn));
    }
}

static void warn_of_sources(struct session *s, const struct share_request *request) {
    struct page page = {0};
    if (resource_list(s, &operation_list_sources, (struct list_request){.bus_arn = request->arn},
                      &page) < 0)
        complain("any event sources that they have stay until they are revoked");
    for (size_t i = 0; i < page.items.count; i++) {
        const struct source_view *v = (struct source_view *)page.items.items + i;
        if (!v->is_revoked.value && is_among(&request->shares, v->account))
            complain("an event source can still feed the bus; to stop it: "
                     "trestle source revoke %.*s",
                     SLICE_ARGS(v->arn));
    }
}

static int share(struct session *s, char **operands, const char *access) {
    struct share_request request = {0};
    struct share_request reply = {0};
    int r = resource_open_bus(s, operands[0], &request.arn);
    if (resource_is_classic_bus(request.arn))
        complain("to let an account publish to a classic bus, use 'trestle bus policy --set'");
    if (r == 0)
        r = choose_shares(s, operands + 1, access, &request.shares);
    if (r == 0)
        r = session_call(s, &operation_share_bus, &request, &reply);
    if (r < 0)
        return r;
    reply.shares.set = true;
    if (s->json)
        report_print_value(operation_share_bus.output, &reply);
    else
        print_shares(s, &reply);
    if (g_str_equal(access, "none") || g_str_equal(access, "publish"))
        warn_of_subscribers(s, &request);
    if (g_str_equal(access, "none") || g_str_equal(access, "subscribe"))
        warn_of_sources(s, &request);
    return 0;
}

int bus_share(int argc, char **argv) {
    AUTO_SESSION s = {0};
    const char *access = NULL;
    const struct option_row options[] = {
        OPTION_STRING("access", &access, "LEVEL", "What they may do (full)",
                      .choices = WORDS("publish", "subscribe", "full")),
        SESSION_OPTIONS(s),
        {0},
    };
    const struct usage usage = {
        "BUS [ACCOUNT...]",
        1,
        SIZE_MAX,
        "Let other accounts use a bus, and list all that it is shared with.\n"
        "An ACCOUNT is an id; root can also give a name.",
        options,
        WORDS("trestle bus share orders 482910573366 --access publish", "# Only list the shares",
              "trestle bus share orders")};
    char **operands = options_parse(&usage, argc, argv);
    if (access && !operands[1])
        usage_error("--access needs an account to share with");
    return session_status(&s, share(&s, operands, access ?: "full"));
}

int bus_unshare(int argc, char **argv) {
    AUTO_SESSION s = {0};
    const struct option_row options[] = {SESSION_OPTIONS(s), {0}};
    const struct usage usage = {
        "BUS ACCOUNT...",
        2,
        SIZE_MAX,
        "End accounts' shares in a bus, and list the shares that are left.\n"
        "Their subscribers and event sources go on until they are revoked, so it names them.",
        options,
        WORDS("trestle bus unshare orders 482910573366")};
    return session_status(&s, share(&s, options_parse(&usage, argc, argv), "none"));
}
