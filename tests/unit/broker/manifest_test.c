#include "broker/backup/manifest.h"

#include <sodium.h>
#include <xxhash.h>

#include "storage/format.h"

#define BYTES_16 "0123456789abcdef"

static const struct key_recipe cheap = {.passes = 1, .memory_kib = 8, .salt = "salt"};

/* Log 3 has offsets 5 up to 20, in two packs. Log 4 has none left. */
struct sample {
    struct bus_span spans[2];
    struct named_key key;
    struct pack_entry packs[3];
    struct run runs[2];
    struct manifest manifest;
};

static void sample_init(struct sample *s) {
    struct slice key = SLICE(BYTES_16 BYTES_16);
    *s = (struct sample){
        .spans = {{true, 3, {5, 20}}, {true, 4, {9, 9}}},
        .key = {true, SLICE(CLUSTER_KEY_NAME), 1, key},
        .packs = {{true, 1000001, 500, key, 0},
                  {true, 2000000, 99, key, 1},
                  {true, 2000001, 700, key, 0}},
        .runs = {{true, 3, 0, 10, 1, 1000001, 16, 500}, {true, 3, 10, 20, 2, 2000001, 16, 700}},
        .manifest = {.packs = LIST(s->packs, 3), .runs = LIST(s->runs, 2), .number = 2},
    };
    s->manifest.summary = (struct backup_summary){
        .format_version = FORMAT_FIRST,
        .identity = {.set = true,
                     .hash_key = SLICE(BYTES_16),
                     .event_id_key = SLICE(BYTES_16),
                     .root = {SLICE("id"), SLICE("secret")},
                     .region = SLICE("here"),
                     .cluster_id = SLICE(BYTES_16),
                     .vault_key = key},
        .checkpoint = {.set = true, .point.index = 40},
        .spans = LIST(s->spans, 2),
        .master_keys = LIST(&s->key, 1),
    };
}

static void sample_seal(struct sample *s, struct buffer *out) {
    AUTO_BUFFER summary = {0};
    shape_to_msgpack(&shape_backup_summary, &s->manifest.summary, &summary);
    s->manifest.packed_summary = buffer_slice(&summary);
    struct seal_key key;
    g_assert_cmpint(key_recipe_follow(&cheap, SLICE("right"), &key, &(struct error){0}), ==, 0);
    manifest_seal(&s->manifest, &cheap, &key, out);
}

/* A failure must name the file. */
static int open_file(struct slice file, struct slice passphrase) {
    AUTO_ARENA arena = {0};
    struct manifest_header header;
    struct seal_key key;
    struct manifest m = {0};
    struct error error;
    int r = manifest_read_header(file, "the-file", &header, &error)
                ?: key_recipe_follow(&header.recipe, passphrase, &key, &error)
                ?: manifest_open(file, &key, "the-file", &arena, &m, &error);
    if (r < 0)
        g_assert_nonnull(strstr(error.text, "the-file"));
    else
        g_assert_true(m.number == 2 && manifest_bytes(&m) == 1299 && manifest_own_bytes(&m) == 799);
    return r;
}

static void mend_checksum(struct buffer *file) {
    uint64_t checksum = XXH3_64bits(file->data, file->size - sizeof checksum);
    memcpy(file->data + file->size - sizeof checksum, &checksum, sizeof checksum);
}

static void any_change_is_refused_and_told_from_a_wrong_passphrase(void) {
    struct sample s;
    sample_init(&s);
    AUTO_BUFFER file = {0};
    sample_seal(&s, &file);
    g_assert_cmpint(open_file(buffer_slice(&file), SLICE("right")), ==, 0);
    g_assert_cmpint(open_file(buffer_slice(&file), SLICE("wrong")), ==, -EKEYREJECTED);
    for (size_t i = 0; i < file.size; i++) {
        g_assert_cmpint(open_file(slice_make(file.data, i), SLICE("right")), ==, -EBADMSG);
        AUTO_BUFFER changed = {0};
        buffer_add(&changed, buffer_slice(&file));
        changed.data[i] ^= 0x10;
        g_assert_cmpint(open_file(buffer_slice(&changed), SLICE("right")), ==, -EBADMSG);
        mend_checksum(&changed);
        if (i < file.size - sizeof(uint64_t))
            g_assert_cmpint(open_file(buffer_slice(&changed), SLICE("right")), <, 0);
    }
    ((struct manifest_header *)file.data)->version++;
    mend_checksum(&file);
    g_assert_cmpint(open_file(buffer_slice(&file), SLICE("right")), ==, -ENOTSUP);
}

#define ASSERT_REFUSED(change, code)                                                               \
    do {                                                                                           \
        struct sample s;                                                                           \
        sample_init(&s);                                                                           \
        (change);                                                                                  \
        AUTO_BUFFER file = {0};                                                                    \
        sample_seal(&s, &file);                                                                    \
        g_assert_cmpint(open_file(buffer_slice(&file), SLICE("right")), ==, -(code));              \
    } while (0)

static void contents_that_would_not_restore_are_refused(void) {
    ASSERT_REFUSED(s.runs[0].first_offset = 6, EBADMSG);
    ASSERT_REFUSED(s.runs[1].first_offset = 11, EBADMSG);
    ASSERT_REFUSED(s.runs[1].end_offset = 19, EBADMSG);
    ASSERT_REFUSED(s.runs[1].pack_id = 2000000, EBADMSG);
    ASSERT_REFUSED(s.runs[1].end_position = 701, EBADMSG);
    ASSERT_REFUSED(s.spans[1].bounds.end_offset = 10, EBADMSG);
    ASSERT_REFUSED(s.packs[1].key.size = 31, EBADMSG);
    ASSERT_REFUSED(s.key.name = SLICE("../cluster"), EBADMSG);
    ASSERT_REFUSED(s.manifest.summary.identity.vault_key.size = 16, EBADMSG);
    ASSERT_REFUSED(s.manifest.summary.format_version = formats_known.newest + 1, ENOTSUP);
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_assert_cmpint(sodium_init(), >=, 0);
    g_test_add_func("/manifest/changes", any_change_is_refused_and_told_from_a_wrong_passphrase);
    g_test_add_func("/manifest/contents", contents_that_would_not_restore_are_refused);
    return g_test_run();
}
