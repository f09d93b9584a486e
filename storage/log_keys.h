/* The data keys of one bus's log. While a node lacks their master key, the log is locked there: it
 * takes records only as they were sealed, and gives none. Any thread may use these. */
#pragma once

#include "storage/bus_log.h"

/* In a message, these words tell a client that no other credentials would help. */
#define MISSING_FROM_KEYRING "is missing from this node's keyring"

/* -ENOKEY, for want of that master key. */
MUST_USE int refuse_missing_key(struct slice master, struct error *error);

/* For the commit thread. The last key is the one to seal with, and none locks the log. `master` is
 * for messages. */
void bus_log_set_keys(struct bus_log *log, struct slice master, const struct seal_key *keys,
                      size_t count);

/* -ENOKEY: it is locked. The others here fail in the same way. */
MUST_USE int bus_log_check_unlocked(struct bus_log *log, struct error *error);

MUST_USE int bus_log_sealing_key(struct bus_log *log, struct seal_key *ret, struct error *error);

/* Appends a text about the log's events, sealed with its key; while it is locked, with the vault
 * key. */
void bus_log_seal_note(struct bus_log *log, struct seal_place place, struct slice text,
                       struct buffer *out);

/* Appends what one of its keys, or the vault key, sealed. -EBADMSG: the bytes were changed. */
MUST_USE int bus_log_open_sealed(struct bus_log *log, struct seal_place place, struct slice sealed,
                                 struct buffer *out, struct error *error);
