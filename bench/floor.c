#include "bench/floor.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <netinet/tcp.h>
#include <unistd.h>
#include <uv.h>

#include "bench/fail.h"
#include "bench/statistics.h"

#define PAGE_BYTES 4096
#define FILE_PAGES 256

static void check(bool ok, const char *action) {
    if (!ok)
        fail("cannot %s: %s", action, g_strerror(errno));
}

static void write_page(int fd, uint32_t number) {
    static _Alignas(PAGE_BYTES) uint32_t page[PAGE_BYTES / sizeof(uint32_t)];
    for (size_t i = 0; i < G_N_ELEMENTS(page); i++)
        page[i] = number + i;
    check(pwrite(fd, page, PAGE_BYTES, (off_t)(number % FILE_PAGES) * PAGE_BYTES) == PAGE_BYTES,
          "write to the disk");
}

/* NAN if the file system does not take the flags. */
static double time_writes(const char *path, int flags, uint32_t samples) {
    int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC | flags, 0600);
    if (fd < 0 && errno == EINVAL)
        return NAN;
    check(fd >= 0, "open a file on the disk");
    for (uint32_t i = 0; i < MIN(samples, FILE_PAGES); i++)
        write_page(fd, i);
    check(fsync(fd) == 0, "sync the disk");
    g_autoptr(GArray) times_us = statistics_new();
    for (uint32_t i = 0; i < samples; i++) {
        uint64_t start_ns = uv_hrtime();
        write_page(fd, i);
        check(flags & O_DSYNC || fdatasync(fd) == 0, "sync the disk");
        statistics_add_us(times_us, uv_hrtime() - start_ns);
    }
    close(fd);
    check(unlink(path) == 0, "remove a file from the disk");
    return statistics_summarise(times_us).p50_us;
}

double floor_synced_write_us(const char *folder, uint32_t samples) {
    g_autofree char *path = g_build_filename(folder, "floor", NULL);
    const int ways[] = {0, O_DIRECT, O_DIRECT | O_DSYNC};
    double least_us = NAN;
    for (size_t i = 0; i < G_N_ELEMENTS(ways); i++)
        least_us = fmin(least_us, time_writes(path, ways[i], samples));
    return least_us;
}

struct echo {
    int fd;
    size_t request_bytes;
};

static void *answer(void *argument) {
    const struct echo *echo = argument;
    g_autofree char *request = g_malloc(echo->request_bytes);
    while (recv(echo->fd, request, echo->request_bytes, MSG_WAITALL) > 0)
        check(send(echo->fd, request, 1, 0) == 1, "answer over loopback");
    return NULL;
}

double floor_round_trip_us(size_t request_bytes, uint32_t samples) {
    int ends[2];
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    int listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    ends[0] = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    check(listener >= 0 && ends[0] >= 0 && bind(listener, (struct sockaddr *)&address, size) == 0 &&
              getsockname(listener, (struct sockaddr *)&address, &size) == 0 &&
              listen(listener, 1) == 0 && connect(ends[0], (struct sockaddr *)&address, size) == 0,
          "connect over loopback");
    ends[1] = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
    close(listener);
    for (size_t i = 0; i < G_N_ELEMENTS(ends); i++)
        check(setsockopt(ends[i], IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)) == 0,
              "connect over loopback");

    struct echo echo = {ends[1], request_bytes};
    GThread *thread = g_thread_new("echo", answer, &echo);
    g_autofree char *request = g_malloc0(request_bytes);
    g_autoptr(GArray) times_us = statistics_new();
    for (uint32_t i = 0; i < samples; i++) {
        uint64_t start_ns = uv_hrtime();
        check(send(ends[0], request, request_bytes, 0) == (ssize_t)request_bytes &&
                  recv(ends[0], request, 1, 0) == 1,
              "send over loopback");
        statistics_add_us(times_us, uv_hrtime() - start_ns);
    }
    close(ends[0]);
    g_thread_join(thread);
    close(ends[1]);
    return statistics_summarise(times_us).p50_us;
}
