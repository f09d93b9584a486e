#include "storage/keyring.h"

#include <sys/stat.h>

#include "storage/disk.h"
#include "tests/unit/storage/scratch.h"
#include "tests/unit/support/check.h"

/* 32 bytes of 0x01, and of 0xff. */
#define OLD "AQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQE="
#define NEW "//////////////////////////////////////////8="

struct story {
    struct scratch scratch;
    struct arena arena;
    struct keyring *keyring;
    struct error error;
};

static void set_up(struct story *s, const void *unused) {
    s->scratch = scratch_new();
    const char *path = arena_printf(&s->arena, "%s/not/there", s->scratch.folder->path).data;
    assert_ok(keyring_open(path, &s->keyring, &s->error), &s->error);
}

static void tear_down(struct story *s, const void *unused) {
    keyring_close(s->keyring);
    arena_free(&s->arena);
    scratch_free(&s->scratch);
}

static const char *path_of(struct story *s, const char *file) {
    return arena_printf(&s->arena, "%s/%s", keyring_path(s->keyring), file).data;
}

/* Returns what reading the folder again does. */
static int save(struct story *s, const char *file, struct slice text) {
    g_assert_no_errno(g_mkdir_with_parents(keyring_path(s->keyring), 0700));
    AUTO_FD fd = disk_open(path_of(s, file), O_WRONLY | O_CREAT | O_TRUNC);
    g_assert_no_errno(disk_write(fd, text, 0));
    return keyring_reload(s->keyring, &s->error);
}

static uint32_t add(struct story *s, const char *name) {
    uint32_t id;
    assert_ok(keyring_add(s->keyring, name, &id, &s->error), &s->error);
    return id;
}

static struct seal_key newest(struct story *s, const char *name) {
    struct seal_key key;
    g_assert_true(keyring_newest(s->keyring, slice_from_string(name), &key));
    return key;
}

static guint count_versions(struct story *s) {
    g_autoptr(GArray) all = keyring_list(s->keyring);
    return all->len;
}

static void versions_are_kept_in_order(struct story *s, const void *unused) {
    g_assert_cmpuint(count_versions(s), ==, 0);
    uint32_t ids[4];
    ids[1] = add(s, "b");
    ids[2] = add(s, "b");
    ids[0] = add(s, "a");
    ids[3] = add(s, "b");

    struct keyring *again;
    assert_ok(keyring_open(keyring_path(s->keyring), &again, &s->error), &s->error);
    g_autoptr(GArray) all = keyring_list(again);
    keyring_close(again);
    g_assert_cmpuint(all->len, ==, 4);
    for (guint i = 0; i < all->len; i++) {
        const struct master_key *version = &g_array_index(all, struct master_key, i);
        struct seal_key found;
        g_assert_cmpstr(version->name, ==, i ? "b" : "a");
        g_assert_true(keyring_find(s->keyring, slice_from_string(version->name), ids[i], &found));
        g_assert_cmpmem(&found, sizeof found, &version->key, sizeof found);
    }
    struct seal_key key = newest(s, "b");
    g_assert_cmpuint(key.id, ==, ids[3]);
    g_assert_false(keyring_find(s->keyring, SLICE("a"), ids[3], &key));
    g_assert_false(keyring_newest(s->keyring, SLICE("B"), &key));
}

static void only_the_owner_can_read(struct story *s, const void *unused) {
    add(s, "a");
    struct stat status;
    g_assert_no_errno(stat(path_of(s, "."), &status));
    g_assert_cmpuint(status.st_mode & 0777, ==, 0700);
    g_assert_no_errno(stat(path_of(s, "a.key"), &status));
    g_assert_cmpuint(status.st_mode & 0777, ==, 0600);
}

/* Each letter stands for a version that is made of it. */
static void merge(struct story *s, const char *letters) {
    AUTO_BUFFER versions = {0};
    for (; *letters; letters++)
        memset(buffer_extend(&versions, SEAL_KEY_BYTES), *letters, SEAL_KEY_BYTES);
    assert_ok(keyring_merge(s->keyring, "a", buffer_slice(&versions), &s->error), &s->error);
}

static void a_known_version_is_not_added_again(struct story *s, const void *unused) {
    assert_ok(save(s, "a.key", SLICE(OLD "\n" NEW "\n")), &s->error);
    merge(s, "\x01");
    /* Ids are stored. This one is the start of the bytes' BLAKE2b-128, as a key to an empty text.
     */
    g_assert_true(keyring_find(s->keyring, SLICE("a"), 0xb2cf048a, &(struct seal_key){0}));
    g_assert_cmpuint(count_versions(s), ==, 2);
    g_assert_cmpuint(newest(s, "a").bytes[0], ==, 0xff);
}

static void a_retired_version_comes_back_as_the_oldest(struct story *s, const void *unused) {
    assert_ok(save(s, "a.key", SLICE("\xef\xbb\xbf" NEW)), &s->error);
    merge(s, "ab\xff");
    merge(s, "\xffyz");
    g_autoptr(GArray) all = keyring_list(s->keyring);
    AUTO_BUFFER letters = {0};
    for (guint i = 0; i < all->len; i++)
        buffer_add_byte(&letters, g_array_index(all, struct master_key, i).key.bytes[0]);
    g_assert_cmpstr(buffer_string(&letters), ==, "ab\xffyz");
}

static void untidy_files_are_read_and_added_to(struct story *s, const void *unused) {
    static const char *const texts[] = {
        OLD "\n" NEW,
        OLD "\r\n" NEW "\r\n",
        OLD "\r" NEW "\r",
        OLD "\r" NEW,
        "\xef\xbb\xbf" OLD "\n" NEW "\n",
        "\n# caf\xe9\n\t" OLD "  \n\n  # newer\n" NEW "\n\n# the end",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        assert_ok(save(s, "a.key", slice_from_string(texts[i])), &s->error);
        g_assert_cmpuint(newest(s, "a").bytes[0], ==, 0xff);
        uint32_t id = add(s, "a");
        g_assert_cmpuint(newest(s, "a").id, ==, id);
        g_assert_cmpuint(count_versions(s), ==, 3);
    }
}

static void a_bad_file_is_named_and_changes_nothing(struct story *s, const void *unused) {
    uint32_t id = add(s, "a");
    const struct {
        struct slice text;
        const char *message;
    } cases[] = {
        {SLICE(""), "a.key holds no key"},
        {SLICE("# " OLD "\n"), "a.key holds no key"},
        {SLICE("\xff\xfe"
               "A\0Q\0"),
         "a.key is binary or UTF-16"},
        {SLICE(OLD "\r\n\r\nAQEB\r\n"), "line 3 of the key file"},
        {SLICE("AQEB" OLD), "a.key is not 32 bytes in base64"},
        {SLICE(OLD NEW), "a.key is not 32 bytes in base64"},
        {SLICE("\"" OLD "\""), "a.key is not 32 bytes in base64"},
        {repeat(&s->arena, "01", 32), "a.key is not 32 bytes in base64"},
        {repeat(&s->arena, OLD "\n", 1500), "a.key is larger than 64 KiB"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        assert_fails(save(s, "a.key", cases[i].text), &s->error, EINVAL, cases[i].message);
        g_assert_null(strstr(s->error.text, "AQEB"));
        g_assert_cmpuint(newest(s, "a").id, ==, id);
    }
}

static void other_files_are_left_alone(struct story *s, const void *unused) {
    static const char *const files[] = {"README", "a.key~", "a.key.new", "._a.key", ".a.key.swp"};
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++)
        assert_ok(save(s, files[i], SLICE("not a key, and longer than a draft of one " OLD OLD)),
                  &s->error);
    add(s, "a");
    g_assert_cmpuint(count_versions(s), ==, 1);
    assert_fails(save(s, "a copy.key", SLICE(OLD)), &s->error, EINVAL, "a copy.key must be named");
}

static void a_pipe_is_refused_without_waiting(struct story *s, const void *unused) {
    add(s, "a");
    g_assert_no_errno(mkfifo(path_of(s, "b.key"), 0600));
    assert_fails(keyring_reload(s->keyring, &s->error), &s->error, ESPIPE, "b.key");
}

static void a_full_file_stays_readable(struct story *s, const void *unused) {
    struct slice text = arena_printf(&s->arena, OLD "\n%*s", 64 * (int)KiB - 50, "");
    assert_ok(save(s, "a.key", text), &s->error);
    assert_fails(keyring_add(s->keyring, "a", NULL, &s->error), &s->error, EFBIG, "is full");
    assert_ok(keyring_reload(s->keyring, &s->error), &s->error);
}

static void only_the_newest_cluster_key_cannot_go(struct story *s, const void *unused) {
    add(s, "a");
    g_assert_no_errno(unlink(path_of(s, "a.key")));
    assert_ok(save(s, "cluster.key", SLICE(OLD "\n" NEW)), &s->error);
    g_assert_cmpuint(count_versions(s), ==, 2);
    assert_fails(save(s, "cluster.key", SLICE(OLD)), &s->error, ENOKEY, "cluster.key is gone");
    assert_ok(save(s, "cluster.key", SLICE(NEW)), &s->error);
    g_assert_cmpuint(count_versions(s), ==, 1);
}

static void names_stay_within_the_folder(struct story *s, const void *unused) {
    add(s, repeat(&s->arena, "a-_Z", 16).data);
    g_assert_false(keyring_name_is_valid(repeat(&s->arena, "a", 65)));
    static const char *const names[] = {"", "..", "a/b", "a.b", "a b", "caf\xc3\xa9"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        g_assert_false(keyring_name_is_valid(slice_from_string(names[i])));
}

#define ADD(test) g_test_add("/keyring/" #test, struct story, NULL, set_up, test, tear_down)

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    ADD(versions_are_kept_in_order);
    ADD(only_the_owner_can_read);
    ADD(a_known_version_is_not_added_again);
    ADD(a_retired_version_comes_back_as_the_oldest);
    ADD(untidy_files_are_read_and_added_to);
    ADD(a_bad_file_is_named_and_changes_nothing);
    ADD(other_files_are_left_alone);
    ADD(a_pipe_is_refused_without_waiting);
    ADD(a_full_file_stays_readable);
    ADD(only_the_newest_cluster_key_cannot_go);
    ADD(names_stay_within_the_folder);
    return g_test_run();
}
