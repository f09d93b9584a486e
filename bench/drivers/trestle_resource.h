/* The one bus or queue that a run makes. On a user's cluster it has a name of its own, and is
 * removed however the run ends. */
#pragma once

#include "bench/driver.h"
#include "bench/drivers/api_client.h"

/* They return the bus's ARN or the queue's URL, which lives in `arena`. */
struct slice trestle_create_bus(struct system *s, struct api_client *client, struct arena *arena);
struct slice trestle_create_queue(struct system *s, struct api_client *client,
                                  struct list attributes, struct arena *arena);

/* Removes it from a user's cluster, with a bus's subscribers. */
void trestle_remove_resource(void);

/* The same for the `undo` of fail_init(), when the links' loop is not to be had. */
void trestle_abandon_resource(void);
