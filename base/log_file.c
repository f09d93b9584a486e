#include "base/log_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/clock.h"
#include "base/log.h"

#define PENDING_BYTES_MAX (16 * MiB)
#define COMPLAIN_EVERY_MS (10 * SECOND_MS)

struct log_file {
    char *path;
    size_t rotate_bytes;
    GThread *thread;
    GMutex lock;
    GCond work;
    struct buffer pending;
    size_t pending_lines;
    size_t dropped_lines;
    bool stopping;
};

/* Opened for each write, so that another program may move the file away. */
static bool append(const struct log_file *f, struct slice lines) {
    g_autofree char *folder = g_path_get_dirname(f->path);
    int fd = g_mkdir_with_parents(folder, 0700) < 0
                 ? -1
                 : open(f->path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    if (fd < 0)
        return false;
    off_t size = lseek(fd, 0, SEEK_END);
    bool is_whole = write(fd, lines.data, lines.size) == (ssize_t)lines.size;
    if (!is_whole && ftruncate(fd, size) < 0)
        log_warning("%s may end in half a line: %s", f->path, g_strerror(errno));
    close(fd);
    if ((size_t)size + lines.size >= f->rotate_bytes) {
        g_autofree char *older = g_strconcat(f->path, ".1", NULL);
        (void)rename(f->path, older);
    }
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
    g_free(f);
}

void log_file_add(struct log_file *f, struct slice line) {
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&f->lock);
    if (f->pending.size >= PENDING_BYTES_MAX) {
        f->dropped_lines++;
        return;
    }
    buffer_add(&f->pending, line);
    if (f->pending_lines++ == 0)
        g_cond_signal(&f->work);
}
