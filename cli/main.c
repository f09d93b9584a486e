#include <stdio.h>

#include "cli/commands.h"
#include "cli/progress.h"
#include "cli/session.h"

int main(int argc, char **argv) {
    struct session any;
    options_defer((const struct option_row[]){SESSION_OPTIONS(any), {0}}, argc, argv);
    int status = command_trestle(argc, argv);
    progress_hide();
    if (fflush(stdout) != 0 || ferror(stdout))
        return complain("cannot write to standard output: %s", g_strerror(errno));
    return status;
}
