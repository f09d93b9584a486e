#include "bench/lineup.h"

#include "bench/fail.h"
#include "bench/workloads.h"

static const struct driver *const drivers[SYSTEMS_MAX] = {&driver_trestle,    &driver_redis,
                                                          &driver_valkey,     &driver_nats,
                                                          &driver_nats_plain, &driver_nats_s2};

static bool is_program(const char *path) {
    return g_file_test(path, G_FILE_TEST_IS_REGULAR) &&
           g_file_test(path, G_FILE_TEST_IS_EXECUTABLE);
}

static char *find_trestle(const struct options *o) {
    if (o->trestle) {
        if (!is_program(o->trestle))
            fail("%s is not a program", o->trestle);
        return g_canonicalize_filename(o->trestle, NULL);
    }
    g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *folder = g_path_get_dirname(self ? self : "");
    const char *const places[] = {"trestle", "../cli/trestle"};
    for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
        g_autofree char *path = g_canonicalize_filename(places[i], folder);
        if (is_program(path))
            return g_steal_pointer(&path);
    }
    fail("there is no trestle in %s or in ../cli from there; name it with --trestle", folder);
}

static char *find_peer(const struct options *o, const char *name) {
    char *path = g_build_filename(o->peer_folder ? o->peer_folder : ".deps/peers/bin", name, NULL);
    if (!is_program(path))
        fail("%s is missing; run bench/install-peers, or name its folder with --peer-dir", path);
    return path;
}

static bool competes(const struct driver *driver, const struct workload *w) {
    if (driver->variant_for)
        return g_str_equal(driver->variant_for, w->name);
    return driver->elects || !w->rounds;
}

static void add_named(struct settings *s, const char *name) {
    size_t found = 0;
    while (found < SYSTEMS_MAX && !g_str_equal(name, drivers[found]->name))
        found++;
    if (found == SYSTEMS_MAX)
        refuse("there is no system \"%s\"; see --help", name);
    const struct driver *driver = drivers[found];
    if (!competes(driver, s->workload))
        refuse("%s does not run against %s", s->workload->name, name);
    for (size_t i = 0; i < s->system_count; i++) {
        if (s->systems[i].driver == driver)
            refuse("--system names %s twice", name);
    }
    if (s->system_count && driver == &driver_trestle)
        refuse("--system must name trestle first");
    s->systems[s->system_count++].driver = driver;
}

static void choose_drivers(struct settings *s, const struct options *o) {
    if (o->peers && o->system)
        refuse("give --peers or --system, not both");
    g_auto(GStrv) names = g_strsplit(o->system ? o->system : driver_trestle.name, ",", 0);
    add_named(s, names[0] ? names[0] : "");
    for (size_t i = 1; names[0] && names[i]; i++)
        add_named(s, names[i]);
    /* The peer of expressions is no broker. */
    for (size_t i = 1; o->peers && !s->workload->evaluates && i < SYSTEMS_MAX; i++) {
        if (competes(drivers[i], s->workload))
            add_named(s, drivers[i]->name);
    }
}

void lineup_choose(struct settings *s, const struct options *o) {
    choose_drivers(s, o);
    const char *first = s->systems[0].driver->name;
    bool has_trestle = s->systems[0].driver == &driver_trestle;
    bool has_peers = s->system_count > has_trestle;
    if (!has_trestle &&
        (o->put_events || o->call_size || o->call_window || o->spread || o->fifo || o->trestle))
        refuse("--put-events, --call-size, --call-window, --spread, --fifo and --trestle do not "
               "apply to %s",
               first);
    if (s->workload->only_trestle && has_peers)
        refuse("%s runs only against trestle", s->workload->name);
    if (s->tls && has_peers)
        refuse("--tls applies only to trestle");
    if (s->no_sync && !has_peers)
        refuse("--no-sync needs --peers, or a peer in --system: Trestle always syncs");
    if (o->peer_folder && !has_peers && !o->peers)
        refuse("--peer-dir needs --peers, or a peer in --system");

    for (size_t i = 0; i < s->system_count && !s->remote.count; i++) {
        const struct driver *driver = s->systems[i].driver;
        s->systems[i].program =
            driver == &driver_trestle ? find_trestle(o) : find_peer(o, driver->program_name);
    }
    if (s->workload->evaluates && o->peers)
        s->jsonata_peer = find_peer(o, "jsonata-peer");
}
