#include "replication/token.h"

#include <sodium.h>
#include <xxhash.h>

#include "storage/format.h"

/* | PREFIX | base64 of: msgpack, checksum:4 | */
#define PREFIX "trestle_"
#define BASE64 sodium_base64_VARIANT_URLSAFE_NO_PADDING
#define CHECKSUM_BYTES sizeof(uint32_t)
#define TEXT_BYTES_MAX (8 * KiB)

struct packed_token {
    bool set;
    uint64_t version;
    struct slice cluster_id;
    struct slice secret;
    struct slice ticket;
    struct list addresses;
};

/* clang-format off */
static const struct shape token_shape = STRUCTURE_OF(struct packed_token,
    REQUIRED(version, "v", shape_counter),
    REQUIRED(cluster_id, "c", shape_blob),
    REQUIRED(secret, "s", shape_blob),
    REQUIRED(ticket, "t", shape_blob),
    REQUIRED(addresses, "a", shape_string_list));
/* clang-format on */

void ticket_derive_secret(const struct ticket *ticket, const struct membership *member,
                          uint8_t ret[PEER_SECRET_BYTES]) {
    crypto_generichash(ret, PEER_SECRET_BYTES, (const uint8_t *)ticket, sizeof *ticket,
                       member->secret, sizeof member->secret);
}

struct slice token_issue(const struct membership *member, const struct roster *roster,
                         int64_t expires_ms, struct arena *arena) {
    struct slice addresses[MEMBERS_MAX];
    size_t count = 0;
    FOR_EACH_MEMBER (m, roster) {
        if (m->address.size > 0)
            addresses[count++] = m->address;
    }
    if (count == 0)
        return (struct slice){0};

    struct ticket ticket = {.expires_ms = expires_ms};
    uint8_t secret[PEER_SECRET_BYTES];
    randombytes_buf(ticket.nonce, sizeof ticket.nonce);
    ticket_derive_secret(&ticket, member, secret);
    AUTO_BUFFER packed = {0};
    shape_to_msgpack(&token_shape,
                     &(struct packed_token){
                         true, format_in_force(), slice_make(member->cluster_id, CLUSTER_ID_BYTES),
                         slice_make(secret, sizeof secret), slice_make(&ticket, sizeof ticket),
                         LIST(addresses, count)},
                     &packed);
    buffer_add(&packed,
               slice_make(&(uint32_t){XXH32(packed.data, packed.size, 0)}, CHECKSUM_BYTES));

    size_t room = sodium_base64_encoded_len(packed.size, BASE64);
    char *text = arena_alloc(arena, strlen(PREFIX) + room);
    sodium_bin2base64(stpcpy(text, PREFIX), room, (const uint8_t *)packed.data, packed.size,
                      BASE64);
    return slice_from_string(text);
}

static bool unpack(struct slice text, struct arena *arena, struct packed_token *ret) {
    char *bytes = arena_alloc(arena, text.size + 1);
    size_t size;
    if (sodium_base642bin((uint8_t *)bytes, text.size, text.data, text.size, " \t\r\n", &size, NULL,
                          BASE64) != 0 ||
        size < CHECKSUM_BYTES)
        return false;
    size -= CHECKSUM_BYTES;
    return memcmp(bytes + size, &(uint32_t){XXH32(bytes, size, 0)}, CHECKSUM_BYTES) == 0 &&
           shape_from_msgpack(&token_shape, slice_make(bytes, size), arena, ret) == 0;
}

static bool copy_exactly(void *to, size_t size, struct slice from) {
    if (from.size == size)
        memcpy(to, from.data, size);
    return from.size == size;
}

int token_parse(const char *text, struct arena *arena, struct token *ret, struct error *error) {
    struct slice rest = slice_trim(slice_from_string(text));
    if (!slice_starts_with(rest, SLICE(PREFIX)) || rest.size > TEXT_BYTES_MAX)
        return error_set(error, EINVAL,
                         "that is not a join token; get one with `trestle cluster token`");
    slice_take(&rest, strlen(PREFIX));
    struct packed_token packed = {0};
    bool is_whole = unpack(rest, arena, &packed);
    if (is_whole && !format_is_known(packed.version))
        return format_check_version(packed.version, "the join token", error);
    *ret = (struct token){.addresses = packed.addresses, .format = packed.version};
    if (!is_whole || packed.addresses.count == 0 ||
        !copy_exactly(ret->guest.cluster_id, CLUSTER_ID_BYTES, packed.cluster_id) ||
        !copy_exactly(ret->guest.secret, PEER_SECRET_BYTES, packed.secret) ||
        !copy_exactly(&ret->ticket, sizeof ret->ticket, packed.ticket))
        return error_set(error, EINVAL, "the join token is cut short or garbled; copy all of it");
    return 0;
}
