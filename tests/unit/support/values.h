/* Properties that hold for every structure shape, tried on random values. */
#pragma once

#include "protocol/shape.h"

/* It has about that share of its members. */
void *random_value(const struct shape *shape, size_t percent, struct arena *arena);

void assert_same(const struct shape *shape, const void *a, const void *b);

/* CBOR and msgpack each give back what they were given. */
void assert_round_trip(const struct shape *shape, const void *value);
void check_round_trips(const struct shape *shape, unsigned rounds);

/* Damaged CBOR is refused with the API's error, or else validates or not without harm. What
 * validates survives both formats. */
void check_mutations(const struct shape *shape, unsigned rounds);
