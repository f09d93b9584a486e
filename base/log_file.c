#include "base/log_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/budget.h"
#include "base/clock.h"
#include "base/log.h"

#define PENDING_BYTES_MAX MIN(16 * MiB, budget_size(BUDGET_CACHES) / 4)
#define READ_BYTES MiB
#define LINE_BYTES_MAX (8 * MiB)
#define NAMING_BYTES KiB
#define COMPLAIN_EVERY_MS (10 * SECOND_MS)

struct log_file {
    char *path;
    char *older_path;
    size_t rotate_bytes;
    GThread *thread;
    GMutex lock;
    GCond work;
    struct buffer pending;
    size_t pending_lines;
    size_t dropped_lines;
    bool stopping;
};

int log_file_append(int fd, struct slice lines, bool must_sync) {
    off_t size = lseek(fd, 0, SEEK_END);
    char last;
    bool is_torn = size > 0 && pread(fd, &last, 1, size - 1) == 1 && last != '\n';
    errno = ENOSPC; /* A short write sets none. */
    if ((!is_torn || write(fd, "\n", 1) == 1) &&
        write(fd, lines.data, lines.size) == (ssize_t)lines.size &&
        (!must_sync || fdatasync(fd) == 0))
        return 0;
    int cause = errno;
    if (ftruncate(fd, size) < 0)
        log_warning("a log may end in half a line: %s", g_strerror(errno));
    errno = cause;
    return -1;
}

/* Opened for each write, so that another program may move the file away. */
static bool append(const struct log_file *f, struct slice lines) {
    g_autofree char *folder = g_path_get_dirname(f->path);
    int fd = g_mkdir_with_parents(folder, 0700) < 0
                 ? -1
                 : open(f->path, O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    if (fd < 0)
        return false;
    bool is_whole = log_file_append(fd, lines, false) == 0;
    off_t size = lseek(fd, 0, SEEK_END);
    close(fd);
    if (size >= (off_t)f->rotate_bytes)
        (void)rename(f->path, f->older_path);
    return is_whole;
}

static void *run(void *argument) {
    struct log_file *f = argument;
    int64_t complain_ms = 0;
    g_mutex_lock(&f->lock);
    for (bool last = false; !last;) {
        while (!f->stopping && f->pending_lines == 0)
            g_cond_wait(&f->work, &f->lock);
        last = f->stopping;
        AUTO_BUFFER lines = f->pending;
        size_t count = f->pending_lines;
        f->pending = (struct buffer){0};
        f->pending_lines = 0;

        g_mutex_unlock(&f->lock);
        bool is_written = count == 0 || append(f, buffer_slice(&lines));
        budget_give_back(BUDGET_CACHES, lines.size);
        g_mutex_lock(&f->lock);
        f->dropped_lines += is_written ? 0 : count;
        if (f->dropped_lines > 0 && (last || clock_steady_ms() >= complain_ms)) {
            log_warning("%zu lines could not be written to %s", f->dropped_lines, f->path);
            f->dropped_lines = 0;
            complain_ms = clock_steady_ms() + COMPLAIN_EVERY_MS;
        }
    }
    g_mutex_unlock(&f->lock);
    return NULL;
}

struct log_file *log_file_new(const char *path, size_t rotate_bytes) {
    struct log_file *f = g_new0(struct log_file, 1);
    f->path = g_strdup(path);
    f->older_path = g_strconcat(path, ".1", NULL);
    f->rotate_bytes = rotate_bytes;
    g_mutex_init(&f->lock);
    g_cond_init(&f->work);
    f->thread = g_thread_new("log-file", run, f);
    return f;
}

void log_file_free(struct log_file *f) {
    g_mutex_lock(&f->lock);
    f->stopping = true;
    g_cond_signal(&f->work);
    g_mutex_unlock(&f->lock);
    g_thread_join(f->thread);
    g_cond_clear(&f->work);
    g_mutex_clear(&f->lock);
    g_free(f->path);
    g_free(f->older_path);
    g_free(f);
}

void log_file_add(struct log_file *f, struct slice line) {
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&f->lock);
    if (f->pending.size >= PENDING_BYTES_MAX) {
        f->dropped_lines++;
        return;
    }
    buffer_add(&f->pending, line);
    budget_take(BUDGET_CACHES, line.size);
    if (f->pending_lines++ == 0)
        g_cond_signal(&f->work);
}

struct source {
    const char *path;
    int fd;
    uint64_t name; /* 0 while it is missing, or has no line. */
};

static void close_source(const struct source *s) {
    if (s->fd >= 0)
        close(s->fd);
}
#define AUTO_SOURCE __attribute__((cleanup(close_source))) struct source

static int open_source(struct source *s, struct error *error) {
    s->fd = open(s->path, O_RDONLY | O_CLOEXEC);
    char start[NAMING_BYTES];
    ssize_t size = s->fd < 0 ? -1 : pread(s->fd, start, sizeof start, 0);
    if (size < 0)
        return errno == ENOENT ? 0 : error_set_errno(error, "cannot read %s", s->path);
    const char *end = memchr(start, '\n', size);
    if (!end && (size_t)size < sizeof start)
        return 0;
    g_autofree char *digest =
        g_compute_checksum_for_data(G_CHECKSUM_SHA256, (guchar *)start, end ? end - start : size);
    digest[2 * sizeof s->name] = '\0';
    s->name = g_ascii_strtoull(digest, NULL, 16) | 1;
    return 0;
}

/* Leaves a line that is still being written. One that is too long to be ours is passed over. */
static int read_lines(const struct source *s, uint64_t *position, struct log_reading *ret,
                      struct error *error) {
    struct buffer *lines = &ret->lines;
    const char *last = NULL;
    while (!last && !ret->is_at_end && lines->size < LINE_BYTES_MAX) {
        char *more = buffer_reserve(lines, READ_BYTES);
        ssize_t size = pread(s->fd, more, READ_BYTES, (off_t)(*position + lines->size));
        if (size < 0)
            return error_set_errno(error, "cannot read %s", s->path);
        lines->size += size;
        last = memrchr(more, '\n', size);
        ret->is_at_end = (size_t)size < READ_BYTES;
    }
    size_t whole = last ? last + 1 - lines->data : 0;
    *position += last || ret->is_at_end ? whole : lines->size;
    lines->size = whole;
    return 0;
}

int log_file_read(const struct log_file *f, struct log_place *place, struct log_reading *ret,
                  struct error *error) {
    /* In this order, a rotation in between shows one file twice, and hides none that is newer. */
    AUTO_SOURCE newer = {f->path, -1, 0};
    AUTO_SOURCE older = {f->older_path, -1, 0};
    int r = open_source(&newer, error) ?: open_source(&older, error);
    if (r < 0)
        return r;
    ret->began_anew = !place->file || (place->file != older.name && place->file != newer.name);
    if (ret->began_anew)
        *place = (struct log_place){.file = older.name ?: newer.name};
    ret->is_at_end = !place->file;
    if (ret->is_at_end)
        return 0;

    bool is_in_newer = place->file == newer.name;
    r = read_lines(is_in_newer ? &newer : &older, &place->position, ret, error);
    if (r == 0 && ret->is_at_end && !is_in_newer && newer.name) {
        *place = (struct log_place){.file = newer.name};
        ret->is_at_end = false;
    }
    return r;
}
