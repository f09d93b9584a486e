#include "cli/references.h"

#include "cli/kind.h"

int reference_bus(struct session *s, const char *given, struct slice *ret) {
    return resource_find_bus(s, given, ret) ?: resource_refuse_classic_bus(s, *ret);
}

int reference_classic_bus(struct session *s, const char *given, struct slice *ret) {
    *ret = slice_from_string(given);
    int r = resource_is_classic_bus(*ret) ? 0 : resource_find_classic_bus(s, given, ret);
    if (r != -FAULT_NOT_FOUND && r != -FAULT_INVALID_INPUT)
        return r;
    return error_set(&s->error, ENOENT,
                     "there is no classic bus '%s'; see 'trestle bus list --classic', or make one "
                     "with 'trestle bus create NAME --classic'",
                     given);
}

int reference_archive(struct session *s, const char *given, struct slice *ret) {
    return kind_find_arn(s, &kind_archive, given, NULL, ret);
}

int reference_connection(struct session *s, const char *given, struct slice *ret) {
    return kind_find_arn(s, &kind_connection, given, NULL, ret);
}

int reference_destination(struct session *s, const char *given, struct slice *ret) {
    return kind_find_arn(s, &kind_destination, given, NULL, ret);
}
