#include <stdio.h>

#include "cli/commands.h"
#include "cli/configuration.h"

#define ROOT_KEY_ID_VARIABLE "TRESTLE_ROOT_ACCESS_KEY_ID"
#define ROOT_SECRET_VARIABLE "TRESTLE_ROOT_SECRET_ACCESS_KEY"

static int read_root_key(struct broker_options *options) {
    const char *id = options->root_access_key_id = getenv(ROOT_KEY_ID_VARIABLE);
    const char *secret = options->root_secret_access_key = getenv(ROOT_SECRET_VARIABLE);
    if (!id != !secret)
        return complain("set both " ROOT_KEY_ID_VARIABLE " and " ROOT_SECRET_VARIABLE
                        ", or neither");
    if (id && !setting_matches("^[A-Za-z0-9._@+-]{1,128}$", id))
        return complain(ROOT_KEY_ID_VARIABLE " must be 1 to 128 letters, digits or any of ._@+-");
    if (secret && !setting_matches("^[!-~]{1,256}$", secret))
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
            path, options->public_url ?: status->url, status->region);
    }
    (void)fflush(stdout);
}

int command_serve(int argc, char **argv) {
    struct setting_flags flags;
    const struct usage usage = {
        .summary = "Run the broker until SIGTERM or SIGINT.\n\nEach option is also a line of the "
                   "config file, and a variable such as TRESTLE_IDLE_TIMEOUT. An option wins over "
                   "a variable, and a variable over the file.",
        .options = configuration_options(&flags),
        .examples = WORDS("trestle serve --data data --listen 127.0.0.1:4590",
                          "trestle serve --config trestle.conf")};
    options_parse(&usage, argc, argv);
    g_autoptr(Configuration) c = NULL;
    struct error error;
    if (configuration_load(&flags, &c, &error) < 0)
        usage_error("%s", error.text);
    if (read_root_key(&c->options) != EXIT_SUCCESS)
        return EXIT_FAILURE;
    return broker_run(&c->options, announce, &error) < 0 ? complain("%s", error.text)
                                                         : EXIT_SUCCESS;
}
