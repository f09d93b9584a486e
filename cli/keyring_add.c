/* Makes a master key, or a new version of one. It works on the folder, and calls no broker. */
#include <sodium.h>
#include <sys/file.h>

#include "cli/keyring.h"
#include "cli/options.h"
#include "cli/report.h"
#include "storage/disk.h"
#include "storage/keyring.h"

struct addition {
    bool set;
    struct slice name;
    struct slice version;
    struct slice path;
    struct number is_first;
};

/* clang-format off */
static const struct shape shape_addition = STRUCTURE_OF(struct addition,
    OPTIONAL(name, "Name", shape_string),
    OPTIONAL(version, "Version", shape_string),
    OPTIONAL(path, "File", shape_string),
    OPTIONAL(is_first, "Created", shape_boolean));
/* clang-format on */

static int add(const char *folder, struct addition *a, struct arena *arena, struct error *error) {
    /* Of two commands at once, one would otherwise write over the other's version. */
    AUTO_FD lock =
        g_mkdir_with_parents(folder, 0700) < 0 ? -1 : disk_open(folder, O_RDONLY | O_DIRECTORY);
    if (lock < 0 || flock(lock, LOCK_EX) < 0)
        return error_set_errno(error, "cannot open the keyring %s", folder);
    struct keyring *keyring;
    int r = keyring_open(folder, &keyring, error);
    if (r < 0)
        return r;
    const char *path = arena_printf(arena, "%s/%s.key", keyring_path(keyring), a->name.data).data;
    a->is_first = NUMBER(access(path, F_OK) < 0);
    uint32_t id;
    r = keyring_add(keyring, a->name.data, &id, error);
    keyring_close(keyring);
    if (r < 0)
        return r;
    g_autofree char *shown = g_utf8_make_valid(path, -1);
    a->path = arena_copy(arena, slice_from_string(shown));
    a->version = arena_printf(arena, "%08x", id);
    if (a->is_first.value && disk_hand_over(path, folder) < 0)
        return error_set_errno(error, "the key was added, but %s must get its folder's owner",
                               path);
    return 0;
}

static void print_next_steps(const struct addition *a) {
    const char *name = a->name.data;
    bool is_first = a->is_first.value;
    report_print_line("%s version %s of the key %s, in %s", is_first ? "Made the first" : "Added",
                      a->version.data, name, a->path.data);
    report_print_gap();
    if (is_first && g_str_equal(name, CLUSTER_KEY_NAME)) {
        report_print_line(
            "This is for a cluster that has yet to start. One that has started needs");
        report_print_line("its own " CLUSTER_KEY_NAME ".key, and cannot use this one instead.");
        return;
    }
    report_print_line("1. Back that file up, and copy it into the keyring of every other node.");
    report_print_line("2. Send each node SIGHUP, so that it reads its keyring again. One that has");
    report_print_line("   its keyring as a systemd credential needs a restart instead.");
    if (is_first) {
        report_print_line("3. Use it: trestle bus create NAME --key %s", name);
        return;
    }
    report_print_line("3. Move everything to the new version: trestle keyring rewrap");
    report_print_line("4. Once 'trestle keyring status' shows an older version unused, remove its");
    report_print_line("   line from the file on every node.");
}

int keyring_command_add(int argc, char **argv) {
    const char *folder = NULL;
    bool json = false;
    const struct option_row options[] = {
        OPTION_STRING("keyring", &folder, "DIR",
                      "That of 'trestle serve': DATA/keyring, unless it was given one (required)"),
        OPTION_FLAG("json", &json, "Print JSON"),
        {0},
    };
    const struct usage usage = {
        "NAME",
        1,
        1,
        "Make a master key, or add a new version to one. Run it once, and copy the file\n"
        "to the other nodes: each run makes a different key.",
        options,
        WORDS("trestle keyring add payments --keyring data/keyring")};
    struct addition a = {.name = slice_from_string(options_parse(&usage, argc, argv)[0])};
    if (!keyring_name_is_valid(a.name))
        usage_error("'%s' is not a key's name: use up to 64 ASCII letters, digits, '-' and '_'",
                    a.name.data);
    if (!folder || !*folder)
        usage_error("--keyring must name the keyring's folder");

    if (sodium_init() < 0)
        return complain("cannot start libsodium");
    AUTO_ARENA arena = {0};
    struct error error;
    if (add(folder, &a, &arena, &error) < 0)
        return complain("%s", error.text);
    if (json)
        report_print_value(&shape_addition, &a);
    else
        print_next_steps(&a);
    return EXIT_SUCCESS;
}
