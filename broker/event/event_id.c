#include "broker/event/event_id.h"

#include "base/limits.h"

/* One AES block. A UUID keeps 122 of its bits; the plain text's many zeros tell which of the 64
 * ways to fill in the rest is right, so an id can still be decrypted. */
struct plain_id {
    uint64_t offset;
    uint64_t bus_and_purpose;
};

void event_ids_init(struct event_ids *ids, struct slice key) {
    ASSERT(key.size == EVENT_ID_KEY_BYTES);
    ids->cipher = EVP_CIPHER_CTX_new();
    int ok =
        EVP_EncryptInit_ex(ids->cipher, EVP_aes_128_ecb(), NULL, (const uint8_t *)key.data, NULL);
    ASSERT(ok);
}

void event_ids_free(struct event_ids *ids) {
    g_clear_pointer(&ids->cipher, EVP_CIPHER_CTX_free);
}

void event_ids_write(struct event_ids *ids, enum id_purpose purpose, uint64_t bus,
                     const uint64_t *offsets, size_t count, char (*ret)[UUID_CHARS]) {
    ASSERT(count > 0 && count <= PUBLISH_ENTRIES_MAX);
    struct plain_id blocks[PUBLISH_ENTRIES_MAX];
    for (size_t i = 0; i < count; i++)
        blocks[i] = (struct plain_id){offsets[i], bus << 2 | purpose};
    int size;
    int ok = EVP_EncryptUpdate(ids->cipher, (uint8_t *)blocks, &size, (uint8_t *)blocks,
                               (int)(count * sizeof *blocks));
    ASSERT(ok);
    for (size_t i = 0; i < count; i++)
        text_write_uuid(ret[i], (const uint8_t *)&blocks[i]);
}
