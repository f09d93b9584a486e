# Fails if a C file includes from a folder above its own, as docs/architecture.md forbids.
BEGIN {
    # From the top down. Neither of two with a comma between them includes the other.
    count = split("tests bench,cli broker broker/backup broker/cluster broker/api broker/console " \
        "broker/census broker/schemas broker/trace broker/pipes broker/queue broker/delivery " \
        "broker/formats broker/targets broker/commit broker/state broker/access " \
        "broker/json_schema broker/jsonata broker/language broker/event broker/model " \
        "replication storage,protocol base", levels, " ")
    for (i = 1; i <= count; i++) {
        split(levels[i], folders, ",")
        for (j in folders)
            depth[folders[j]] = i
    }
}

function layer_of(path, parts) {
    return split(path, parts, "/") > 2 && parts[1] == "broker" ? "broker/" parts[2] : parts[1]
}

function complain(text) {
    print FILENAME ":" FNR ": " text
    has_failed = 1
}

/^#include "/ {
    own = layer_of(FILENAME)
    used = layer_of(substr($2, 2))
    if (!(own in depth) || !(used in depth))
        complain((own in depth ? used : own) " has no place in .ci/layers.awk")
    else if (used != own && depth[used] <= depth[own])
        complain(own "/ may not include from " used "/")
}

END { exit has_failed }
