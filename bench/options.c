#include "bench/options.h"

#include <inttypes.h>
#include <stdlib.h>

#include "bench/fail.h"
#include "bench/workloads.h"

void refuse(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    remark("%s", g_strdup_vprintf(format, arguments));
    va_end(arguments);
    _Exit(2);
}

static char *describe_workloads(void) {
    GString *text =
        g_string_new("Measures a broker that it starts, or yours, and checks the result.\n\n"
                     "Workloads:");
    for (const struct workload *w = workloads; w->name; w++)
        g_string_append_printf(text, "\n  %-13s%s", w->name, w->summary);
    return g_string_free(text, false);
}

void options_read(struct options *ret, char **arguments) {
    *ret = (struct options){.owned = g_ptr_array_new_with_free_func(g_free)};
    /* clang-format off */
#define TEXT(name, member, unit, help) {name, 0, 0, G_OPTION_ARG_FILENAME, &ret->member, help, unit}
#define FLAG(name, member, help) {name, 0, 0, G_OPTION_ARG_NONE, &ret->member, help, NULL}
    const GOptionEntry entries[] = {
        FLAG("json", json, "Print one JSON object"),
        FLAG("peers", peers, "Also run Redis, Valkey and NATS JetStream, and compare"),
        FLAG("no-sync", no_sync, "The peers do not sync; Trestle still does"),
        TEXT("system", system, "NAME,...", "Run these of trestle, redis, valkey, nats, nats-plain, nats-s2"),
        TEXT("connections", connections, "N", "Publishers, each with one batch in flight"),
        TEXT("batch", batch, "N", "Events in a batch"),
        TEXT("size", size, "BYTES", "Size of an event (256)"),
        FLAG("orders", orders, "Publish a shop's orders, of about 550 bytes"),
        TEXT("events", events, "FILE", "Publish these JSON Lines, or in transform evaluate them"),
        TEXT("groups", groups, "N", "Event groups (1000)"),
        TEXT("skew", skew, "EXPONENT", "Draw groups by Zipf's law, as with 1, rather than evenly"),
        FLAG("by-content", by_content, "Deduplicate by content rather than by id"),
        TEXT("duplicates", duplicates, "PERCENT", "This share of what is sent repeats an event"),
        TEXT("rate", rate, "N", "Offer this many events a second, and time each from when due"),
        TEXT("seconds", seconds, "S", "Publish for this long"),
        TEXT("count", count, "N", "Publish this many events instead"),
        TEXT("call-window", call_window, "S", "How long a call may wait to fill (0)"),
        TEXT("call-size", call_size, "N", "The most events in a call to the webhook (500)"),
        TEXT("lead", lead, "N", "How many events publishers may be ahead of delivery (20000)"),
        TEXT("backlog", backlog, "N", "Events behind the stuck one (5000000)"),
        TEXT("subscribers", subscribers, "N", "Subscribers (1; in fanout 10000), or rules in classic"),
        FLAG("spread", spread, "In cluster, connect to all of Trestle's nodes"),
        TEXT("rounds", rounds, "N", "How often the leader is lost in failover (5)"),
        FLAG("silent", silent, "In failover, stop the leader with SIGSTOP rather than kill it"),
        FLAG("fifo", fifo, "In queue and backlog, give Trestle a FIFO queue"),
        TEXT("wait", wait, "S", "How long backlog waits for disk space to return (30)"),
        TEXT("repeats", repeats, "N", "Report the median of this many runs (1)"),
        FLAG("put-events", put_events, "Call PutEvents rather than PutRawEvents"),
        FLAG("tls", tls, "In publish and single, connect to Trestle by TLS"),
        TEXT("endpoint", endpoint, "URL,...", "Load these nodes of your own, with AWS's key variables"),
        TEXT("webhook", webhook, "HOST:PORT", "With that, where the webhook listens"),
        TEXT("webhook-url", webhook_url, "URL", "What the nodes are to call, if that differs"),
        TEXT("dir", folder, "DIR", "Where the scratch folders go (/var/tmp)"),
        TEXT("trestle", trestle, "PATH", "The broker (beside this program, or in ../cli)"),
        TEXT("peer-dir", peer_folder, "DIR", "Where the peers' programs are (.deps/peers/bin)"),
        {0},
    };
    /* clang-format on */
    g_autoptr(GOptionContext) context = g_option_context_new("WORKLOAD");
    g_autofree char *summary = describe_workloads();
    g_option_context_set_summary(context, summary);
    g_option_context_add_main_entries(context, entries, NULL);

    g_auto(GStrv) rest = g_strdupv(arguments);
    GError *error = NULL;
    if (!g_option_context_parse_strv(context, &rest, &error))
        refuse("%s; see --help", error->message);
    if (g_strv_length(rest) != 2)
        refuse("name one workload; see --help");
    for (const GOptionEntry *entry = entries; entry->long_name; entry++) {
        if (entry->arg == G_OPTION_ARG_FILENAME)
            g_ptr_array_add(ret->owned, *(char **)entry->arg_data);
    }
    ret->workload = g_strdup(rest[1]);
    g_ptr_array_add(ret->owned, ret->workload);
}

void options_free(struct options *o) {
    g_ptr_array_unref(o->owned);
}

void options_confine(const struct options *o, const char *option, bool is_given, bool applies) {
    if (is_given && !applies)
        refuse("--%s does not apply to %s", option, o->workload);
}

uint64_t options_whole(const char *option, const char *text, uint64_t min, uint64_t max,
                       uint64_t fallback) {
    guint64 value = fallback;
    if (text && !g_ascii_string_to_unsigned(text, 10, min, max, &value, NULL))
        refuse("--%s takes a whole number from %" PRIu64 " to %" PRIu64 ", not \"%s\"", option, min,
               max, text);
    return value;
}

double options_positive(const char *option, const char *text, double max, double fallback) {
    if (!text)
        return fallback;
    char *end = NULL;
    double value = g_ascii_strtod(text, &end);
    if (*end || !(value > 0) || value > max)
        refuse("--%s takes a number above 0 and up to %g, not \"%s\"", option, max, text);
    return value;
}
