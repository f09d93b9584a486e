/* Accounts, access keys, and who may use a bus. */
#include <inttypes.h>

#include "broker/state/account.h"
#include "broker/state/apply.h"

static void add(struct state *s, struct resource_record record, struct resource **ret) {
    record.number = ++s->last_number;
    record.created_ms = record.modified_ms = s->stamp_ms;
    *ret = state_save(s, &record);
    catalog_put(s->catalog, *ret);
}

void state_add_root(struct state *s, const struct founding *founding) {
    AUTO_ARENA arena = {0};
    struct resource_record records[] = {
        account_record_new(SLICE(ROOT_ACCOUNT), SLICE(ROOT_ACCOUNT_NAME), founding->organization_id,
                           &arena),
        key_record_new(SLICE(ROOT_ACCOUNT), founding->root_key_id, founding->root_secret,
                       (struct slice){0}, &arena),
    };
    records[0].number = ROOT_ACCOUNT_NUMBER;
    records[1].number = ROOT_KEY_NUMBER;
    records[1].key.account_number = ROOT_ACCOUNT_NUMBER;
    for (size_t i = 0; i < G_N_ELEMENTS(records); i++) {
        g_autoptr(Resource) r = resource_from_record(&records[i]);
        catalog_put(s->catalog, r);
    }
}

static int check_enrolment(struct state *s, const struct enrol_command *enrol,
                           struct error *error) {
    const struct resource_record *account = &enrol->account;
    g_autoptr(Resource) namesake = account->set ? catalog_find_namesake(s->catalog, account) : NULL;
    g_autoptr(Resource) twin = account->set ? catalog_find_arn(s->catalog, account->arn) : NULL;
    if (namesake)
        return error_set(error, FAULT_ALREADY_EXISTS, "An account named %.*s already exists",
                         SLICE_ARGS(account->name));
    if (twin)
        return error_set(error, ESTALE, "The account id is taken");
    if (account->set && catalog_count_kind(s->catalog, RESOURCE_ACCOUNT) >= ACCOUNTS_MAX)
        return error_set(error, FAULT_LIMIT_EXCEEDED, "There can be at most %d accounts",
                         ACCOUNTS_MAX);
    if (catalog_count_owned(s->catalog, RESOURCE_KEY, enrol->key.account) >= KEYS_PER_ACCOUNT_MAX)
        return error_set(error, FAULT_LIMIT_EXCEEDED,
                         "An account can have at most %d access keys; delete some that are "
                         "disabled or have expired",
                         KEYS_PER_ACCOUNT_MAX);
    return 0;
}

int apply_enrol(struct state *s, const struct enrol_command *enrol, struct outcome *outcome) {
    int r = check_enrolment(s, enrol, &outcome->error);
    if (r == 0 && enrol->retirement.set)
        r = apply_change(s, &enrol->retirement, outcome);
    if (r < 0)
        return r;
    g_clear_pointer(&outcome->resource, resource_unref);
    struct resource_record key = enrol->key;
    if (enrol->account.set) {
        add(s, enrol->account, &outcome->resource);
        key.key.account_number = outcome->resource->record.number;
    }
    g_autoptr(Resource) added = NULL;
    add(s, key, &added);
    outcome->resource = outcome->resource ?: resource_ref(added);
    return 0;
}

bool state_honours(const struct state *s, const struct warrant *warrant) {
    const struct resource *key = catalog_peek(s->catalog, warrant->key);
    const struct resource *resource = catalog_peek(s->catalog, warrant->resource);
    if (!key || (warrant->resource && !resource))
        return false;
    g_autoptr(Resource) sources_account =
        key->kind == RESOURCE_SOURCE ? catalog_find_account(s->catalog, key->record.account) : NULL;
    const struct resource *account =
        sources_account ?: catalog_peek(s->catalog, key->record.key.account_number);
    return warrant_of(account, key, resource).revisions == warrant->revisions;
}

int check_resource_quota(struct state *s, struct slice account_id, size_t count,
                         struct error *error) {
    g_autoptr(Resource) account = catalog_find_account(s->catalog, account_id);
    int64_t limit = account ? account->record.tenant.quotas.resources.value : 0;
    if (limit == 0 || (int64_t)(account_count_resources(s->catalog, account_id) + count) <= limit)
        return 0;
    return error_set(error, FAULT_LIMIT_EXCEEDED,
                     "The account has reached its MaxResources quota of %" PRId64
                     " buses, queues, subscribers, rules, targets and the like",
                     limit);
}

void change_principal(struct resource_record *record, const struct principal_change *change,
                      int64_t now_ms) {
    uint64_t *is_disabled =
        record->key.set ? &record->key.is_disabled : &record->tenant.is_disabled;
    if (change->is_enabled.set)
        *is_disabled = !change->is_enabled.value;
    quotas_merge(&record->tenant.quotas, &change->quotas);

    struct key_record *key = &record->key;
    if (change->policy.data || change->preset.data) {
        key->policy = change->policy.size > 0 ? change->policy : (struct slice){0};
        key->preset = change->preset;
    }
    if (change->grace_s.set)
        key->expires_ms =
            MIN(key->expires_ms ?: INT64_MAX, now_ms + change->grace_s.value * SECOND_MS);
}

static void change_shares(struct bus_record *bus, const struct policy_change *change,
                          struct arena *arena) {
    g_autoptr(GTree) merged = g_tree_new(compare_slices);
    const struct list *sources[] = {&bus->shares, &change->shares};
    for (size_t n = 0; n < G_N_ELEMENTS(sources); n++) {
        for (size_t i = 0; i < sources[n]->count; i++) {
            struct share *share = (struct share *)sources[n]->items + i;
            if (slice_is(share->access, "none"))
                g_tree_remove(merged, &share->account);
            else
                g_tree_insert(merged, &share->account, share);
        }
    }
    struct share *shares = ARENA_NEW(arena, struct share, g_tree_nnodes(merged));
    bus->shares = LIST(shares, 0);
    for (GTreeNode *node = g_tree_node_first(merged); node; node = g_tree_node_next(node))
        shares[bus->shares.count++] = *(const struct share *)g_tree_node_value(node);
    bus->shares_revision = bus->shares.count > 0 ? change->revision : (struct slice){0};
}

void change_policy(struct bus_record *bus, const struct policy_change *change,
                   struct arena *arena) {
    if (change->shares.set) {
        change_shares(bus, change, arena);
        return;
    }
    bus->policy = change->document;
    bus->policy_revision = change->document.data ? change->revision : (struct slice){0};
}
