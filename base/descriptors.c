#include "base/descriptors.h"

#include <sys/resource.h>

#define KEPT 192
#define KEPT_PER_LOOP 8

static size_t share = INT_MAX;

void descriptors_claim(size_t loop_count) {
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
    size_t limit = MIN(files.rlim_cur, INT_MAX);
    share = (limit - MIN(KEPT + KEPT_PER_LOOP * loop_count, limit / 2)) / 2;
}

size_t descriptors_share(void) {
    return share;
}
