#include "storage/log_keys.h"

#include <inttypes.h>

void bus_log_set_keys(struct bus_log *log, struct slice master, const struct seal_key *keys,
                      size_t count) {
    bus_log_seal(log);
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&log->lock);
    g_array_set_size(log->keys, 0);
    g_array_append_vals(log->keys, keys, count);
    g_snprintf(log->master_name, sizeof log->master_name, "%.*s", SLICE_ARGS(master));
    log->is_locked = count == 0;
}

int refuse_missing_key(struct slice master, struct error *error) {
    return error_set(error, ENOKEY,
                     "The key '%.*s', or the version of it that is needed, " MISSING_FROM_KEYRING
                     ". Nothing is lost while it is away.",
                     SLICE_ARGS(master));
}

/* With `id` NULL, the newest. */
static int find_key(struct bus_log *log, const uint32_t *id, struct seal_key *ret,
                    struct error *error) {
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&log->lock);
    for (guint i = log->keys->len; i-- > 0;) {
        *ret = g_array_index(log->keys, struct seal_key, i);
        if (!id || ret->id == *id)
            return 0;
    }
    if (log->keys->len > 0)
        return error_set(error, ENOKEY, "Data key %" PRIu32 " is no longer, or not yet, known",
                         *id);
    return refuse_missing_key(slice_from_string(log->master_name), error);
}

int bus_log_sealing_key(struct bus_log *log, struct seal_key *ret, struct error *error) {
    return find_key(log, NULL, ret, error);
}

int bus_log_check_unlocked(struct bus_log *log, struct error *error) {
    return log->is_locked ? bus_log_sealing_key(log, &(struct seal_key){0}, error) : 0;
}

void bus_log_seal_note(struct bus_log *log, struct seal_place place, struct slice text,
                       struct buffer *out) {
    struct seal_key key;
    struct error error;
    if (bus_log_sealing_key(log, &key, &error) < 0)
        key = log->home->vault_key;
    seal_add(out, &key, place, text);
}

int bus_log_open_sealed(struct bus_log *log, struct seal_place place, struct slice sealed,
                        struct buffer *out, struct error *error) {
    uint32_t id = sealed_key_id(sealed);
    struct seal_key key = log->home->vault_key;
    int r = id == VAULT_KEY_ID ? 0 : find_key(log, &id, &key, error);
    if (r == 0 && !seal_open(out, &key, place, sealed))
        return error_set(error, EBADMSG, "%s is damaged: sealed bytes were changed", log->path);
    return r;
}
