#include "bench/server.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <math.h>
#include <netinet/in.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/slice.h"
#include "bench/fail.h"

#define START_PATIENCE_MS (10 * MINUTE_MS)
#define START_POLL_US 1000
#define LOG_LINES_SHOWN 10
#define OPEN_FOLDERS_MAX 16

static GSList *servers_in_use;

void server_init(struct server *s, const char *parent) {
    fail_hold();
    g_autofree char *absolute = g_canonicalize_filename(parent, NULL);
    *s = (struct server){.folder = g_build_filename(absolute, "trestle-bench-XXXXXX", NULL)};
    if (!g_mkdtemp(s->folder))
        fail("cannot make a folder in %s: %s", parent, g_strerror(errno));
    s->data = g_build_filename(s->folder, "data", NULL);
    s->log = g_build_filename(s->folder, "log", NULL);
    servers_in_use = g_slist_append(servers_in_use, s);
    if (mkdir(s->data, 0700) < 0)
        fail("cannot make %s: %s", s->data, g_strerror(errno));
    fail_release();
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place) {
    if (remove(path) < 0)
        remark("cannot remove %s: %s", path, g_strerror(errno));
    return 0;
}

static void discard(struct server *s) {
    server_kill(s);
    nftw(s->folder, remove_entry, OPEN_FOLDERS_MAX, FTW_DEPTH | FTW_PHYS);
    servers_in_use = g_slist_remove(servers_in_use, s);
}

void server_free(struct server *s) {
    fail_hold();
    discard(s);
    fail_release();
    g_free(s->folder);
    g_free(s->data);
    g_free(s->log);
}

static void show_log(const struct server *s, unsigned number) {
    g_autofree char *text = NULL;
    if (!g_file_get_contents(s->log, &text, NULL, NULL))
        return;
    g_auto(GStrv) lines = g_strsplit(g_strchomp(text), "\n", 0);
    size_t count = g_strv_length(lines);
    for (size_t i = count - MIN(count, LOG_LINES_SHOWN); i < count; i++)
        remark("log of server %u: %s", number, lines[i]);
}

void server_abandon(bool interrupted) {
    /* All the logs first, before they fill with news of each other's end. */
    unsigned number = 0;
    for (const GSList *each = servers_in_use; each && !interrupted; each = each->next)
        show_log(each->data, ++number);
    while (servers_in_use)
        discard(servers_in_use->data);
}

/* A group of its own lets one signal reach the server's children too. */
static void set_up_child(void *unused) {
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

static void spawn(struct server *s, const char *const *arguments, char **environment) {
    fail_hold();
    int log = open(s->log, O_WRONLY | O_CREAT | O_TRUNC | O_APPEND | O_CLOEXEC, 0600);
    if (log < 0)
        fail("cannot create %s: %s", s->log, g_strerror(errno));
    GError *error = NULL;
    if (!g_spawn_async_with_fds(NULL, (char **)arguments, environment, G_SPAWN_DO_NOT_REAP_CHILD,
                                set_up_child, NULL, &s->pid, -1, log, log, &error))
        fail("%s", error->message);
    close(log);
    fail_release();
}

/* What follows `label` on a whole line of the file, or NULL. */
static char *read_labelled(const char *path, const char *label) {
    g_autofree char *text = NULL;
    if (!g_file_get_contents(path, &text, NULL, NULL))
        return NULL;
    const char *start = strstr(text, label);
    const char *end = start ? strchr(start, '\n') : NULL;
    if (!end)
        return NULL;
    start += strlen(label);
    return g_strndup(start, end - start);
}

/* It leaves the process unreaped, so that its id stays ours. */
static bool has_ended(const struct server *s) {
    siginfo_t ending = {0};
    return waitid(P_PID, s->pid, &ending, WEXITED | WNOHANG | WNOWAIT) < 0 || ending.si_pid;
}

char *server_start(struct server *s, const char *const *arguments, char **environment,
                   const char *ready_text) {
    spawn(s, arguments, environment);
    int64_t deadline_ms = clock_steady_ms() + START_PATIENCE_MS;
    for (; clock_steady_ms() < deadline_ms; g_usleep(START_POLL_US)) {
        char *rest = read_labelled(s->log, ready_text);
        if (rest)
            return rest;
        if (has_ended(s))
            fail("%s ended before it was ready", arguments[0]);
    }
    fail("%s did not become ready", arguments[0]);
}

void server_signal(const struct server *s, int number) {
    ASSERT(s->pid);
    kill(-s->pid, number);
    if (number == SIGSTOP)
        waitid(P_PID, s->pid, &(siginfo_t){0}, WSTOPPED | WEXITED | WNOWAIT);
}

void server_kill(struct server *s) {
    fail_hold();
    if (s->pid) {
        server_signal(s, SIGKILL);
        waitpid(s->pid, NULL, 0);
        s->pid = 0;
    }
    fail_release();
}

/* Returns a socket that keeps the port taken. */
static int take_free_port(uint16_t *ret) {
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0 || bind(fd, (struct sockaddr *)&address, size) < 0 ||
        getsockname(fd, (struct sockaddr *)&address, &size) < 0)
        fail("cannot find a free port: %s", g_strerror(errno));
    *ret = ntohs(address.sin_port);
    return fd;
}

void server_choose_ports(struct server *servers, size_t count) {
    g_autofree int *sockets = g_new(int, 2 * count);
    for (size_t i = 0; i < 2 * count; i++)
        sockets[i] =
            take_free_port(i % 2 ? &servers[i / 2].peer_port : &servers[i / 2].address.port);
    for (size_t i = 0; i < 2 * count; i++)
        close(sockets[i]);
}

double server_cpu_seconds(const struct server *s) {
    if (s->address.host)
        return NAN;
    clockid_t clock;
    struct timespec used;
    if (clock_getcpuclockid(s->pid, &clock) != 0 || clock_gettime(clock, &used) < 0)
        fail("cannot read the server's CPU time");
    return (double)used.tv_sec + (double)used.tv_nsec / 1e9;
}

static char *read_thread_line(const char *threads, const char *id, const char *file) {
    g_autofree char *path = g_build_filename(threads, id, file, NULL);
    return read_labelled(path, "");
}

double server_thread_cpu_seconds(const struct server *s, const char *name) {
    if (s->address.host)
        return NAN;
    g_autofree char *threads = g_strdup_printf("/proc/%d/task", s->pid);
    g_autoptr(GDir) folder = g_dir_open(threads, 0, NULL);
    double sum_ns = 0;
    for (const char *id; folder && (id = g_dir_read_name(folder));) {
        g_autofree char *own_name = read_thread_line(threads, id, "comm");
        g_autofree char *times =
            g_strcmp0(own_name, name) == 0 ? read_thread_line(threads, id, "schedstat") : NULL;
        sum_ns += times ? g_ascii_strtod(times, NULL) : 0;
    }
    return sum_ns > 0 ? sum_ns / 1e9 : NAN;
}

static double read_status_bytes(const struct server *s, const char *label) {
    if (s->address.host)
        return NAN;
    g_autofree char *path = g_strdup_printf("/proc/%d/status", s->pid);
    g_autofree char *kibibytes = read_labelled(path, label);
    if (!kibibytes)
        fail("cannot read %s from %s", label, path);
    return g_ascii_strtod(kibibytes, NULL) * KiB;
}

struct memory_use server_memory(const struct server *s) {
    return (struct memory_use){read_status_bytes(s, "VmRSS:"), read_status_bytes(s, "RssAnon:")};
}

static int64_t blocks_counted;

static int count_entry(const char *path, const struct stat *status, int kind, struct FTW *place) {
    if (kind != FTW_NS)
        blocks_counted += status->st_blocks;
    return 0;
}

double server_disk_bytes(const struct server *s) {
    if (s->address.host)
        return NAN;
    blocks_counted = 0;
    if (nftw(s->data, count_entry, OPEN_FOLDERS_MAX, FTW_PHYS) < 0)
        fail("cannot measure %s: %s", s->data, g_strerror(errno));
    return (double)blocks_counted * S_BLKSIZE;
}
