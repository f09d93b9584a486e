/* Looking after a folder of backups. It calls no broker. */
#include "cli/backups.h"

#include <inttypes.h>
#include <signal.h>

#include "cli/commands.h"
#include "cli/interrupt.h"
#include "cli/report.h"
#include "cli/size.h"

struct listing {
    bool set;
    struct list backups;
};

/* clang-format off */
const struct shape shape_backup_report = STRUCTURE_OF(struct backup_report,
    OPTIONAL(number, "Number", shape_integer),
    OPTIONAL(time_ms, "Time", shape_timestamp),
    OPTIONAL(record_count, "Records", shape_integer),
    OPTIONAL(bytes, "Bytes", shape_integer),
    OPTIONAL(own_bytes, "AddedBytes", shape_integer),
    OPTIONAL(locked_count, "Locked", shape_integer));
static const struct shape shape_backup_reports = LIST_OF(shape_backup_report);
static const struct shape shape_listing = STRUCTURE_OF(struct listing,
    OPTIONAL(backups, "Backups", shape_backup_reports));

const struct shape shape_pruning_report = STRUCTURE_OF(struct pruning_report,
    OPTIONAL(backup_count, "PrunedBackups", shape_integer),
    OPTIONAL(bytes, "PrunedBytes", shape_integer));
/* clang-format on */

struct backup_report backups_describe(const struct manifest *m) {
    const struct bus_span *spans = m->summary.spans.items;
    uint64_t count = 0;
    for (size_t i = 0; i < m->summary.spans.count; i++)
        count += spans[i].bounds.end_offset - spans[i].bounds.kept_offset;
    return (struct backup_report){true,
                                  NUMBER((int64_t)m->number),
                                  NUMBER(m->summary.time_ms),
                                  NUMBER((int64_t)count),
                                  NUMBER((int64_t)manifest_bytes(m)),
                                  NUMBER((int64_t)manifest_own_bytes(m)),
                                  NUMBER((int64_t)m->summary.locked_count)};
}

static struct slice time_of(const struct backup_report *report, struct arena *arena) {
    AUTO_BUFFER text = {0};
    text_add_time(&text, report->time_ms.value, TIME_SECONDS);
    return arena_copy(arena, buffer_slice(&text));
}

struct slice backups_sum_up(const struct backup_report *report, struct arena *arena) {
    return arena_printf(arena, "backup %" PRId64 ", of %s, with %" PRId64 " records in %s",
                        report->number.value, time_of(report, arena).data,
                        report->record_count.value, size_text(arena, report->bytes.value).data);
}

void backups_warn_of_locks(const struct manifest *m) {
    if (m->summary.locked_count > 0)
        complain("%" PRIu64
                 " of the buses and queues were locked, so the backup lacks their master "
                 "keys; to read them after a restore, those must be added to the keyring",
                 m->summary.locked_count);
}

int backups_open(struct shelf *shelf, const char *path, enum shelf_use use,
                 const char *passphrase_path, struct arena *arena, struct error *error) {
    if (!*path)
        usage_error("the folder's name is empty");
    interrupt_catch();
    (void)signal(SIGXFSZ, SIG_IGN);
    return shelf_open(shelf, path, use, error)
               ?: passphrase_get(passphrase_path, use == SHELF_ADD && shelf->numbers->len == 0,
                                 arena, &shelf->passphrase, error);
}

static bool on_progress(void *context, uint64_t done_bytes, uint64_t total_bytes) {
    struct progress *progress = context;
    progress->total = total_bytes;
    progress_update(progress, done_bytes);
    return !interrupt_requested();
}

static void on_warning(void *context, const char *text) {
    complain("%s", text);
}

struct onlooker backups_onlooker(struct progress *progress) {
    return (struct onlooker){on_progress, on_warning, progress};
}

int backups_prune(struct shelf *shelf, int64_t keep, struct pruning_report *ret,
                  struct error *error) {
    struct pruning pruning;
    struct progress progress = {.doing = "Verifying"};
    struct onlooker onlooker = backups_onlooker(&progress);
    int r = shelf_prune(shelf, keep, &onlooker, &pruning, error);
    *ret = (struct pruning_report){true, NUMBER((int64_t)pruning.backup_count),
                                   NUMBER((int64_t)pruning.bytes)};
    return r;
}

void backups_print_pruning(const struct pruning_report *report, struct arena *arena) {
    int64_t count = report->backup_count.value;
    report_print_line("Pruned %" PRId64 " backup%s, and freed %s.", count, count == 1 ? "" : "s",
                      size_text(arena, report->bytes.value).data);
}

static void print_table(const struct listing *listing, struct arena *arena) {
    AUTO_TABLE table = {0};
    REPORT_ROW(&table, SLICE("NUMBER"), SLICE("TIME"), SLICE("RECORDS"), SLICE("SIZE"),
               SLICE("ADDED"));
    for (size_t i = 0; i < listing->backups.count; i++) {
        const struct backup_report *b = (const struct backup_report *)listing->backups.items + i;
        REPORT_ROW(&table, report_count(arena, b->number.value), time_of(b, arena),
                   report_count(arena, b->record_count.value), size_text(arena, b->bytes.value),
                   size_text(arena, b->own_bytes.value));
    }
    report_print_table(&table);
}

static int list(int argc, char **argv) {
    const char *passphrase_path = NULL;
    bool json = false;
    const struct option_row options[] = {
        PASSPHRASE_OPTION(&passphrase_path),
        OPTION_FLAG("json", &json, "Print JSON"),
        {0},
    };
    const struct usage usage = {"DIR",   1,
                                1,       "List the backups in a folder, oldest first.",
                                options, WORDS("trestle backups list /mnt/backups")};
    const char *path = options_parse(&usage, argc, argv)[0];

    AUTO_ARENA arena = {0};
    AUTO_SHELF shelf = {0};
    struct error error;
    if (backups_open(&shelf, path, SHELF_READ, passphrase_path, &arena, &error) < 0)
        return complain("%s", error.text);
    struct backup_report *reports = ARENA_NEW(&arena, struct backup_report, shelf.numbers->len);
    struct listing listing = {true, LIST(reports, 0)};
    int status = EXIT_SUCCESS;
    for (size_t i = 0; i < shelf.numbers->len; i++) {
        AUTO_ARENA passing = {0};
        struct manifest m;
        int r = shelf_read(&shelf, shelf_number_at(&shelf, i), &passing, &m, &error);
        if (r < 0)
            status = complain("%s", error.text);
        else
            reports[listing.backups.count++] = backups_describe(&m);
        if (r == -EKEYREJECTED && listing.backups.count == 0)
            return status;
    }
    if (json)
        report_print_value(&shape_listing, &listing);
    else
        print_table(&listing, &arena);
    return status;
}

static int prune(int argc, char **argv) {
    const char *passphrase_path = NULL;
    struct number keep = {0};
    bool json = false;
    const struct option_row options[] = {
        KEEP_OPTION(&keep, "How many of the newest are to stay (required)"),
        PASSPHRASE_OPTION(&passphrase_path),
        OPTION_FLAG("json", &json, "Print JSON"),
        {0},
    };
    const struct usage usage = {
        "DIR",   1,
        1,       "Remove the older backups in a folder, and what only they need.",
        options, WORDS("trestle backups prune /mnt/backups --keep 7")};
    const char *path = options_parse(&usage, argc, argv)[0];
    if (!keep.set)
        usage_error("--keep must say how many backups are to stay");

    AUTO_ARENA arena = {0};
    AUTO_SHELF shelf = {0};
    struct error error;
    struct pruning_report report;
    if (backups_open(&shelf, path, SHELF_PRUNE, passphrase_path, &arena, &error) < 0 ||
        backups_prune(&shelf, keep.value, &report, &error) < 0)
        return complain("%s", error.text);
    if (json)
        report_print_value(&shape_pruning_report, &report);
    else
        backups_print_pruning(&report, &arena);
    return EXIT_SUCCESS;
}

int command_backups(int argc, char **argv) {
    static const struct command commands[] = {
        {"list", list, "List the backups in a folder"},
        {"prune", prune, "Remove the older ones"},
        {0},
    };
    return options_dispatch(commands, "Look after a folder that 'trestle backup' fills.", argc,
                            argv);
}
