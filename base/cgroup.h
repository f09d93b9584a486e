/* libuv looks at no cgroup above the process's own, and before 1.45 at none of version 2. */
#pragma once

#include "base/macros.h"

/* The least limit on memory, in bytes, of the cgroups that the file at `list_path` names and all
 * above them. UINT64_MAX: there is none. */
uint64_t cgroup_memory_limit(const char *list_path, const char *mount_path);
