/* The current version of every resource. Apply changes it, and any thread may look things up.
 * Each look-up returns a new reference, or NULL. */
#pragma once

#include "broker/state/resource.h"

struct catalog;

struct catalog *catalog_new(void);
void catalog_free(struct catalog *c);

/* Adds a resource, or a new version of one. It takes a reference of its own. */
void catalog_put(struct catalog *c, struct resource *r);
void catalog_remove(struct catalog *c, const struct resource *r);
size_t catalog_count(struct catalog *c);

struct resource *catalog_find_number(struct catalog *c, uint64_t number);
struct resource *catalog_find_arn(struct catalog *c, struct slice arn);

/* The resource that already has the name, or the client token, that `wanted` asks for. */
struct resource *catalog_find_namesake(struct catalog *c, const struct resource_record *wanted);
struct resource *catalog_find_token(struct catalog *c, const struct resource_record *wanted);

struct catalog_query {
    enum resource_kind kind;
    struct slice account;
    struct slice name_prefix;
    uint64_t bus;                 /* For subscribers; 0 is any. */
    struct slice dead_letter_arn; /* For queues; absent is any. */
    struct slice after;           /* From catalog_place(); absent for the start. */
};

/* Up to `count_max` resources in name order. Freeing the array releases them. */
GPtrArray *catalog_list(struct catalog *c, const struct catalog_query *query, size_t count_max);

/* Every account's buses and queues, in the same way. */
GPtrArray *catalog_list_logs(struct catalog *c);

/* The resource's place in name order, as text for the caller to free. */
char *catalog_place(const struct resource_record *record);
