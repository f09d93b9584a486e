#include <stdio.h>
#include <uv.h>

#include "base/clock.h"
#include "broker/broker.h"
#include "cli/commands.h"
#include "cli/options.h"

#define ROOT_KEY_ID_VARIABLE "TRESTLE_ROOT_ACCESS_KEY_ID"
#define ROOT_SECRET_VARIABLE "TRESTLE_ROOT_SECRET_ACCESS_KEY"

#define THREADS_MAX 256
#define TIMEOUT_SECONDS_MAX 86400
/* An index's slots tell apart 2^32 positions, which this much memory cannot reach. */
#define DEDUPLICATION_MIB_MAX 16384
#define DEDUPLICATION_SHARE_OF_MEMORY 4

static bool matches(const char *pattern, const char *text) {
    return g_regex_match_simple(pattern, text, G_REGEX_DOLLAR_ENDONLY | G_REGEX_RAW, 0);
}

static int64_t default_deduplication_mib(void) {
    uint64_t limit = uv_get_constrained_memory();
    uint64_t memory = MIN(uv_get_total_memory(), limit ? limit : UINT64_MAX);
    return (int64_t)CLAMP(memory / DEDUPLICATION_SHARE_OF_MEMORY / MiB, 1, DEDUPLICATION_MIB_MAX);
}

static int read_root_key(struct broker_options *options) {
    const char *id = options->root_access_key_id = getenv(ROOT_KEY_ID_VARIABLE);
    const char *secret = options->root_secret_access_key = getenv(ROOT_SECRET_VARIABLE);
    if (!id != !secret)
        return complain("set both " ROOT_KEY_ID_VARIABLE " and " ROOT_SECRET_VARIABLE
                        ", or neither");
    if (id && !matches("^[A-Za-z0-9._@+-]{1,128}$", id))
        return complain(ROOT_KEY_ID_VARIABLE " must be 1 to 128 letters, digits or any of ._@+-");
    if (secret && !matches("^[!-~]{1,256}$", secret))
        return complain(ROOT_SECRET_VARIABLE
                        " must be 1 to 256 printable ASCII characters, without spaces");
    return EXIT_SUCCESS;
}

static void announce(const struct broker_options *options, const struct broker_status *status) {
    printf("Trestle is ready at %s\n", status->url);
    if (status->generated_credentials_path) {
        g_autofree char *path = g_shell_quote(status->generated_credentials_path);
        printf(
            "\nIt has generated a root key. To use it from an AWS SDK or the trestle command:\n\n"
            "  export AWS_SHARED_CREDENTIALS_FILE=%s\n"
            "  export AWS_ENDPOINT_URL=%s AWS_REGION=%s\n\n",
            path, status->url, options->region);
    }
    (void)fflush(stdout);
}

int command_serve(int argc, char **argv) {
    struct broker_options o = {
        .data_path = "data", .listen = "127.0.0.1:4590", .region = "us-east-1"};
    struct number threads = NUMBER(MIN(uv_available_parallelism(), THREADS_MAX));
    struct number idle_s = NUMBER(60);
    struct number request_s = NUMBER(30);
    struct number deduplication_mib = NUMBER(default_deduplication_mib());
    const struct option_row options[] = {
        OPTION_STRING("data", &o.data_path, "DIR", "The data folder (default: ./data)"),
        OPTION_STRING("listen", &o.listen, "HOST:PORT",
                      "Where to serve (default: 127.0.0.1:4590; port 0 picks a free one)"),
        OPTION_STRING("region", &o.region, "NAME", "The region in new ARNs (default: us-east-1)"),
        OPTION_NUMBER("threads", &threads, 1, THREADS_MAX, "N",
                      "I/O loops (default: one for each core)"),
        OPTION_NUMBER("idle-timeout", &idle_s, 1, TIMEOUT_SECONDS_MAX, "SECONDS",
                      "Close a connection that is unused for this long (default: 60)"),
        OPTION_NUMBER("request-timeout", &request_s, 1, TIMEOUT_SECONDS_MAX, "SECONDS",
                      "Time to send a whole request or take a whole reply (default: 30)"),
        OPTION_NUMBER("deduplication-memory", &deduplication_mib, 1, DEDUPLICATION_MIB_MAX, "MIB",
                      "Throttle publishers when the deduplication index takes this much "
                      "(default: a quarter of memory)"),
        {0},
    };
    options_parse(
        &(struct usage){.summary = "Run the broker until SIGTERM or SIGINT.", .options = options},
        argc, argv);
    if (!*o.data_path)
        usage_error("--data must name a folder");
    if (strlen(o.region) > 64 || !matches("^[a-z][a-z0-9]*(-[a-z0-9]+)*$", o.region))
        usage_error("--region must look like us-east-1");
    if (read_root_key(&o) != EXIT_SUCCESS)
        return EXIT_FAILURE;
    o.threads = threads.value;
    o.idle_timeout_ms = idle_s.value * SECOND_MS;
    o.request_timeout_ms = request_s.value * SECOND_MS;
    o.deduplication_bytes_max = deduplication_mib.value * MiB;

    struct error error;
    return broker_run(&o, announce, &error) < 0 ? complain("%s", error.text) : EXIT_SUCCESS;
}
