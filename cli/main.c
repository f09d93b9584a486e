#include <stdio.h>

#include "cli/commands.h"
#include "cli/options.h"
#include "cli/progress.h"

int main(int argc, char **argv) {
    int status = command_trestle(argc, argv);
    progress_hide();
    if (fflush(stdout) != 0 || ferror(stdout))
        return complain("cannot write to standard output: %s", g_strerror(errno));
    return status;
}
