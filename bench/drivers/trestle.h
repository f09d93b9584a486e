/* What workloads can do with Trestle beyond `struct driver`. Faults fail the run. */
#pragma once

#include "bench/driver.h"
#include "bench/drivers/api_client.h"
#include "bench/drivers/webhook.h"

/* A FIFO subscriber that calls the webhook. */
struct subscription {
    struct slice pattern;    /* A DATA filter, or absent for none. */
    struct slice path;       /* Without its slash. */
    struct slice expression; /* The JSONATA transformer's, or absent for RAW. */
    bool from_horizon;       /* Otherwise it gets only new events. */
};

/* The bus that loads publish to. */
struct slice trestle_bus_arn(const struct system *s);

/* From now on batches come from a second account, which the bus's policy admits under a condition
 * on each event. */
void trestle_publish_as_guest(struct system *s);

/* In place of the driver's start_consumers(): opens the webhook, as yet with no subscribers. */
void trestle_open_target(struct system *s, struct target *target);

/* The driver's stop_consumers(): deletes the subscribers and closes the webhook. */
void trestle_close_target(struct system *s);

void trestle_subscribe(struct system *s, const struct subscription *subscriptions, size_t count);
void trestle_unsubscribe_all(struct system *s);

/* Waits until the first subscriber has looked at every event. Returns how many it is still owed. */
uint64_t trestle_await_pending(struct system *s);

/* Has the first subscriber try at once whatever is on its failure list. */
void trestle_redrive(struct system *s);

/* Gives `audit` every event of that bus. */
void trestle_read_bus(struct system *s, struct api_client *client, struct slice arn,
                      struct audit *audit);
