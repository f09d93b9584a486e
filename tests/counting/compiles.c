/* Logs each expression that the daemon compiles. */
#include "base/log.h"
#include "broker/jsonata/jsonata.h"

__typeof__(jsonata_compile) real_compile __asm__("__real_jsonata_compile");
__typeof__(jsonata_compile) logged_compile __asm__("__wrap_jsonata_compile");

int logged_compile(struct slice source, struct jsonata **ret, struct jsonata_error *error) {
    log_info("compiling %.*s", SLICE_ARGS(source));
    return real_compile(source, ret, error);
}
