#!/usr/bin/env bash
# Installs what goes with the program, for `meson install` and for the Debian package. A copy of
# PROGRAM must be in BINDIR already. Everything goes below $DESTDIR.
set -euo pipefail
shopt -s nullglob
umask 022

if (($# != 6)); then
    echo "usage: deploy/install.sh PROGRAM PREFIX BINDIR DATADIR MANDIR SYSCONFDIR" >&2
    exit 2
fi
program=$(realpath "$1") prefix=$2 bindir=$3 datadir=$4 mandir=$5 sysconfdir=$6
stage=${DESTDIR:-}
docs=$stage$datadir/doc/trestle
cd "$(dirname "$0")/.."

# put PATH [MODE], from standard input
put() {
    install -D --mode="${2:-644}" /dev/null "$stage$1"
    cat >"$stage$1"
}

# The files in deploy/ have the package's paths.
relocate() {
    local text
    text=$(<"$1")
    text=${text//\/etc\/trestle/"$sysconfdir/trestle"}
    printf '%s\n' "${text//\/usr\/bin\/trestle/"$bindir/trestle"}"
}

# The program as it was built loads what Debian 12 lacks from the checkout's .deps/.
bundle_borrowed_libraries() {
    local libraries library notice folder=$prefix/lib/trestle
    libraries=$(ldd "$program" | sed -n 's|^[^/]* => \(.*/\.deps/debian/.*\) (0x.*)$|\1|p')
    [[ -n $libraries ]] || return 0
    while read -r library; do
        put "$folder/${library##*/}" <"$library"
    done <<<"$libraries"
    for notice in "${libraries%%/.deps/debian/*}"/.deps/debian/usr/share/doc/*[0-9]/copyright; do
        install -D --mode=644 "$notice" "$docs/copyright.$(basename "${notice%/*}")"
    done
    patchelf --set-rpath "\$ORIGIN/$(realpath -ms --relative-to="$bindir" "$folder")" \
        "$stage$bindir/trestle"
}

bundle_borrowed_libraries
"$program" manual | put "$mandir/man1/trestle.1"
"$program" completion bash | put "$datadir/bash-completion/completions/trestle"
"$program" completion fish | put "$datadir/fish/vendor_completions.d/trestle.fish"
"$program" completion zsh | put "$datadir/zsh/site-functions/_trestle"

for unit in deploy/*.service deploy/*.timer; do
    relocate "$unit" | put "$prefix/lib/systemd/system/${unit##*/}"
done
put "$prefix/lib/sysusers.d/trestle.conf" <deploy/trestle.sysusers
relocate deploy/trestle.tmpfiles | put "$prefix/lib/tmpfiles.d/trestle.conf"

config=$sysconfdir/trestle/trestle.conf
if [[ -e $stage$config ]]; then
    echo "Keeping $stage$config"
else
    relocate deploy/trestle.conf | put "$config" 640
fi

# As in the source, so that the manual's links hold.
for file in README.md docs/* deploy/{haproxy.cfg,grafana/*,prometheus/*,opentofu/*.tf} \
    deploy/examples/{javascript/{*.js,package.json},python/*.py}; do
    install -D --mode=644 "$file" "$docs/$file"
done
