#include "base/journald.h"

#include <glib.h>
#include <stdint.h>
#include <sys/stat.h>

bool journald_reads(int fd) {
    const char *named = g_getenv("JOURNAL_STREAM");
    struct stat stream;
    if (!named || fstat(fd, &stream) < 0)
        return false;
    g_autofree char *own =
        g_strdup_printf("%ju:%ju", (uintmax_t)stream.st_dev, (uintmax_t)stream.st_ino);
    return g_str_equal(named, own);
}
