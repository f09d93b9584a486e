#include "broker/state/data_keys.h"

#include <xxhash.h>

#include "base/log.h"
#include "broker/state/audit_log.h"
#include "storage/log_keys.h"

static struct seal_place place_of(struct slice arn) {
    return (struct seal_place){SEALED_DATA_KEYS, XXH3_64bits(arn.data, arn.size), 0};
}

/* Appends them as `struct seal_key`s, oldest first. */
static bool unwrap(struct keyring *keyring, const struct resource_record *record,
                   struct buffer *out) {
    const struct sealing *sealing = &record->sealing;
    struct seal_key master;
    return keyring_find(keyring, sealing->key_name, sealed_key_id(sealing->wrapped), &master) &&
           seal_open(out, &master, place_of(record->arn), sealing->wrapped);
}

int data_keys_renew(struct keyring *keyring, struct slice arn, const struct resource *old,
                    struct slice key_name, struct arena *arena, struct sealing *ret,
                    struct error *error) {
    const struct sealing *before = old ? &old->record.sealing : &(struct sealing){0};
    AUTO_BUFFER keys = {0};
    struct seal_key master;
    if (old && !unwrap(keyring, &old->record, &keys))
        return refuse_missing_key(before->key_name, error);
    if (!keyring_newest(keyring, key_name, &master))
        return refuse_missing_key(key_name, error);

    *ret =
        (struct sealing){true, key_name, {0}, before->revision + 1, before->key_id, before->ends};
    size_t unused = 0;
    for (; old && ret->ends.count > 0 && *(uint64_t *)ret->ends.items <= old->log->kept_offset;
         unused++)
        ret->ends = LIST((uint64_t *)ret->ends.items + 1, ret->ends.count - 1);
    if (ret->ends.count + 1 < DATA_KEYS_MAX) {
        struct seal_key key = seal_key_generate(++ret->key_id);
        buffer_add(&keys, slice_make(&key, sizeof key));
    }
    struct slice kept = buffer_slice(&keys);
    slice_take(&kept, unused * sizeof(struct seal_key));
    AUTO_BUFFER wrapped = {0};
    seal_add(&wrapped, &master, place_of(arn), kept);
    ret->wrapped = arena_copy(arena, buffer_slice(&wrapped));
    return 0;
}

void data_keys_install(const struct resource *r) {
    if (is_audit_log(r)) {
        struct seal_key key = r->log->home->vault_key;
        key.id = VAULT_KEY_ID + 1;
        bus_log_set_keys(r->log, SLICE(CLUSTER_KEY_NAME), &key, 1);
        return;
    }
    const struct resource_record *record = &r->record;
    struct keyring *keyring = r->log->home->folder->keyring;
    AUTO_BUFFER keys = {0};
    if (!unwrap(keyring, record, &keys))
        log_error("%.*s is locked: %s lacks version %08x of the key '%.*s'. Put it there and send "
                  "SIGHUP.",
                  SLICE_ARGS(record->arn), keyring_path(keyring),
                  sealed_key_id(record->sealing.wrapped), SLICE_ARGS(record->sealing.key_name));
    bus_log_set_keys(r->log, record->sealing.key_name, (const void *)keys.data,
                     keys.size / sizeof(struct seal_key));
}
