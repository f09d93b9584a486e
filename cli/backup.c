#include "broker/backup/take.h"
#include "cli/backups.h"
#include "cli/commands.h"
#include "cli/report.h"
#include "cli/session.h"
#include "cli/size.h"

struct wishes {
    const char *path;
    const char *passphrase_path;
    struct number keep;
    bool is_full;
    bool is_quick;
};

/* Letting go is not worth a wait, and must not hide why the backup failed. */
static int call_broker(void *session, const struct operation *operation, const void *input,
                       struct arena *arena, void *output, struct error *error) {
    struct session *s = session;
    if (operation == &operation_finish_backup)
        return client_call(s->client, operation, input, arena, output, error);
    int r = session_perform(s, &(struct call){operation, input, output, arena, INT64_MAX});
    if (r < 0 && error != &s->error)
        *error = s->error;
    return r;
}

static void print_outcome(struct session *s, const struct backup_report *made,
                          const struct pruning_report *pruned) {
    if (s->json) {
        AUTO_REPORT report = {0};
        report_add(&report, &shape_backup_report, made);
        report_add(&report, &shape_pruning_report, pruned);
        report_print(&report, true);
        return;
    }
    report_print_line("Made %s. It added %s.", backups_sum_up(made, &s->arena).data,
                      size_text(&s->arena, made->own_bytes.value).data);
    if (pruned->backup_count.value > 0)
        backups_print_pruning(pruned, &s->arena);
}

static int back_up(struct session *s, const struct wishes *w) {
    AUTO_SHELF shelf = {0};
    struct progress progress = {.doing = "Backing up"};
    struct onlooker onlooker = backups_onlooker(&progress);
    int64_t wait_s = number_or(s->retry_s, RETRY_SECONDS_DEFAULT);
    struct backup_order order = {
        call_broker, s, w->is_full, w->is_quick,
        CLAMP(wait_s, BACKUP_IDLE_SECONDS_DEFAULT, BACKUP_IDLE_SECONDS_MAX)};
    struct manifest manifest;
    int r = backups_open(&shelf, w->path, SHELF_ADD, w->passphrase_path, &s->arena, &s->error)
                ?: backup_take(&shelf, &order, &onlooker, &s->arena, &manifest, &s->error);
    if (r != 0)
        return r;
    backups_warn_of_locks(&manifest);
    struct backup_report made = backups_describe(&manifest);
    struct pruning_report pruned = {0};
    if (w->keep.set)
        r = backups_prune(&shelf, w->keep.value, &pruned, &s->error);
    print_outcome(s, &made, &pruned);
    return r;
}

int command_backup(int argc, char **argv) {
    AUTO_SESSION s = {0};
    struct wishes w = {0};
    const struct option_row options[] = {
        KEEP_OPTION(&w.keep, "Afterwards, remove all but so many of the newest backups"),
        OPTION_FLAG("full", &w.is_full,
                    "Fetch everything again, and share no file with earlier backups"),
        OPTION_FLAG("quick", &w.is_quick, "Build on the earlier backup without reading it through"),
        PASSPHRASE_OPTION(&w.passphrase_path),
        SESSION_OPTIONS(s),
        {0},
    };
    const struct usage usage = {
        "DIR",
        1,
        1,
        "Back a running cluster up into a folder, sealed under a passphrase. It needs root's key.\n"
        "Each later backup into that folder fetches only the events that are new.",
        options,
        WORDS("trestle backup /mnt/backups", "# Unattended, keeping the last seven",
              "trestle backup /mnt/backups --keep 7 --passphrase-file "
              "/etc/trestle/backup-passphrase")};
    w.path = options_parse(&usage, argc, argv)[0];
    if (g_strv_contains(WORDS("list", "prune"), w.path))
        usage_error("that is 'trestle backups %s'; for a folder of that name, write ./%s", w.path,
                    w.path);
    return session_status(&s, session_open(&s) ?: back_up(&s, &w));
}
