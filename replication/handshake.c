#include "replication/handshake.h"

#include <openssl/evp.h>

#include "base/clock.h"
#include "storage/format.h"

enum refusal {
    REFUSAL_NONE,
    REFUSAL_VERSION,
    REFUSAL_CLUSTER,
    REFUSAL_NODE,
    REFUSAL_EXPIRED,
    REFUSAL_STRANGER,
};

static int explain(uint32_t refusal, struct error *error) {
    switch (refusal) {
    case REFUSAL_NONE:
        return 0;
    case REFUSAL_VERSION:
        return error_set(error, ENOTSUP, "its Trestle cannot read format %u", format_in_force());
    case REFUSAL_CLUSTER:
        return error_set(error, EKEYREJECTED, "it belongs to another cluster");
    case REFUSAL_NODE:
        return error_set(error, ENXIO, "another node is at that address now");
    case REFUSAL_EXPIRED:
        return error_set(error, EKEYEXPIRED, "the join token has expired");
    default:
        return error_set(error, EPROTO, "it does not speak Trestle's peer protocol");
    }
}

static void make_key_pair(struct handshake *h, uint8_t public_key[crypto_scalarmult_BYTES]) {
    randombytes_buf(h->private_key, sizeof h->private_key);
    crypto_scalarmult_base(public_key, h->private_key);
}

static void set_keys(struct link_direction *way, const uint8_t key[sizeof way->key]) {
    memcpy(way->key, key, sizeof way->key);
    crypto_kdf_derive_from_key(way->header_key, sizeof way->header_key, 0, "TRPLhead", key);
}

static bool derive_keys(struct handshake *h, const struct answer *answer, bool is_dialler) {
    uint8_t exchanged[crypto_scalarmult_BYTES];
    uint8_t keys[2][sizeof h->out.key];
    if (crypto_scalarmult(exchanged, h->private_key,
                          is_dialler ? answer->public_key : h->hello.public_key) != 0)
        return false;
    crypto_generichash_state state;
    crypto_generichash_init(&state, h->self.secret, sizeof h->self.secret, sizeof keys);
    crypto_generichash_update(&state, exchanged, sizeof exchanged);
    crypto_generichash_update(&state, (const uint8_t *)&h->hello, sizeof h->hello);
    crypto_generichash_update(&state, (const uint8_t *)answer, sizeof *answer);
    crypto_generichash_final(&state, (uint8_t *)keys, sizeof keys);
    set_keys(&h->out, keys[is_dialler]);
    set_keys(&h->in, keys[!is_dialler]);
    sodium_memzero(h->private_key, sizeof h->private_key);
    return true;
}

void handshake_begin(struct handshake *h) {
    struct hello *hello = &h->hello;
    memcpy(hello->magic, LINK_MAGIC, sizeof hello->magic);
    hello->version = format_in_force();
    hello->raft_group = RAFT_GROUP_ID;
    memcpy(hello->cluster_id, h->self.cluster_id, CLUSTER_ID_BYTES);
    hello->from = h->self.node_id;
    make_key_pair(h, hello->public_key);
}

static enum refusal judge(const struct hello *hello, const struct membership *self) {
    bool joins = hello->purpose == PURPOSE_JOIN;
    if (memcmp(hello->magic, LINK_MAGIC, sizeof hello->magic) != 0)
        return REFUSAL_STRANGER;
    if (!format_is_known(hello->version) || hello->raft_group != RAFT_GROUP_ID)
        return REFUSAL_VERSION;
    if (hello->purpose < PURPOSE_MEMBER || hello->purpose > PURPOSE_JOIN || joins != !hello->from)
        return REFUSAL_STRANGER;
    if (memcmp(hello->cluster_id, self->cluster_id, CLUSTER_ID_BYTES) != 0)
        return REFUSAL_CLUSTER;
    if ((hello->to && hello->to != self->node_id) || hello->from == self->node_id)
        return REFUSAL_NODE;
    return joins && hello->ticket.expires_ms <= clock_wall_ms() ? REFUSAL_EXPIRED : REFUSAL_NONE;
}

int handshake_answer(struct handshake *h, struct answer *ret, struct error *error) {
    *ret = (struct answer){.version = format_in_force(), .refusal = judge(&h->hello, &h->self)};
    memcpy(ret->magic, LINK_MAGIC, sizeof ret->magic);
    if (ret->refusal == REFUSAL_NONE) {
        struct membership member = h->self;
        if (h->hello.purpose == PURPOSE_JOIN)
            ticket_derive_secret(&h->hello.ticket, &member, h->self.secret);
        make_key_pair(h, ret->public_key);
        if (!derive_keys(h, ret, false))
            ret->refusal = REFUSAL_STRANGER;
    }
    if (ret->refusal == REFUSAL_VERSION && !format_is_known(h->hello.version))
        return format_check_version(h->hello.version, "its cluster", error);
    return explain(ret->refusal, error);
}

int handshake_finish(struct handshake *h, const struct answer *answer, struct error *error) {
    bool is_ours = memcmp(answer->magic, LINK_MAGIC, sizeof answer->magic) == 0;
    if (!is_ours || (answer->refusal == REFUSAL_NONE && !derive_keys(h, answer, true)))
        return explain(REFUSAL_STRANGER, error);
    bool is_own_cluster = answer->refusal == REFUSAL_NONE || answer->refusal == REFUSAL_VERSION;
    if (is_own_cluster && !format_is_known(answer->version))
        return format_check_version(answer->version, "its cluster", error);
    return explain(answer->refusal, error);
}

static void free_cipher(void *cipher) {
    EVP_CIPHER_CTX_free(cipher);
}

/* OpenSSL's ChaCha20-Poly1305 is over twice as fast as libsodium's. */
static EVP_CIPHER_CTX *thread_cipher(void) {
    static GPrivate slot = G_PRIVATE_INIT(free_cipher);
    EVP_CIPHER_CTX *cipher = g_private_get(&slot);
    if (!cipher) {
        cipher = EVP_CIPHER_CTX_new();
        int ok = EVP_CipherInit_ex(cipher, EVP_chacha20_poly1305(), NULL, NULL, NULL, true);
        ASSERT(ok);
        g_private_set(&slot, cipher);
    }
    return cipher;
}

static void compute_check(const struct link_direction *way, const void *frame,
                          uint8_t ret[crypto_shorthash_BYTES]) {
    struct frame_header header;
    memcpy(&header, frame, sizeof header);
    memcpy(header.check, &way->count, sizeof header.check);
    crypto_shorthash(ret, (const uint8_t *)&header, sizeof header, way->header_key);
}

bool handshake_expects(const struct handshake *h, const struct frame_header *header) {
    uint8_t check[sizeof header->check];
    compute_check(&h->in, header, check);
    return sodium_memcmp(check, header->check, sizeof check) == 0;
}

static bool run_cipher(struct link_direction *way, char *frame, bool seals) {
    struct frame_header header;
    memcpy(&header, frame, sizeof header);
    uint8_t *message = (uint8_t *)frame + sizeof header;
    int size = (int)(header.size - FRAME_TAG_BYTES);
    uint8_t *tag = message + size;
    uint8_t nonce[FRAME_NONCE_BYTES] = {0};
    memcpy(nonce, &way->count, sizeof way->count);
    way->count++;

    EVP_CIPHER_CTX *cipher = thread_cipher();
    int done;
    return EVP_CipherInit_ex(cipher, NULL, NULL, way->key, nonce, seals) > 0 &&
           EVP_CipherUpdate(cipher, NULL, &done, (const uint8_t *)frame, sizeof header) > 0 &&
           EVP_CipherUpdate(cipher, message, &done, message, size) > 0 &&
           (seals ||
            EVP_CIPHER_CTX_ctrl(cipher, EVP_CTRL_AEAD_SET_TAG, FRAME_TAG_BYTES, tag) > 0) &&
           EVP_CipherFinal_ex(cipher, tag, &done) > 0 &&
           (!seals || EVP_CIPHER_CTX_ctrl(cipher, EVP_CTRL_AEAD_GET_TAG, FRAME_TAG_BYTES, tag) > 0);
}

void handshake_seal(struct handshake *h, char *frame) {
    compute_check(&h->out, frame, (uint8_t *)frame + offsetof(struct frame_header, check));
    bool ok = run_cipher(&h->out, frame, true);
    ASSERT(ok);
}

bool handshake_open(struct handshake *h, char *frame) {
    return run_cipher(&h->in, frame, false);
}
