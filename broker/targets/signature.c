#include "broker/targets/signature.h"

#include <openssl/hmac.h>
#include <sodium.h>

#include "base/text.h"

#define SIGNING_KEY_BYTES_MIN 24

int signing_key_parse(struct slice secret, struct signing_key *ret, struct error *error) {
    const struct slice prefix = SLICE("whsec_");
    ret->size = 0;
    if (secret.size == 0)
        return 0;
    if (slice_starts_with(secret, prefix) &&
        sodium_base642bin(ret->bytes, sizeof ret->bytes, secret.data + prefix.size,
                          secret.size - prefix.size, NULL, &ret->size, NULL,
                          sodium_base64_VARIANT_ORIGINAL) == 0 &&
        ret->size >= SIGNING_KEY_BYTES_MIN)
        return 0;
    return error_set(error, FAULT_INVALID_INPUT,
                     "SigningSecret must be whsec_ and then the base64 of %d to %d bytes",
                     SIGNING_KEY_BYTES_MIN, SIGNING_KEY_BYTES_MAX);
}

void signature_add(struct buffer *out, const struct signing_key *key, struct slice id,
                   int64_t time_s, struct slice body) {
    AUTO_BUFFER head = {0};
    buffer_add(&head, id);
    buffer_add_byte(&head, '.');
    text_add_decimal(&head, time_s);
    buffer_add_byte(&head, '.');

    uint8_t digest[EVP_MAX_MD_SIZE];
    unsigned size = 0;
    HMAC_CTX *hmac = HMAC_CTX_new();
    bool ok = HMAC_Init_ex(hmac, key->bytes, (int)key->size, EVP_sha256(), NULL) &&
              HMAC_Update(hmac, (const uint8_t *)head.data, head.size) &&
              HMAC_Update(hmac, (const uint8_t *)body.data, body.size) &&
              HMAC_Final(hmac, digest, &size);
    ASSERT(ok);
    HMAC_CTX_free(hmac);
    buffer_add(out, SLICE("v1,"));
    text_add_base64(out, slice_make(digest, size));
}
