#include "cli/accounts.h"

#include "cli/names.h"

int accounts_list(struct session *s, struct account_list *ret) {
    return session_call(s, &operation_list_accounts, &(struct opaque){0}, ret);
}

int accounts_find(struct session *s, const char *given, struct slice *ret_id) {
    struct slice wanted =
        slice_from_string(g_str_equal(given, ROOT_ACCOUNT_NAME) ? ROOT_ACCOUNT : given);
    if (strspn(wanted.data, "0123456789") == wanted.size) {
        if (wanted.size != strlen(ROOT_ACCOUNT))
            usage_error("'%s' is not an account: an id has 12 digits, with any leading zeros",
                        given);
        *ret_id = wanted;
        return 0;
    }
    struct account_list all = {0};
    int r = accounts_list(s, &all);
    if (r == -FAULT_ACCESS_DENIED)
        return error_set(&s->error, EACCES,
                         "only root can find an account by name; give the 12-digit id of '%s'",
                         given);
    if (r < 0)
        return r;
    for (size_t i = 0; i < all.accounts.count; i++) {
        const struct account_view *account = (struct account_view *)all.accounts.items + i;
        if (slice_equal(account->name, wanted)) {
            *ret_id = account->id;
            return 0;
        }
    }
    error_format(&s->error, ENOENT, "there is no account named '%s'; see 'trestle account list'",
                 given);
    return names_suggest(s, "ACCOUNT", given);
}

int accounts_open(struct session *s, const char *given, struct slice *ret_id) {
    int r = session_open(s);
    return r < 0 ? r : accounts_find(s, given, ret_id);
}

struct slice accounts_name_of(const struct account_list *all, struct slice id) {
    for (size_t i = 0; i < all->accounts.count; i++) {
        const struct account_view *account = (struct account_view *)all->accounts.items + i;
        if (slice_equal(account->id, id))
            return account->name;
    }
    return (struct slice){0};
}

int accounts_choose_role(struct session *s, struct slice *role_arn) {
    if (role_arn->data)
        return 0;
    struct caller_identity caller = {0};
    int r = session_call(s, &operation_get_caller_identity, &(struct opaque){0}, &caller);
    if (r == 0)
        *role_arn =
            arena_printf(&s->arena, "arn:aws:iam::%.*s:role/trestle", SLICE_ARGS(caller.account));
    return r;
}

struct slice accounts_id_in(struct slice arn) {
    for (int i = 0; i < 4; i++)
        slice_split(&arn, ':');
    return slice_split(&arn, ':');
}
