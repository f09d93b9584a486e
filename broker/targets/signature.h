/* Webhook signatures, in the form of the Standard Webhooks specification. */
#pragma once

#include "base/buffer.h"
#include "protocol/fault.h"

#define SIGNING_KEY_BYTES_MAX 64

struct signing_key {
    size_t size; /* 0: calls are not signed. */
    uint8_t bytes[SIGNING_KEY_BYTES_MAX];
};

/* An empty secret gives no key. Fails with FAULT_INVALID_INPUT, and never shows the secret. */
MUST_USE int signing_key_parse(struct slice secret, struct signing_key *ret, struct error *error);

/* Appends the value for the webhook-signature header. */
void signature_add(struct buffer *out, const struct signing_key *key, struct slice id,
                   int64_t time_s, struct slice body);
