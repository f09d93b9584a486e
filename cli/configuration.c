#include "cli/configuration.h"

#include <inttypes.h>

#include "base/budget.h"
#include "cli/config_file.h"
#include "cli/text_file.h"
#include "storage/keyring.h"

#define CONFIG_VARIABLE SETTING_VARIABLE_PREFIX "CONFIG"
#define ROOT_KEY_ID_VARIABLE "TRESTLE_ROOT_ACCESS_KEY_ID"
#define ROOT_SECRET_VARIABLE "TRESTLE_ROOT_SECRET_ACCESS_KEY"
/* A variable that is at most one edit in this many letters from a setting's was meant as that. */
#define LETTERS_PER_TYPO 4
#define TYPOS_MAX 2
#define HELP_BYTES_MAX 256

static const char *help_of(const struct setting *s) {
    static char texts[SETTINGS_MAX][HELP_BYTES_MAX];
    char *text = texts[s - settings];
    if (s->variable)
        g_snprintf(text, HELP_BYTES_MAX, "%s (or %s)", s->help, s->variable);
    else if (s->kind != SETTING_SWITCH && (s->fallback || s->otherwise))
        g_snprintf(text, HELP_BYTES_MAX, "%s (default: %s)", s->help, setting_default(s));
    else
        return s->help;
    return text;
}

const struct option_row *configuration_options(struct setting_flags *flags,
                                               const struct option_row *extra) {
    static struct option_row rows[SETTINGS_MAX + 2];
    rows[0] = (struct option_row)OPTION_STRING(
        "config", &flags->path, "FILE", "Read settings from this file (or " CONFIG_VARIABLE ")");
    size_t i = 0;
    for (; settings[i].name; i++) {
        const struct setting *s = &settings[i];
        if (s->kind == SETTING_SWITCH)
            rows[1 + i] = (struct option_row)OPTION_FLAG(s->name, &flags->switches[i], help_of(s));
        else
            rows[1 + i] = (struct option_row)OPTION_STRING(s->name, &flags->texts[i],
                                                           s->placeholder, help_of(s));
    }
    rows[1 + i] = extra ? *extra : (struct option_row){0};
    return rows;
}

const char *configuration_named_file(void) {
    const char *path = g_getenv(CONFIG_VARIABLE);
    return path && *path ? path : NULL;
}

static int refuse(const struct setting *s, const struct setting_value *v, const char *why,
                  struct error *error) {
    if (v->source == SOURCE_FILE)
        return error_set(error, EINVAL, "%s: %s %s", v->place, s->name, why);
    return error_set(error, EINVAL, "%s %s", v->place ?: s->name, why);
}

static int take(struct configuration *c, const struct setting *s, struct setting_value v,
                struct error *error) {
    if (s->kind == SETTING_PATH && keyring_is_credential(v.text) &&
        !g_str_equal(s->name, "keyring"))
        return refuse(s, &v, "must be a path; only keyring takes credential:NAME", error);
    struct error cause;
    if (setting_store(s, v.text, &c->options, &cause) < 0)
        return refuse(s, &v, cause.text, error);
    c->values[s - settings] = v;
    return 0;
}

static int take_defaults(struct configuration *c, struct error *error) {
    int r = 0;
    for (const struct setting *s = settings; s->name && r == 0; s++) {
        const char *text =
            s->compute ? arena_printf(&c->arena, "%" PRId64, s->compute()).data : s->fallback;
        if (text)
            r = take(c, s, (struct setting_value){.text = text}, error);
    }
    return r;
}

static int take_line(struct configuration *c, const struct setting *s, const char *path,
                     const struct config_line *line, struct error *error) {
    struct setting_value v = {line->value, SOURCE_FILE,
                              arena_printf(&c->arena, "%s:%zu", path, line->number).data};
    if (s->kind == SETTING_PATH && strchr("~$", v.text[0]))
        return refuse(s, &v, "is not expanded as a shell would; give the whole path", error);
    if (s->kind == SETTING_PATH && !g_path_is_absolute(v.text) && !keyring_is_credential(v.text)) {
        g_autofree char *file = g_canonicalize_filename(path, NULL);
        g_autofree char *folder = g_path_get_dirname(file);
        g_autofree char *whole = g_canonicalize_filename(v.text, folder);
        v.text = arena_copy(&c->arena, slice_from_string(whole)).data;
    }
    return take(c, s, v, error);
}

static int take_file(struct configuration *c, const char *path, struct error *error) {
    if (!*path || g_str_equal(path, "-"))
        return error_set(error, EINVAL, "--config must name a file");
    AUTO_ARENA scratch = {0};
    struct config_line lines[SETTINGS_MAX] = {0};
    struct slice text = {0};
    /* An empty file is refused too: it is more likely half written than meant. */
    int r = text_file_read(path, CONFIG_FILE_BYTES_MAX, &scratch, &text, error)
                ?: config_file_parse(path, text, &c->arena, lines, error);
    for (size_t i = 0; settings[i].name && r == 0; i++) {
        if (lines[i].value)
            r = take_line(c, &settings[i], path, &lines[i], error);
    }
    return r;
}

/* Scripts and container platforms set others with the prefix, so only near misses are refused. */
static int check_variable(struct configuration *c, const char *name, struct error *error) {
    if (!g_str_has_prefix(name, SETTING_VARIABLE_PREFIX))
        return 0;
    struct spelling near =
        settings_nearest(slice_from_string(name + strlen(SETTING_VARIABLE_PREFIX)));
    if (!near.nearest.data || near.distance > MIN(near.nearest.size / LETTERS_PER_TYPO, TYPOS_MAX))
        return 0;
    const char *valid = setting_variable(settings_find(near.nearest), &c->arena);
    return g_str_equal(name, valid)
               ? 0
               : error_set(error, EINVAL, "unknown setting %s; did you mean %s?", name, valid);
}

static int take_environment(struct configuration *c, struct error *error) {
    g_auto(GStrv) names = g_listenv();
    int r = 0;
    for (char **name = names; *name && r == 0; name++)
        r = check_variable(c, *name, error);
    for (const struct setting *s = settings; s->name && r == 0; s++) {
        const char *name = setting_variable(s, &c->arena);
        const char *text = g_getenv(name);
        if (text && *text)
            r = take(c, s, (struct setting_value){text, SOURCE_ENVIRONMENT, name}, error);
    }
    return r;
}

static int take_flags(struct configuration *c, const struct setting_flags *flags,
                      struct error *error) {
    int r = 0;
    for (size_t i = 0; settings[i].name && r == 0; i++) {
        struct setting_value v = {flags->switches[i] ? "yes" : flags->texts[i], SOURCE_FLAG,
                                  arena_printf(&c->arena, "--%s", settings[i].name).data};
        if (v.text)
            r = take(c, &settings[i], v, error);
    }
    return r;
}

int configuration_refuse(const struct configuration *c, const char *name, const char *why,
                         struct error *error) {
    const struct setting *s = settings_find(slice_from_string(name));
    return refuse(s, &c->values[s - settings], why, error);
}

static int check_together(const struct configuration *c, struct error *error) {
    const struct broker_options *o = &c->options;
    if (!o->peer_listen && (o->join_token || o->peer_advertise))
        return configuration_refuse(c, o->join_token ? "join" : "peer-advertise",
                                    "needs --peer-listen", error);
    if (!o->tls_certificate_path != !o->tls_key_path)
        return configuration_refuse(c, o->tls_key_path ? "tls-key" : "tls-cert",
                                    "is alone; give both --tls-cert and --tls-key, or neither",
                                    error);
    if (o->tls_certificate_path && o->allows_plain_http)
        return configuration_refuse(c, "allow-plain-http",
                                    "must go: with --tls-cert the port takes only HTTPS", error);
    return 0;
}

static int fit_threads(struct configuration *c, struct error *error) {
    size_t most = c->options.memory_bytes_max / MiB / BUDGET_MIB_PER_LOOP;
    struct setting_value *value = &c->values[settings_find(SLICE("threads")) - settings];
    if (c->options.threads <= most)
        return 0;
    if (value->source != SOURCE_DEFAULT)
        return configuration_refuse(
            c, "threads", "needs " G_STRINGIFY(BUDGET_MIB_PER_LOOP) " MiB of --memory for each",
            error);
    c->options.threads = most;
    value->text = arena_printf(&c->arena, "%zu", most).data;
    return 0;
}

static int place_log_groups(struct configuration *c, struct error *error) {
    struct broker_options *o = &c->options;
    g_autofree char *data = g_canonicalize_filename(o->data_path, NULL);
    g_autofree char *path = o->log_groups_path ? g_canonicalize_filename(o->log_groups_path, NULL)
                                               : g_strconcat(data, "-logs", NULL);
    if (g_str_has_prefix(path, data) && strchr("/", path[strlen(data)]))
        return configuration_refuse(
            c, "log-groups", "must be outside the data folder, since its files are not sealed",
            error);
    o->log_groups_path = arena_copy(&c->arena, slice_from_string(path)).data;
    return 0;
}

int configuration_load(const struct setting_flags *flags, struct configuration **ret,
                       struct error *error) {
    g_autoptr(Configuration) c = g_new0(struct configuration, 1);
    int r = take_defaults(c, error);
    if (r == 0 && flags->path)
        r = take_file(c, flags->path, error);
    if (r == 0)
        r = take_environment(c, error) ?: take_flags(c, flags, error);
    if (r == 0)
        r = check_together(c, error) ?: fit_threads(c, error) ?: place_log_groups(c, error);
    if (r == 0)
        *ret = g_steal_pointer(&c);
    return r;
}

void configuration_free(struct configuration *c) {
    arena_free(&c->arena);
    g_free(c);
}

int configuration_read_root_key(struct configuration *c, struct error *error) {
    const char *id = c->options.root_access_key_id = g_getenv(ROOT_KEY_ID_VARIABLE);
    const char *secret = c->options.root_secret_access_key = g_getenv(ROOT_SECRET_VARIABLE);
    if (!id != !secret)
        return error_set(error, EINVAL,
                         "set both " ROOT_KEY_ID_VARIABLE " and " ROOT_SECRET_VARIABLE
                         ", or neither");
    if (id && !setting_matches("^[A-Za-z0-9._@+-]{1,128}$", id))
        return error_set(error, EINVAL,
                         ROOT_KEY_ID_VARIABLE " must be 1 to 128 letters, digits or any of ._@+-");
    if (secret && !setting_matches("^[!-~]{1,256}$", secret))
        return error_set(error, EINVAL,
                         ROOT_SECRET_VARIABLE
                         " must be 1 to 256 printable ASCII characters, without spaces");
    return 0;
}
