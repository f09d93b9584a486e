/* Finding accounts. Wherever one is asked for, it is its id or, if the caller is root, its name.
 * Results borrow from the session. */
#pragma once

#include "broker/model/account.h"
#include "cli/session.h"

MUST_USE int accounts_list(struct session *s, struct account_list *ret);

/* An id is taken as it is, whether or not its account exists. */
MUST_USE int accounts_find(struct session *s, const char *given, struct slice *ret_id);

/* Opens the session first. */
MUST_USE int accounts_open(struct session *s, const char *given, struct slice *ret_id);

/* The name of the account with that id; absent if it is not in the list. */
struct slice accounts_name_of(const struct account_list *all, struct slice id);

/* Unless there is one already, the role `trestle` of the key's account. */
MUST_USE int accounts_choose_role(struct session *s, struct slice *role_arn);

/* The account within an ARN. */
struct slice accounts_id_in(struct slice arn);
