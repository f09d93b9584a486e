/* Nothing else belongs in this file: tests/upgrade links a daemon with another in its place. */
#include "storage/format.h"

const struct format_range formats_known = {.oldest = FORMAT_FIRST, .newest = 4};
