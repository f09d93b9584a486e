#include "base/cgroup.h"

#include "base/text.h"

/* A container sees its own group at the top, where the list may name one that is not there. */
static uint64_t least_above(const char *mount_path, const char *controller, struct slice group,
                            const char *name) {
    uint64_t least = UINT64_MAX;
    for (size_t size = 0; size <= group.size; size++) {
        if (size < group.size && group.data[size] != '/')
            continue;
        g_autofree char *path =
            g_strdup_printf("%s/%s%.*s/%s", mount_path, controller, (int)size, group.data, name);
        g_autofree char *text = NULL;
        uint64_t bytes;
        if (g_file_get_contents(path, &text, NULL, NULL) &&
            text_parse_decimal(slice_from_string(g_strchomp(text)), &bytes))
            least = MIN(least, bytes);
    }
    return least;
}

uint64_t cgroup_memory_limit(const char *list_path, const char *mount_path) {
    static const struct {
        const char *controller; /* Version 2 names none. */
        const char *name;
    } limits[] = {{"", "memory.max"}, {"", "memory.high"}, {"memory", "memory.limit_in_bytes"}};

    g_autofree char *list = NULL;
    if (!g_file_get_contents(list_path, &list, NULL, NULL))
        return UINT64_MAX;
    uint64_t least = UINT64_MAX;
    for (struct slice rest = slice_from_string(list); rest.size > 0;) {
        struct slice line = slice_split(&rest, '\n'); /* ID:CONTROLLER:GROUP */
        slice_split(&line, ':');
        struct slice controller = slice_split(&line, ':');
        for (size_t i = 0; i < G_N_ELEMENTS(limits); i++) {
            uint64_t bytes =
                slice_is(controller, limits[i].controller)
                    ? least_above(mount_path, limits[i].controller, line, limits[i].name)
                    : UINT64_MAX;
            least = MIN(least, bytes);
        }
    }
    return least;
}
