/* It works on folders, and calls no broker. */
#include "broker/backup/restore.h"

#include "cli/backups.h"
#include "cli/commands.h"
#include "cli/report.h"

struct wishes {
    const char *path;
    const char *data_path;
    const char *keyring_path;
    const char *passphrase_path;
    struct number number;
    bool json;
};

static void print_outcome(const struct wishes *w, const struct manifest *m, struct arena *arena) {
    struct backup_report report = backups_describe(m);
    if (w->json) {
        report_print_value(&shape_backup_report, &report);
        return;
    }
    report_print_line("Restored %s.", backups_sum_up(&report, arena).data);
    report_print_gap();
    report_print_line("%s is now the only node of a new cluster. Start it as usual, and let",
                      w->data_path);
    report_print_line(
        "other nodes join it from empty folders. Its subscribers deliver as soon as it runs, so");
    report_print_line(
        "stop the old cluster first. Root's first key is in the file 'credentials' there.");
}

static int restore(const struct wishes *w, struct error *error) {
    AUTO_ARENA arena = {0};
    AUTO_SHELF shelf = {0};
    int r = restore_check_folder(w->data_path, error)
                ?: backups_open(&shelf, w->path, SHELF_READ, w->passphrase_path, &arena, error);
    if (r < 0)
        return r;
    struct manifest manifest;
    r = shelf_read(&shelf, number_or(w->number, (int64_t)shelf_last_made(&shelf)), &arena,
                   &manifest, error);
    if (r == -ENOENT || r == -EBADMSG)
        g_strlcat(error->text, "; choose another with --number, from 'trestle backups list'",
                  sizeof error->text);
    struct progress progress = {.doing = "Restoring"};
    struct onlooker onlooker = backups_onlooker(&progress);
    r = r ?: restore_backup(&shelf, &manifest, w->data_path, w->keyring_path, &onlooker, error);
    if (r < 0)
        return r;
    backups_warn_of_locks(&manifest);
    print_outcome(w, &manifest, &arena);
    return 0;
}

int command_restore(int argc, char **argv) {
    struct wishes w = {0};
    const struct option_row options[] = {
        OPTION_STRING("data", &w.data_path, "DIR",
                      "The new data folder, empty or absent (required)"),
        OPTION_STRING("keyring", &w.keyring_path, "DIR",
                      "Add the master keys there, and not in the data folder"),
        OPTION_NUMBER("number", &w.number, 1, INT64_MAX, "N", "Which backup (the newest)"),
        PASSPHRASE_OPTION(&w.passphrase_path),
        OPTION_FLAG("json", &w.json, "Print JSON"),
        {0},
    };
    const struct usage usage = {
        "DIR",
        1,
        1,
        "Make the first node of a new cluster from a backup. It needs only the passphrase.",
        options,
        WORDS(
            "trestle restore /mnt/backups --data data", "# For the systemd service",
            "trestle restore /mnt/backups --data /var/lib/trestle --keyring /etc/trestle/keyring")};
    w.path = options_parse(&usage, argc, argv)[0];
    if (!w.data_path || !*w.data_path)
        usage_error("--data must name the new data folder");
    if (w.keyring_path && !*w.keyring_path)
        usage_error("--keyring must name the keyring's folder");
    struct error error;
    return restore(&w, &error) < 0 ? complain("%s", error.text) : EXIT_SUCCESS;
}
