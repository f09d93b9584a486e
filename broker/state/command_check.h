/* A command that no node can read would stop them all, and again at each start. So the leader looks
 * at another node's before it journals it. */
#pragma once

#include "storage/seal.h"

/* Whether its kind is known, its parts fill it exactly, and its structure opens and decodes. What
 * they say is trusted, and a publish's items are not looked at. `command` must be 8-byte aligned.
 */
bool command_is_readable(struct slice command, const struct seal_key *vault_key);
