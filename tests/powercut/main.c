/* powercut MACHINE all|some SEED: cuts the power, and prints the losses as JSON. */
#include "tests/powercut/cut.h"

#include <inttypes.h>

int main(int argc, char **argv) {
    guint64 seed;
    if (argc != 4 || !(g_str_equal(argv[2], "all") || g_str_equal(argv[2], "some")) ||
        !g_ascii_string_to_unsigned(argv[3], 10, 0, UINT32_MAX, &seed, NULL)) {
        g_printerr("usage: powercut MACHINE all|some SEED\n");
        return 2;
    }
    struct cut_losses losses =
        cut_power(argv[1], g_str_equal(argv[2], "all") ? CUT_ALL : CUT_SOME, (uint32_t)seed);
    g_print("{\"sectors\": %" PRIu64 ", \"names\": %" PRIu64 "}\n", losses.sectors, losses.names);
    return 0;
}
