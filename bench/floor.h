/* The least that one synced request can take on this machine. Any fault fails the run. */
#pragma once

#include "base/macros.h"

/* The median of the fastest way to overwrite 4 KiB of a filled file in `folder` and sync it. */
double floor_synced_write_us(const char *folder, uint32_t samples);

/* The median of sending that many bytes to another thread, by TCP over loopback, and getting one
 * back. */
double floor_round_trip_us(size_t request_bytes, uint32_t samples);
