/* Forms of a shop's order events, of 400 to 700 bytes. The forms differ in their words and in the
 * number of items. Every number in them is a blank, so it differs between events. */
#pragma once

#include "bench/events.h"

/* Enough that a form seldom comes twice within reach of a compressor. */
#define ORDER_FORMS 4096
#define ORDER_BYTES_MAX 800

/* Appends what follows the group. The blanks for padding are to be filled with digits. */
void orders_add_members(const struct events *events, uint32_t form, struct buffer *out);
