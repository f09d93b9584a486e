# shellcheck shell=bash
# What every script needs. Progress goes to standard error, so that standard output stays the
# daemon's or the tests'.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd -P)
readonly root
readonly deps=$root/.deps

say() {
    printf '%s\n' "$*" >&2
}

die() {
    say "error: $*"
    exit 1
}

have() {
    command -v "$1" >/dev/null
}

# Runs a command and shows its output only if it fails.
quietly() {
    local output
    if ! output=$("$@" 2>&1 </dev/null); then
        say "$output"
        die "this failed: $*"
    fi
}

# Runs a command while no other script sets up or builds in this checkout.
exclusively() {
    mkdir -p "$deps"
    {
        flock 9
        "$@" 9>&-
    } 9>"$deps/lock"
}
