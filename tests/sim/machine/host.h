/* Simulated machines, and the processes on them. */
#pragma once

#include "tests/sim/machine/drive.h"
#include "tests/sim/machine/fiber.h"
#include "tests/sim/machine/record.h"

/* The first has the clients and the operator, and never fails. The others are for nodes. */
#define HOSTS 6

struct host {
    size_t number;
    char name[8];
    char address[16]; /* IPv4, from the range kept for documentation. */
    int64_t wall_offset_us;
    int64_t steady_offset_us;
    struct drive *drive;
};

extern struct host hosts[HOSTS];

enum ending {
    ENDING_NONE,
    ENDING_EXIT,
    ENDING_KILL,
    ENDING_POWER_CUT,
};

/* It is a channel, woken when it ends. */
struct process {
    struct host *host;
    enum ending ending;
    int status;
    char last_words[1024]; /* Why it exited with a status above 0. */
    GPtrArray *descriptors;
    const void *signal_channel; /* NULL while SIGTERM would kill it. */
    unsigned pending_signals;   /* A bit for each number. */
    bool has_met_failed_sync;
    bool has_logged[SIGHT_COUNT];
};

void hosts_init(void);
struct host *host_current(void);

/* NULL if no host has that address, in network byte order. */
struct host *host_at(uint32_t address);

int64_t host_wall_us(const struct host *h);
int64_t host_steady_us(const struct host *h);

/* Kills its process without a word to the network, and loses some of what was not synced. It does
 * not return to a fiber of that host. */
void host_cut_power(struct host *h, struct process *p);

/* Powers the host on if need be. The process exits with what `run` returns. */
struct process *process_start(struct host *h, int (*run)(void *), void *argument);

/* It does not return to a fiber of that process. An ended process stays as it is. */
void process_end(struct process *p, enum ending ending, int status);

void process_send_sigterm(struct process *p);

/* It waits until the process has a handler, as an operator would. */
void process_send_sighup(struct process *p);

/* False if it still runs at the deadline. */
bool process_await(const struct process *p, int64_t deadline_us);

/* An open file, socket or eventfd. Numbers are never reused, and lie beyond any real descriptor. */
struct descriptor {
    struct socket *socket;
    struct inode *inode;
    char *path;
    int flags;
    uint64_t position;
    uint64_t event_count; /* These two for an eventfd. */
    const void *channel;
};

int descriptor_add(struct descriptor descriptor);

/* Using one that is not open fails the run: on a real machine it could be another file by now. */
struct descriptor *descriptor_get(int fd);
