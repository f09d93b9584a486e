/* One format more than storage/format_range.c has. */
#include "storage/format.h"

const struct format_range formats_known = {.oldest = FORMAT_FIRST, .newest = 5};
