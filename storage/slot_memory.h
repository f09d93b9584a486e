/* Zeroed memory for the slots of a hash table that is rebuilt as it grows, counted against a share.
 */
#pragma once

#include "base/budget.h"

void *slot_memory_new(enum budget_share share, size_t bytes);
void slot_memory_free(enum budget_share share, void *slots, size_t bytes);
