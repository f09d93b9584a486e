/* It works on folders, and calls no broker. */
#include "broker/backup/verify.h"

#include <inttypes.h>
#include <sodium.h>
#include <unistd.h>

#include "cli/backups.h"
#include "cli/commands.h"
#include "cli/report.h"
#include "cli/size.h"

struct wishes {
    const char *path;
    const char *keyring_path;
    const char *passphrase_path;
    bool json;
};

/* What --json prints. */
struct verdict_report {
    bool set;
    struct number file_count;
    struct number bytes;
    struct list whole_backups;
    struct list findings;
};

/* clang-format off */
static const struct shape shape_finding = STRUCTURE_OF(struct finding,
    OPTIONAL(path, "File", shape_string),
    OPTIONAL(text, "Message", shape_string));
static const struct shape shape_findings = LIST_OF(shape_finding);
static const struct shape shape_numbers = LIST_OF(shape_integer);
static const struct shape shape_verdict_report = STRUCTURE_OF(struct verdict_report,
    OPTIONAL(file_count, "Files", shape_integer),
    OPTIONAL(bytes, "Bytes", shape_integer),
    OPTIONAL(whole_backups, "WholeBackups", shape_numbers),
    OPTIONAL(findings, "Problems", shape_findings));
/* clang-format on */

static int look(const struct wishes *w, bool has_backups, struct verdict *v, struct error *error) {
    struct progress progress = {.doing = "Verifying"};
    struct onlooker onlooker = backups_onlooker(&progress);
    if (has_backups) {
        AUTO_SHELF shelf = {0};
        return backups_open(&shelf, w->path, SHELF_READ, w->passphrase_path, &v->arena, error)
                   ?: verify_backups(&shelf, &onlooker, v, error);
    }
    if (sodium_init() < 0)
        return error_set(error, EIO, "cannot start libsodium");
    return verify_data(w->path, w->keyring_path, &onlooker, v, error);
}

static void print_outcome(const struct verdict_report *o, struct arena *arena) {
    size_t count = o->findings.count;
    for (size_t i = 0; i < count; i++)
        report_print_line("%s", ((const struct finding *)o->findings.items)[i].text.data);
    report_print_line("Checked %" PRId64 " files, %s: %s problem%s.", o->file_count.value,
                      size_text(arena, o->bytes.value).data,
                      count > 0 ? report_count(arena, (int64_t)count).data : "no",
                      count == 1 ? "" : "s");
    if (!o->whole_backups.set)
        return;
    AUTO_BUFFER numbers = {0};
    for (size_t i = 0; i < o->whole_backups.count; i++)
        buffer_printf(&numbers, "%s%" PRId64, i > 0 ? ", " : "",
                      ((const struct number *)o->whole_backups.items)[i].value);
    report_print_line("The numbers of the backups that can be restored: %s.",
                      numbers.size > 0 ? buffer_string(&numbers) : "none");
}

int command_verify(int argc, char **argv) {
    struct wishes w = {0};
    const struct option_row options[] = {
        PASSPHRASE_OPTION(&w.passphrase_path),
        OPTION_STRING("keyring", &w.keyring_path, "DIR",
                      "A data folder's keyring, if that is elsewhere"),
        OPTION_FLAG("json", &w.json, "Print JSON"),
        {0},
    };
    const struct usage usage = {
        "DIR",
        1,
        1,
        "Read all of a folder of backups, or of a stopped node's data folder, and name each\n"
        "damaged file. It changes nothing, and exits with 1 if it finds any.",
        options,
        WORDS("trestle verify /mnt/backups",
              "trestle verify /var/lib/trestle --keyring /etc/trestle/keyring")};
    w.path = options_parse(&usage, argc, argv)[0];
    if (access(w.path, R_OK | X_OK) < 0)
        return complain("cannot read %s: %s", w.path, g_strerror(errno));
    bool has_backups = !verify_finds_data_at(w.path);
    if (has_backups && !shelf_is_at(w.path))
        return complain("%s is neither a data folder nor a folder of backups", w.path);
    if (has_backups ? w.keyring_path : w.passphrase_path)
        usage_error(has_backups ? "--keyring is for a data folder, and %s holds backups"
                                : "--passphrase-file is for backups, and %s is a data folder",
                    w.path);

    AUTO_VERDICT v = {0};
    struct error error;
    if (look(&w, has_backups, &v, &error) < 0)
        return complain("%s", error.text);
    struct verdict_report outcome = {
        true,
        NUMBER((int64_t)v.file_count),
        NUMBER((int64_t)v.bytes),
        {has_backups, v.whole_backups.size / sizeof(struct number), v.whole_backups.data},
        LIST(v.findings.data, v.findings.size / sizeof(struct finding))};
    if (w.json)
        report_print_value(&shape_verdict_report, &outcome);
    else
        print_outcome(&outcome, &v.arena);
    return outcome.findings.count > 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
