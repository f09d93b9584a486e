/* The secret that signs a webhook's calls. It is never an argument, which other users could see. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

struct slice signing_secret_generate(struct arena *arena);

/* Reads and checks the secret in a file; "-" is standard input. No error shows the contents. */
MUST_USE int signing_secret_read(const char *path, struct arena *arena, struct slice *ret,
                                 struct error *error);
