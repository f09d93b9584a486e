/* What the command line asks for. */
#pragma once

#include "bench/driver.h"

#define SYSTEMS_MAX 6

struct settings {
    const struct workload *workload;
    uint32_t connections;
    uint32_t batch_size;
    struct event_plan events; /* Its size is 0 for orders and samples. */
    uint32_t duplicate_percent;
    uint64_t rate;  /* 0 for a closed loop. */
    double seconds; /* Exactly one of these two is 0. */
    uint64_t count;
    /* Each of these eight is 0 where the workload has no use for it. */
    uint32_t call_size;
    uint32_t call_window_s;
    uint64_t lead;
    uint64_t backlog;
    uint32_t consumers;   /* Each gets every event. */
    uint32_t subscribers; /* With filters. */
    uint32_t rounds;
    uint32_t wait_s;
    uint32_t repeats;
    bool by_content;
    bool no_sync; /* For the peers. */
    bool spread;
    bool silent; /* The leader is stopped rather than killed. */
    bool put_events;
    bool fifo;
    bool tls;
    bool json;
    GPtrArray *expression_samples; /* NULL for generated events. */
    char *jsonata_peer;            /* NULL if it is not to run. */
    struct remote remote;          /* It has no addresses unless there is an --endpoint. */
    char *folder;
    bool folder_in_memory;
    /* The first is the subject; any others are its peers. */
    struct {
        const struct driver *driver;
        char *program;
    } systems[SYSTEMS_MAX];
    size_t system_count;
};

/* Bad usage ends the process with status 2; a missing program or folder fails the run. */
void settings_parse(struct settings *ret, char **arguments);
void settings_free(struct settings *s);
