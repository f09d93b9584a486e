#include "tests/fuzz/stand_ins.h"

#include <sys/mman.h>

#include "base/clock.h"
#include "base/log.h"
#include "replication/mesh.h"
#include "storage/disk.h"

int64_t stand_in_ms;
struct buffer stand_in_sent;

static struct reading {
    uv_stream_t *stream;
    uv_alloc_cb on_alloc;
    uv_read_cb on_read;
} reading;

size_t stand_in_receive(struct slice bytes) {
    uv_buf_t room;
    reading.on_alloc((uv_handle_t *)reading.stream, bytes.size, &room);
    size_t size = MIN(bytes.size, room.len);
    memcpy(room.base, bytes.data, size);
    reading.on_read(reading.stream, (ssize_t)size, &room);
    return size;
}

struct journal stand_in_journal(uint64_t file_bytes) {
    static _Alignas(JOURNAL_PAGE_BYTES) char staging[JOURNAL_WRITE_BYTES_MAX];
    struct journal j = {.layout = {file_bytes, .salt = 1}, .staging = staging};
    for (int i = 0; i < JOURNAL_FILES; i++) {
        j.paths[i] = "journal";
        j.fds[i] = memfd_create(j.paths[i], MFD_CLOEXEC);
        g_assert_no_errno(ftruncate(j.fds[i], (off_t)file_bytes));
    }
    return j;
}

void stand_in_journal_free(struct journal *j) {
    for (int i = 0; i < JOURNAL_FILES; i++)
        disk_close(&j->fds[i]);
}

/* NOLINTBEGIN(clang-diagnostic-reserved-identifier) */
__typeof__(clock_steady_ms) __wrap_clock_steady_ms;
__typeof__(mesh_dial) __wrap_mesh_dial;
__typeof__(uv_read_start) __wrap_uv_read_start;
__typeof__(uv_tcp_open) __wrap_uv_tcp_open;
__typeof__(uv_try_write) __wrap_uv_try_write;
PRINTF(2) __typeof__(log_line) __wrap_log_line;

int64_t __wrap_clock_steady_ms(void) {
    return stand_in_ms;
}

void __wrap_mesh_dial(struct mesh *m, uint64_t id, struct slice address) {}

int __wrap_uv_tcp_open(uv_tcp_t *tcp, uv_os_sock_t fd) {
    return 0;
}

int __wrap_uv_read_start(uv_stream_t *stream, uv_alloc_cb on_alloc, uv_read_cb on_read) {
    reading = (struct reading){stream, on_alloc, on_read};
    return 0;
}

int __wrap_uv_try_write(uv_stream_t *stream, const uv_buf_t *pieces, unsigned count) {
    buffer_add(&stand_in_sent, slice_make(pieces->base, pieces->len));
    return (int)pieces->len;
}

void __wrap_log_line(const char *level, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (g_str_equal(level, "fatal"))
        g_assertion_message(NULL, __FILE__, __LINE__, G_STRFUNC, message);
}
/* NOLINTEND(clang-diagnostic-reserved-identifier) */
