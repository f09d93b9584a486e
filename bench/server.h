/* A process under test and its scratch folder. Neither outlives the benchmark. Any fault fails the
 * run. A node of a user's cluster has only an address, and all that is measured of it is NAN. */
#pragma once

#include <sys/types.h>

#include "bench/address.h"

struct server {
    char *folder;
    char *data; /* Inside the folder: the server's own, and what counts as its disk use. */
    char *log;
    pid_t pid; /* 0 while it is not running. */
    struct address address;
    uint16_t peer_port; /* For the other nodes, where the server cannot pick its own. */
};

struct memory_use {
    double resident_bytes;
    double anonymous_bytes; /* The part that no file backs. */
};

/* Makes a fresh folder in `parent`. */
void server_init(struct server *s, const char *parent);

/* Kills the process, if it runs, and removes the folder. */
void server_free(struct server *s);

/* For fail_init(): does that to every server, after showing the end of its log. */
void server_abandon(bool interrupted);

/* Starts the process, with `environment` or else ours, and waits until it has printed a line with
 * `ready_text`. Returns the rest of that line, which the caller frees. */
char *server_start(struct server *s, const char *const *arguments, char **environment,
                   const char *ready_text);

/* As `kill -9` does. It returns when the process has gone. */
void server_kill(struct server *s);

/* After SIGSTOP it waits until every thread has stopped. After SIGKILL it does not wait, and
 * server_kill() must still be called. */
void server_signal(const struct server *s, int number);

/* For servers that cannot pick their own: gives each a port and a peer port, all different. */
void server_choose_ports(struct server *servers, size_t count);

double server_cpu_seconds(const struct server *s);

/* Of the threads with that name. NAN if there is none, or the kernel does not tell. */
double server_thread_cpu_seconds(const struct server *s, const char *name);

struct memory_use server_memory(const struct server *s);

/* The blocks allocated, so preallocated files count and holes do not. */
double server_disk_bytes(const struct server *s);
