# shellcheck shell=bash
# Sourced by the build's scripts: where things are, and how to say so.

TOOLCHAINS=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
PERCH_CACHE=${PERCH_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/perch}
export TOOLCHAINS PERCH_CACHE

say() {
    printf '%s\n' "$*" >&2
}

die() {
    say "${0##*/}: $*"
    exit 1
}

# locked LOCK_FILE COMMAND...: several checkouts may share the cache.
locked() {
    mkdir -p "$(dirname "$1")"
    (
        flock 9
        "${@:2}" 9>&-
    ) 9>"$1"
}
