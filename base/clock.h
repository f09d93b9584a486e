#pragma once

#include "base/macros.h"

#define SECOND_MS ((int64_t)1000)
#define MINUTE_MS (60 * SECOND_MS)
#define HOUR_MS (60 * MINUTE_MS)
#define DAY_MS (24 * HOUR_MS)

/* Since the Unix epoch. It can jump either way. */
int64_t clock_wall_ms(void);

/* For intervals. It never goes back. */
int64_t clock_steady_ms(void);
