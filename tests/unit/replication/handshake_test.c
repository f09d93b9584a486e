#include "replication/handshake.h"

#include "tests/unit/support/check.h"

static struct slice make_frame(struct arena *arena, size_t size) {
    struct frame_header header = {.size = size + FRAME_TAG_BYTES};
    struct slice frame = random_bytes(arena, sizeof header + header.size);
    memcpy((char *)frame.data, &header, sizeof header);
    return frame;
}

/* libsodium stands in for any other reading of the format. */
static void test_frames_are_standard(void) {
    AUTO_ARENA arena = {0};
    struct handshake h = {0};
    memcpy(h.out.key, random_bytes(&arena, sizeof h.out.key).data, sizeof h.out.key);
    h.in = h.out;
    const size_t sizes[] = {0, 1, 63, 64, 65, 1000, 300000};
    for (uint64_t count = 0; count < G_N_ELEMENTS(sizes); count++) {
        size_t size = sizes[count];
        struct slice plain = make_frame(&arena, size);
        struct slice ours = arena_copy(&arena, plain), expected = arena_copy(&arena, plain);
        handshake_seal(&h, (char *)ours.data);
        memcpy((char *)expected.data, ours.data, sizeof(struct frame_header));
        uint8_t nonce[FRAME_NONCE_BYTES] = {count};
        uint8_t *message = (uint8_t *)expected.data + sizeof(struct frame_header);
        crypto_aead_chacha20poly1305_ietf_encrypt(
            message, NULL, message, size, (const uint8_t *)expected.data,
            sizeof(struct frame_header), NULL, nonce, h.out.key);
        assert_slices_equal(ours, expected);

        struct handshake spare = h;
        ((char *)expected.data)[ours.size - 1 - random_below(size + FRAME_TAG_BYTES)] ^= 1;
        g_assert_false(handshake_open(&spare, (char *)expected.data));
        g_assert_false(handshake_open(&spare, (char *)arena_copy(&arena, ours).data));

        g_assert_true(handshake_open(&h, (char *)ours.data));
        size_t at = sizeof(struct frame_header);
        g_assert_cmpmem(ours.data + at, size, plain.data + at, size);
    }
}

static void test_header_is_checked_alone(void) {
    AUTO_ARENA arena = {0};
    struct handshake h = {0};
    struct slice frame = make_frame(&arena, 100);
    handshake_seal(&h, (char *)frame.data);
    struct frame_header header;
    memcpy(&header, frame.data, sizeof header);
    g_assert_true(handshake_expects(&h, &header));
    for (size_t bit = 0; bit < 8 * sizeof header; bit++) {
        struct frame_header changed = header;
        ((uint8_t *)&changed)[bit / 8] ^= 1 << bit % 8;
        g_assert_false(handshake_expects(&h, &changed));
    }
    struct handshake stranger = {.in.header_key = {1}}, later = {.in.count = 1};
    g_assert_false(handshake_expects(&stranger, &header));
    g_assert_false(handshake_expects(&later, &header));
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/handshake/frames-are-standard", test_frames_are_standard);
    g_test_add_func("/handshake/header-is-checked-alone", test_header_is_checked_alone);
    return g_test_run();
}
