/* The operator's master keys: a folder with a file NAME.key for each. A file has a line for each
 * version of its key, 32 bytes in base64, with the newest last. Blank lines and those that start
 * with # are skipped. A version's id is a fingerprint of its bytes. */
#pragma once

#include "base/error.h"
#include "storage/seal.h"

#define CLUSTER_KEY_NAME "cluster"
#define KEY_NAME_CHARS_MAX 64

/* Any thread may use it. */
struct keyring;

/* The path credential:ID stands for the folder that systemd copied with LoadCredential=ID:FOLDER.
 * It is read-only, and out of reach for all but the service. The path may be NULL. */
bool keyring_is_credential(const char *path);

/* A missing folder is an empty keyring. A file that is not a key fails it. */
MUST_USE int keyring_open(const char *path, struct keyring **ret, struct error *error);
void keyring_close(struct keyring *k);
const char *keyring_path(const struct keyring *k);
bool keyring_is_read_only(const struct keyring *k);

/* Reads the folder again, and syncs the files that have new versions. On failure nothing changes,
 * and it fails if what was the cluster key's newest version is gone. */
MUST_USE int keyring_reload(struct keyring *k, struct error *error);

/* Which version of the cluster key the node's own identity is sealed with on disk; at first 0. */
void keyring_set_identity_version(struct keyring *k, uint32_t id);
uint32_t keyring_identity_version(struct keyring *k);

bool keyring_name_is_valid(struct slice name);

MUST_USE bool keyring_newest(struct keyring *k, struct slice name, struct seal_key *ret);
MUST_USE bool keyring_find(struct keyring *k, struct slice name, uint32_t id, struct seal_key *ret);

struct master_key {
    char name[KEY_NAME_CHARS_MAX + 1];
    struct seal_key key;
};

/* Every version, as struct master_key, by name and then oldest first. The caller frees it. */
GArray *keyring_list(struct keyring *k);

/* Generates the key's newest version, durably. It creates the folder and the file if need be, and
 * a file that is there keeps its owner and mode. `ret_id` may be NULL. */
MUST_USE int keyring_add(struct keyring *k, const char *name, uint32_t *ret_id,
                         struct error *error);

/* Likewise adds those that it lacks of `versions`, which are SEAL_KEY_BYTES each, oldest first. One
 * that comes before a version that it has may have been retired, and so becomes the oldest. */
MUST_USE int keyring_merge(struct keyring *k, const char *name, struct slice versions,
                           struct error *error);
