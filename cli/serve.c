#include <stdio.h>
#include <unistd.h>

#include "base/journald.h"
#include "base/log.h"
#include "cli/commands.h"
#include "cli/configuration.h"
#include "cli/supervisor.h"

struct server {
    struct broker_host host;
    struct setting_flags flags;
    struct configuration *configuration;
};

static void print_ready(const struct broker_options *options, const struct broker_status *status) {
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

static void on_ready(const struct broker_options *options, const struct broker_status *status) {
    if (journald_reads(STDOUT_FILENO) && journald_reads(STDERR_FILENO)) {
        if (status->generated_credentials_path)
            log_info("generated a root key, in %s", status->generated_credentials_path);
        log_info("ready at %s", status->url);
    } else {
        print_ready(options, status);
    }
    if (status->exposed_credentials_path)
        log_warning("the root key is in %s, unsealed; move that file out of the data folder",
                    status->exposed_credentials_path);
    supervisor_ready(status->url);
}

static void adopt_changes(struct configuration *running, const struct configuration *fresh) {
    AUTO_BUFFER pending = {0};
    for (size_t i = 0; settings[i].name; i++) {
        const struct setting *s = &settings[i];
        bool is_tidied_away = s->is_for_first_start && !fresh->values[i].text;
        if (is_tidied_away || !setting_differs(s, &running->options, &fresh->options))
            continue;
        if (s->is_live) {
            setting_copy(s, &running->options, &fresh->options);
            log_info("%s is now %s", s->name, fresh->values[i].text ?: setting_default(s));
        } else {
            log_warning("%s has changed, and needs a restart to take effect", s->name);
            buffer_printf(&pending, "%s%s", pending.size ? ", " : "restart to apply ", s->name);
        }
    }
    if (pending.size)
        supervisor_note(buffer_string(&pending));
}

static void begin_reload(const struct broker_host *host) {
    const struct server *server = CONTAINER_OF(host, struct server, host);
    supervisor_begin_reload();
    if (!server->flags.path)
        return;
    g_autoptr(Configuration) fresh = NULL;
    struct error error;
    if (configuration_load(&server->flags, &fresh, &error) < 0) {
        g_autofree char *why = g_strconcat("the settings stay as they were: ", error.text, NULL);
        log_error("%s", why);
        supervisor_note(why);
        return;
    }
    adopt_changes(server->configuration, fresh);
    log_info("reloaded %s", server->flags.path);
}

static int fail(const struct error *error, int status) {
    supervisor_finish(error);
    if (journald_reads(STDERR_FILENO))
        log_error("%s", error->text);
    else
        complain("%s", error->text);
    return status;
}

int command_serve(int argc, char **argv) {
    struct server server = {.host = {.on_ready = on_ready,
                                     .on_phase = supervisor_enter,
                                     .on_pulse = supervisor_pulse,
                                     .begin_reload = begin_reload,
                                     .end_reload = supervisor_end_reload}};
    const struct usage usage = {
        .summary = "Run the broker until SIGTERM or SIGINT. SIGHUP reloads it.\n\nEach option is "
                   "also a line of the config file, and a variable such as TRESTLE_IDLE_TIMEOUT. "
                   "An option wins over a variable, and a variable over the file.",
        .options = configuration_options(&server.flags, NULL),
        .examples = WORDS("trestle serve --data data --listen 127.0.0.1:4590",
                          "trestle serve --config trestle.conf")};
    options_parse(&usage, argc, argv);

    server.flags.path = server.flags.path ?: configuration_named_file();
    server.host.pulse_ms = supervisor_start();
    g_autoptr(Configuration) c = NULL;
    struct error error;
    if (configuration_load(&server.flags, &c, &error) < 0)
        return fail(&error, EXIT_USAGE);
    server.configuration = c;
    if (configuration_read_root_key(c, &error) < 0 ||
        broker_run(&c->options, &server.host, &error) < 0)
        return fail(&error, EXIT_FAILURE);
    supervisor_finish(NULL);
    return EXIT_SUCCESS;
}
