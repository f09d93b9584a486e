/* One loop's kept-alive connections. libcurl walks all the connections of a cache for each call, so
 * they are in many small caches, each for one destination.
 *
 * The guard sees a connection only when it is opened. Root's destinations differ from the others'
 * here, so no account gets a connection that the guard would have refused it. */
#pragma once

#include <curl/curl.h>

#include "broker/targets/address_guard.h"

/* At once, in a pool. */
#define HTTP_POOL_POSTS 16

struct http_pools;
struct http_pool;

struct http_pools *http_pools_new(void);

/* It closes their connections. All must have been left. */
void http_pools_free(struct http_pools *pools);

/* Gives a handle that is in no transfer the connections of a pool that has room. */
struct http_pool *http_pools_enter(struct http_pools *pools, const struct destination *to,
                                   CURL *easy);

/* After its transfer. This closes the pools that have been idle longest, if they are too old or
 * sockets are short. */
void http_pools_leave(struct http_pools *pools, struct http_pool *pool, CURL *easy);
