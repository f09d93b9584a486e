# shellcheck shell=bash
# Finds what is missing and, on Debian 12 and 13, installs it.
# shellcheck source=scripts/lib/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"

# shellcheck source=/dev/null
system=$(source /etc/os-release 2>/dev/null && echo "${ID:-}-${VERSION_ID:-}") || true
readonly system
readonly borrowed=$deps/debian
export PKG_CONFIG_PATH=$borrowed/pkgconfig${PKG_CONFIG_PATH:+:$PKG_CONFIG_PATH}

# A need is "KIND|WHAT|DEBIAN PACKAGES", where a library is named as pkg-config knows it, and a
# Python module is one for the system's Python.
is_met() {
    local kind what
    IFS='|' read -r kind what _ <<<"$1"
    case $kind in
    program) have "$what" ;;
    library) have pkg-config && pkg-config --exists "$what" ;;
    header) printf '#if !__has_include(<%s>)\n#error\n#endif\n' "$what" | cc -E - &>/dev/null ;;
    python) /usr/bin/python3 -c "import $what" 2>/dev/null ;;
    esac
}

as_root() {
    if ((EUID == 0)); then
        "$@"
    else
        sudo "$@"
    fi
}

install_packages() {
    ((EUID == 0)) || have sudo || die "there is no sudo; as root, run: apt-get install $*"
    say "Installing $*"
    # Someone else's broken source is no reason to stop. If Debian's failed, so will the install.
    as_root apt-get update >/dev/null </dev/null || true
    quietly as_root env DEBIAN_FRONTEND=noninteractive \
        apt-get install --yes --no-install-recommends -o DPkg::Lock::Timeout=300 "$@"
}

# Meets the given needs, or names those it cannot meet and exits.
require() {
    local need what names missing=() packages=()
    for need in "$@"; do
        is_met "$need" && continue
        IFS='|' read -r _ what names <<<"$need"
        missing+=("$what (Debian's $names)")
        read -ra names <<<"$names"
        packages+=("${names[@]}")
    done
    ((${#missing[@]})) || return 0

    case $system in
    debian-12 | debian-13) install_packages "${packages[@]}" ;;
    *) die "install these, then try again:$(printf '\n  %s' "${missing[@]}")" ;;
    esac
}

# Prints the address of the system's Debian mirror. Arguments are options for apt-get.
debian_mirror() {
    # shellcheck disable=SC2016 # The variable is apt's.
    apt-get "$@" indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p
}

# unpack_packages FOLDER PACKAGE/SUITE...
# Replaces FOLDER with the files of those packages. The apt state is private, so that the system
# gains neither a suite nor a package.
unpack_packages() (
    folder=$1
    shift
    say "Unpacking $* into ${folder#"$root"/}"
    work=$(mktemp -d)
    trap 'rm -rf "$work"' EXIT
    cd "$work" || exit
    mkdir -p lists/partial cache
    cat >apt.conf <<END
#clear APT::Default-Release;
#clear APT::Update;
Dir::State::Lists "$work/lists";
Dir::Cache "$work/cache";
Acquire::Languages "none";
END

    mirror=$(debian_mirror)
    if [[ -z $mirror ]]; then # The system has not fetched its lists yet.
        apt-get -c apt.conf update >/dev/null 2>&1 || true
        mirror=$(debian_mirror -c apt.conf)
    fi
    [[ -n $mirror ]] || die "apt's sources name no Debian mirror that can be reached"

    printf '%s\n' "${@#*/}" | sort -u | while read -r suite; do
        echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $suite main"
    done >sources.list
    apt=(apt-get -c apt.conf -o "Dir::Etc::SourceList=$work/sources.list"
        -o Dir::Etc::SourceParts=/dev/null)
    quietly "${apt[@]}" update --error-on=any
    quietly "${apt[@]}" download "$@"

    rm -rf "$folder"
    mkdir -p "$folder"
    for package in *.deb; do
        dpkg -x "$package" "$folder"
    done
)

borrow_libraries() {
    unpack_packages "$borrowed" {libraft-dev,libraft0}/bookworm-backports \
        {libllhttp-dev,libllhttp9.2,libyyjson-dev,libyyjson0}/trixie
    # pkg-config's files go in last and all at once, since they are what says that this is done.
    mkdir "$borrowed/pending"
    local file
    for file in "$borrowed"/usr/lib/*/pkgconfig/*.pc; do
        # Meson's own run path is relative, so a copy of a program would not find the libraries.
        # shellcheck disable=SC2016 # The variables are pkg-config's.
        sed -e 's|=/usr|=${pcfiledir}/../usr|' -e 's|^Libs:|& -Wl,-rpath,${libdir}|' \
            "$file" >"$borrowed/pending/${file##*/}"
    done
    mv "$borrowed/pending" "$borrowed/pkgconfig"
}

# Everything that meson.build asks for, and the needs given as arguments.
require_build_tools() {
    local need needs=(
        'program|c++|g++'
        'program|cc|gcc libc6-dev'
        'program|meson|meson'
        'program|ninja|ninja-build'
        'program|pkg-config|pkgconf'
        'library|avro-c >= 1.11|libavro-dev'
        'library|glib-2.0 >= 2.74|libglib2.0-dev'
        'library|libcbor|libcbor-dev'
        'library|libcurl >= 7.87|libcurl4-openssl-dev'
        'library|libpcre2-8|libpcre2-dev'
        'library|libsodium|libsodium-dev'
        'library|libssl >= 3|libssl-dev'
        'library|libsystemd|libsystemd-dev'
        'library|libuv|libuv1-dev'
        'library|libxxhash|libxxhash-dev'
        'library|libzstd|libzstd-dev'
        'library|lmdb|liblmdb-dev'
        'library|protobuf|libprotobuf-dev'
        'library|zlib|zlib1g-dev'
        'header|google/protobuf/compiler/parser.h|libprotoc-dev'
        "$@"
    )
    local newer_than_debian_12=(
        'library|libllhttp >= 9|libllhttp-dev'
        'library|raft >= 0.22, raft < 0.23|libraft-dev'
        'library|yyjson|libyyjson-dev'
    )
    if [[ $system != debian-12 ]]; then
        require "${needs[@]}" "${newer_than_debian_12[@]}" 'library|msgpack-c|libmsgpack-c-dev'
        return
    fi

    # deploy/install.sh points the program at its own copies of the borrowed libraries.
    require "${needs[@]}" 'library|msgpack|libmsgpack-dev' 'program|patchelf|patchelf'
    for need in "${newer_than_debian_12[@]}"; do
        is_met "$need" || borrow_libraries
    done
}

# Installing Debian's HAProxy would start and enable a service, so only its libraries are installed.
# tests/e2e/support/haproxy.js searches the same path.
require_haproxy() {
    PATH=$PATH:/usr/sbin:$deps/haproxy/usr/sbin haproxy -v &>/dev/null && return
    local suite libraries
    case $system in
    debian-12) suite=bookworm libraries=(liblua5.3-0 libopentracing-c-wrapper0) ;;
    debian-13) suite=trixie libraries=(liblua5.4-0 libopentracing-c-wrapper0t64 libjemalloc2) ;;
    *) die "install HAProxy 2.6 or later, then try again" ;;
    esac
    install_packages "${libraries[@]}"
    unpack_packages "$deps/haproxy" "haproxy/$suite"
}

# Debian 12 has it only with the server, whose service would start too.
# tests/e2e/support/prometheus.js searches the same path.
require_promtool() {
    PATH=$PATH:$deps/promtool/usr/bin promtool --version &>/dev/null && return
    case $system in
    debian-12) unpack_packages "$deps/promtool" prometheus/bookworm ;;
    debian-13) unpack_packages "$deps/promtool" promtool/trixie ;;
    *) die "install Prometheus's promtool, then try again" ;;
    esac
}

# What the tests need besides, and the needs given as arguments.
require_test_tools() {
    require_build_tools 'program|node|nodejs' 'program|npm|npm' 'program|faketime|faketime' \
        'program|mandoc|mandoc' 'program|script|bsdutils' \
        'program|openssl|openssl' 'program|chromium-headless-shell|chromium-headless-shell' \
        'program|systemd-analyze|systemd' "$@"
    [[ $system != debian-* ]] || require 'program|dpkg-shlibdeps|dpkg-dev'
    require_haproxy
    require_promtool

    local e2e=$root/tests/e2e
    cmp --silent "$e2e/package.json" "$e2e/node_modules/.installed" && return
    say "Installing the AWS SDK for JavaScript"
    # Later versions of the SDK need Node.js 22, which Debian does not have.
    quietly npm install --prefix "$e2e" --include=dev --no-package-lock --no-audit --no-fund \
        --ignore-scripts --before=2027-01-03
    cp "$e2e/package.json" "$e2e/node_modules/.installed"
}

# install_from_conda FOLDER PACKAGE...
# Makes FOLDER an environment with those of conda-forge's packages, unless it is one already.
install_from_conda() {
    local folder=$1
    shift
    [[ -e $folder/.installed && $(<"$folder/.installed") == "$*" ]] && return
    have micromamba || die "micromamba is missing; it is needed to install $*"
    say "Installing $* into ${folder#"$root"/}"
    rm -rf "$folder"
    quietly micromamba create --yes --prefix "$folder" --override-channels \
        --channel conda-forge "$@"
    echo "$*" >"$folder/.installed"
}

require_interop_tools() {
    require 'python|boto3|python3-boto3' 'python|celery|python3-celery' \
        'python|pycurl|python3-pycurl'
    # Debian's are too old to know EventBridgeV2.
    install_from_conda "$deps/interop" 'boto3>=1.43.107' 'awscli>=2.36.47' \
        'moto>=5.1' flask flask-cors jsonpath-ng
    install_from_conda "$deps/tofu" opentofu 'terraform-provider-aws=6'
}
