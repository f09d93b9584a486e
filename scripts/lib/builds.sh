# shellcheck shell=bash
# The builds: build/optimised, sanitized, fuzz and races. TRESTLE_WERROR=1 makes warnings errors,
# and leaves out the debugging information that a check has no use for.
# shellcheck source=scripts/lib/packages.sh
source "$(dirname "${BASH_SOURCE[0]}")/packages.sh"

configure() {
    local folder=$root/build/$1 options=(--sysconfdir=/etc) compilers=()
    [[ ${TRESTLE_WERROR:-} != 1 ]] || options+=(--werror -Ddebug=false)
    if [[ $1 == sanitized ]]; then
        options+=('-Db_sanitize=address,undefined' -D{c,cpp}_args='-fno-sanitize-recover=all -g1')
        options+=(-Doptimization=1 -Ddebug=false) # A report needs only the lines that -g1 gives.
    elif [[ $1 == fuzz ]]; then
        compilers=(CC=clang-14 CXX=clang++-14)
        local flags='-fsanitize=fuzzer-no-link -fno-sanitize-recover=all -g1'
        flags+=' -fno-sanitize=pointer-overflow' # Unlike GCC's, it refuses an absent slice's NULL + 0.
        flags+=' -D__SANITIZE_ADDRESS__'         # As GCC does, so that ASan sees into arenas.
        options=('-Db_sanitize=address,undefined' -D{c,cpp}_args="$flags" -Db_lundef=false)
        options+=(-Doptimization=1 -Ddebug=false)
    elif [[ $1 == races ]]; then
        options+=(-Db_sanitize=thread -D{c,cpp}_args=-g1 -Doptimization=1 -Ddebug=false)
    fi

    # Meson's folders hold absolute paths, so a checkout that has moved starts afresh too.
    local wanted="$root ${options[*]}"
    [[ -e $folder/configured && $(<"$folder/configured") == "$wanted" ]] && return
    say "Building in build/$1"
    rm -rf "$folder"
    quietly env "${compilers[@]}" meson setup "${options[@]}" "$folder" "$root"
    echo "$wanted" >"$folder/configured"
}

# compile BUILD [TARGET...]
compile() {
    configure "$1"
    quietly ninja -C "$root/build/$1" "${@:2}"
}

# Leaves each program, given by its path in the source tree, at the top of build/.
build_programs() {
    require_build_tools
    compile optimised "$@"
    local program
    for program in "$@"; do
        ln -sf "optimised/$program" "$root/build/"
    done
}
