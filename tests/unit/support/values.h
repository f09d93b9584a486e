/* Properties that hold for every structure shape, tried on random values. */
#pragma once

#include "protocol/shape.h"

/* Each format gives back what it was given. */
void check_round_trips(const struct shape *shape, unsigned rounds);

/* Damaged CBOR is refused with the API's error, or else validates or not without harm. What
 * validates survives both formats. */
void check_mutations(const struct shape *shape, unsigned rounds);
