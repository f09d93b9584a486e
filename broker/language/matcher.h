/* Many patterns combined, so that the cost of an event follows the event and its hits, and not the
 * number of patterns. Adding or removing one costs in proportion to its size. For one thread at a
 * time.
 *
 * An event may come in several parts, each a JSON value. An entry has a pattern for some of the
 * parts, and matches if all of those do. */
#pragma once

#include "broker/language/pattern.h"

#define MATCHER_PARTS 3

struct matcher;
struct matcher_entry;

struct matcher *matcher_new(void);
/* Every entry must have been removed. */
void matcher_free(struct matcher *matcher);

/* A NULL pattern ignores its part. The patterns must outlive the entry. */
struct matcher_entry *matcher_add(struct matcher *matcher,
                                  const struct event_pattern *const patterns[MATCHER_PARTS],
                                  void *owner);
void matcher_remove(struct matcher *matcher, struct matcher_entry *entry);

/* Whether any entry has a pattern for that part. If none has, the part need not be parsed. */
bool matcher_reads(const struct matcher *matcher, size_t part);

/* Appends the owner of each entry that the event matches, once, in no particular order. No pattern
 * matches a NULL part. Parts may nest about JSON_DEPTH_MAX deep, and big numbers may be raw.
 * Entries that meet the bound of judge.h, and are not ruled out by another part, go to `undecided`.
 */
void matcher_match(struct matcher *matcher, yyjson_val *const parts[MATCHER_PARTS],
                   GPtrArray *owners, GPtrArray *undecided);
