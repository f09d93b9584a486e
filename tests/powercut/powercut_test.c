/* The simulator is linked into this program, so the file calls below are recorded. */
#include "tests/powercut/cut.h"
#include "tests/powercut/ledger.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

static char *machine;

static void power_on(void) {
    g_setenv("POWERCUT_MACHINE", machine, TRUE);
}

/* GLib gives each test its own data folder, and removes it afterwards. */
static void new_machine(void) {
    g_unsetenv("POWERCUT_MACHINE");
    REQUIRE(g_mkdir_with_parents(g_get_user_data_dir(), 0700) == 0);
    REQUIRE(chdir(g_get_user_data_dir()) == 0);
    REQUIRE(mkdir("disk", 0700) == 0 && mkdir("ledgers", 0700) == 0 && mkdir("removed", 0700) == 0);
    g_free(machine);
    machine = getcwd(NULL, 0);
    power_on();
}

static void cut(enum cut_extent extent, uint32_t seed) {
    g_unsetenv("POWERCUT_MACHINE");
    cut_power(machine, extent, seed);
}

static void sync_path(const char *path) {
    int fd = open(path, O_RDONLY);
    REQUIRE(fsync(fd) == 0);
    close(fd);
}

static void put(const char *path, int flags, off_t offset, const char *text) {
    int fd = open(path, O_WRONLY | O_CREAT | flags, 0600);
    REQUIRE(lseek(fd, offset, SEEK_SET) == offset);
    REQUIRE(write(fd, text, strlen(text)) == (ssize_t)strlen(text));
    close(fd);
}

static void put_durably(const char *path, const char *text) {
    g_autofree char *parent = g_path_get_dirname(path);
    put(path, 0, 0, text);
    sync_path(path);
    sync_path(parent);
}

/* NULL: there is no such file. */
static void expect(const char *path, const char *text) {
    g_autofree char *found = NULL;
    gsize length = 0;
    g_file_get_contents(path, &found, &length, NULL);
    g_assert_cmpstr(found, ==, text);
    g_assert_cmpuint(length, ==, text ? strlen(text) : 0);
}

static void test_unsynced_bytes_are_lost(void) {
    new_machine();
    put_durably("disk/overwritten", "old");
    put_durably("disk/emptied", "old");
    put_durably("disk/resized", "old");
    put("disk/overwritten", 0, 1, "new and longer");
    put("disk/overwritten", O_APPEND, 0, "more");
    put("disk/emptied", O_TRUNC, 0, "");
    int fd = open("disk/resized", O_WRONLY);
    REQUIRE(ftruncate(fd, 1) == 0 && posix_fallocate(fd, 0, 9000) == 0);
    REQUIRE(sync_file_range(fd, 0, 0, SYNC_FILE_RANGE_WRITE | SYNC_FILE_RANGE_WAIT_AFTER) == 0);
    close(fd);
    cut(CUT_ALL, 0);
    expect("disk/overwritten", "old");
    expect("disk/emptied", "old");
    expect("disk/resized", "old");
}

static void test_dsync_covers_only_its_own_write(void) {
    new_machine();
    g_autofree char *text = g_strnfill(2 * SECTOR_BYTES, 'o');
    put_durably("disk/file", text);
    put("disk/file", 0, 0, "x");
    put("disk/file", O_DSYNC, SECTOR_BYTES, "n");
    put("disk/file", 0, SECTOR_BYTES, "x");
    cut(CUT_ALL, 0);
    text[SECTOR_BYTES] = 'n';
    expect("disk/file", text);
}

static void test_sync_covers_only_earlier_writes(void) {
    new_machine();
    put_durably("disk/file", "00");
    struct stat status;
    REQUIRE(stat("disk/file", &status) == 0);
    put("disk/file", 0, 0, "1");
    g_unsetenv("POWERCUT_MACHINE");
    uint64_t sync_began = ledger_mark(machine, status.st_ino);
    power_on();
    put("disk/file", 0, 1, "2");
    g_unsetenv("POWERCUT_MACHINE");
    ledger_settle(machine, status.st_ino, sync_began);
    cut(CUT_ALL, 0);
    expect("disk/file", "10");
}

static void test_names_need_a_sync_of_their_directory(void) {
    new_machine();
    REQUIRE(mkdir("disk/old", 0700) == 0);
    put_durably("disk/old/removed", "removed");
    put_durably("disk/renamed", "renamed");
    put_durably("disk/replaced", "replaced");

    REQUIRE(rmdir("disk/old") < 0 && errno == ENOTEMPTY);
    REQUIRE(unlink("disk/old/removed") == 0 && remove("disk/old") == 0);
    REQUIRE(rename("disk/renamed", "disk/replaced") == 0);
    put("disk/created", 0, 0, "created");
    sync_path("disk/created");
    REQUIRE(mkdir("disk/new", 0700) == 0);
    put_durably("disk/new/orphan", "orphan");
    cut(CUT_ALL, 0);

    expect("disk/old/removed", "removed");
    expect("disk/renamed", "renamed");
    expect("disk/replaced", "replaced");
    expect("disk/created", NULL);
    expect("disk/new/orphan", NULL);
}

static void test_each_sector_keeps_one_of_its_versions(void) {
    enum {
        SECTORS = 16
    };
    new_machine();
    unsigned mixtures = 0;
    for (uint32_t seed = 0; seed < 40; seed++) {
        power_on();
        for (int version = 'a'; version <= 'd'; version++) {
            g_autofree char *text = g_strnfill(SECTORS * SECTOR_BYTES, (char)version);
            if (version <= 'b')
                put_durably("disk/file", text);
            else
                put("disk/file", 0, 0, text);
        }
        cut(CUT_SOME, seed);

        g_autofree char *found = NULL;
        REQUIRE(g_file_get_contents("disk/file", &found, NULL, NULL));
        for (size_t i = 0; i < SECTORS * SECTOR_BYTES; i++)
            g_assert_true(found[i] >= 'b' && found[i] == found[i - i % SECTOR_BYTES]);
        mixtures += strchr(found, 'b') && strchr(found, 'c') && strchr(found, 'd');
    }
    g_assert_cmpuint(mixtures, >, 0);
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, G_TEST_OPTION_ISOLATE_DIRS, NULL);
    g_test_add_func("/unsynced_bytes_are_lost", test_unsynced_bytes_are_lost);
    g_test_add_func("/dsync_covers_only_its_own_write", test_dsync_covers_only_its_own_write);
    g_test_add_func("/sync_covers_only_earlier_writes", test_sync_covers_only_earlier_writes);
    g_test_add_func("/names_need_a_sync_of_their_directory",
                    test_names_need_a_sync_of_their_directory);
    g_test_add_func("/each_sector_keeps_one_of_its_versions",
                    test_each_sector_keeps_one_of_its_versions);
    return g_test_run();
}
