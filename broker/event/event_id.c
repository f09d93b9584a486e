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
    *ids = (struct event_ids){.cipher = EVP_CIPHER_CTX_new(), .decipher = EVP_CIPHER_CTX_new()};
    const uint8_t *bytes = (const uint8_t *)key.data;
    bool ok = EVP_EncryptInit_ex(ids->cipher, EVP_aes_128_ecb(), NULL, bytes, NULL) &&
              EVP_DecryptInit_ex(ids->decipher, EVP_aes_128_ecb(), NULL, bytes, NULL) &&
              EVP_CIPHER_CTX_set_padding(ids->decipher, 0);
    ASSERT(ok);
}

void event_ids_free(struct event_ids *ids) {
    g_clear_pointer(&ids->cipher, EVP_CIPHER_CTX_free);
    g_clear_pointer(&ids->decipher, EVP_CIPHER_CTX_free);
}

static uint64_t end_at_fork(const struct id_fork *fork, uint64_t bus) {
    struct fork_end end;
    for (size_t low = 0, high = fork->ends.size / sizeof end; low < high;) {
        size_t middle = low + (high - low) / 2;
        memcpy(&end, fork->ends.data + middle * sizeof end, sizeof end);
        if (end.bus == bus)
            return end.end_offset;
        if (end.bus < bus)
            low = middle + 1;
        else
            high = middle;
    }
    return bus > fork->last_number ? 0 : UINT64_MAX;
}

static void mask_offsets(const struct list *forks, uint64_t bus, const uint64_t *offsets,
                         size_t count, struct plain_id *blocks) {
    for (size_t f = 0; f < forks->count; f++) {
        const struct id_fork *fork = (const struct id_fork *)forks->items + f;
        uint64_t end_offset = end_at_fork(fork, bus);
        for (size_t i = 0; i < count; i++)
            blocks[i].offset = offsets[i] < end_offset ? blocks[i].offset : offsets[i] ^ fork->mask;
    }
}

uint64_t event_ids_mask(const struct event_ids *ids, uint64_t bus, uint64_t offset) {
    struct plain_id plain = {offset, 0};
    mask_offsets(&ids->forks, bus, &offset, 1, &plain);
    return plain.offset ^ offset;
}

/* Under a wrong mask an offset is past any log's end. So is that of an event that was lost. */
static uint64_t unmask_offset(const struct list *forks, uint64_t bus, uint64_t masked) {
    const struct id_fork *fork = forks->items;
    uint64_t offset = masked;
    for (size_t i = 0; i < forks->count && offset >= end_at_fork(&fork[i], bus); i++)
        offset = masked ^ fork[i].mask;
    return offset;
}

void event_ids_write(struct event_ids *ids, enum id_purpose purpose, uint64_t bus,
                     const uint64_t *offsets, size_t count, char (*ret)[UUID_CHARS]) {
    ASSERT(count <= PUBLISH_ENTRIES_MAX);
    struct plain_id blocks[PUBLISH_ENTRIES_MAX];
    blocks[0] = (struct plain_id){0};
    for (size_t i = 0; i < count; i++)
        blocks[i] = (struct plain_id){offsets[i], bus << 2 | purpose};
    mask_offsets(&ids->forks, bus, offsets, count, blocks);
    int size;
    int ok = EVP_EncryptUpdate(ids->cipher, (uint8_t *)blocks, &size, (uint8_t *)blocks,
                               (int)(count * sizeof *blocks));
    ASSERT(ok);
    for (size_t i = 0; i < count; i++)
        text_write_uuid(ret[i], (const uint8_t *)&blocks[i]);
}

static bool parse_uuid(struct slice text, uint8_t ret[16]) {
    size_t digits = 0;
    for (size_t i = 0; text.size == UUID_CHARS && i < text.size && digits < 32; i++) {
        int value = g_ascii_xdigit_value(text.data[i]);
        if (value < 0)
            continue;
        ret[digits / 2] = digits % 2 ? ret[digits / 2] | value : value << 4;
        digits++;
    }
    return digits == 32 && ret[6] >> 4 == 4 && ret[8] >> 6 == 2;
}

/* Buses have small numbers, and the wrong ways give random ones. */
bool event_ids_locate(struct event_ids *ids, struct slice id, uint64_t *ret_bus,
                      uint64_t *ret_offset) {
    uint8_t bytes[16];
    if (!parse_uuid(id, bytes))
        return false;
    struct plain_id best = {0, UINT64_MAX};
    for (unsigned lost = 0; lost < 64; lost++) {
        bytes[6] = (bytes[6] & 0x0f) | (lost & 15) << 4;
        bytes[8] = (bytes[8] & 0x3f) | (lost >> 4) << 6;
        struct plain_id plain[2]; /* OpenSSL asks for a block to spare. */
        int size;
        int ok = EVP_DecryptUpdate(ids->decipher, (uint8_t *)plain, &size, bytes, sizeof bytes);
        ASSERT(ok && size == sizeof bytes);
        if (plain->bus_and_purpose < best.bus_and_purpose)
            best = *plain;
    }
    *ret_bus = best.bus_and_purpose >> 2;
    *ret_offset = unmask_offset(&ids->forks, *ret_bus, best.offset);
    return (best.bus_and_purpose & 3) == ID_EVENT;
}

bool event_ids_find(struct event_ids *ids, uint64_t bus, uint64_t end_offset, struct slice id,
                    uint64_t *ret_offset) {
    uint64_t found_bus;
    return event_ids_locate(ids, id, &found_bus, ret_offset) && found_bus == bus &&
           *ret_offset < end_offset;
}

struct slice event_id_text(struct event_ids *ids, uint64_t bus, uint64_t offset,
                           struct arena *arena) {
    void *text = arena_alloc(arena, UUID_CHARS);
    event_ids_write(ids, ID_EVENT, bus, &offset, 1, text);
    return slice_make(text, UUID_CHARS);
}

struct slice sequence_number_text(uint64_t offset, struct arena *arena) {
    char *text = arena_alloc(arena, SEQUENCE_NUMBER_CHARS);
    sequence_number_write(text, offset);
    return slice_make(text, SEQUENCE_NUMBER_CHARS);
}
