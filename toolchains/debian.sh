#!/bin/bash
# Fetches Debian packages of any suite and architecture without root and without
# touching the machine's apt: the package lists are private, in the cache.
set -euo pipefail
# shellcheck source=toolchains/common.sh
. "$(dirname "$0")/common.sh"

KEYRING=/usr/share/keyrings/debian-archive-keyring.gpg

usage() {
    cat >&2 <<'USAGE'
usage: debian.sh source SUITE PACKAGE DIR           the .dsc and its tarballs, not unpacked
       debian.sh download SUITE ARCH DIR PACKAGE... the .deb files, without dependencies
       debian.sh apt-cache SUITE ARCH ARGUMENT...   a query, such as: depends linux-image-arm64
       debian.sh mirror                             the mirror's address
PERCH_DEBIAN_MIRROR overrides the mirror that this machine's apt uses.
USAGE
    exit 2
}

mirror() {
    local address=${PERCH_DEBIAN_MIRROR:-}
    if [ -z "$address" ] && command -v apt-get >/dev/null; then
        # shellcheck disable=SC2016 # apt expands the field
        address=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
    fi
    [ -n "$address" ] || die "this machine's apt has no Debian mirror;" \
        "run 'apt-get update', or set PERCH_DEBIAN_MIRROR to the address of one"
    echo "${address%/}"
}

# select_lists SUITE ARCH|source: sets $state, $entry and $options.
select_lists() {
    local suite=$1 arch=$2 address
    address=$(mirror)
    [ -r "$KEYRING" ] || die "$KEYRING is missing; install debian-archive-keyring"
    state=$PERCH_CACHE/apt/$suite-$arch
    options=(
        -o "Dir::Etc::SourceList=$state/sources.list" -o Dir::Etc::SourceParts=/dev/null
        -o Dir::Etc::Preferences=/dev/null -o Dir::Etc::PreferencesParts=/dev/null
        -o "Dir::State::Lists=$state/lists" -o Dir::State::status=/dev/null
        -o "Dir::Cache=$state/cache" -o Dir::Cache::pkgcache=pkgcache.bin
        -o Acquire::Languages=none -o Acquire::Retries=3 -o APT::Default-Release=
        -o "APT::Sandbox::User=$(id -un)"
        -c "$state/apt.conf"
    )
    if [ "$arch" = source ]; then
        entry="deb-src [signed-by=$KEYRING] $address $suite main"
    else
        entry="deb [arch=$arch signed-by=$KEYRING] $address $suite main"
        options+=(-o "APT::Architecture=$arch" -o "APT::Architectures=$arch")
    fi
}

update_lists() {
    say "fetching Debian's package list ${state##*/}"
    rm -f "$state/updated"
    mkdir -p "$state/lists/partial" "$state/cache/archives/partial"
    echo "$entry" >"$state/sources.list"
    # The machine's hooks would act on the machine's own state.
    printf '#clear APT::Update::%s;\n' Pre-Invoke Post-Invoke Post-Invoke-Success >"$state/apt.conf"
    apt-get "${options[@]}" -qq --error-on=any update >&2
    echo "$entry" >"$state/updated"
}

ensure_lists() {
    [ "$(cat "$state/updated" 2>/dev/null)" = "$entry" ] || update_lists
}

# fetch DIR APT_ARGUMENT...: mirrors drop old versions, so a failure earns fresh lists.
fetch() {
    mkdir -p "$1"
    cd "$1"
    ensure_lists
    apt-get "${options[@]}" -qq "${@:2}" >&2 && return
    update_lists
    apt-get "${options[@]}" -qq "${@:2}" >&2
}

case ${1:-}:$# in
mirror:1)
    mirror
    ;;
source:4)
    select_lists "$2" source
    locked "$state.lock" fetch "$4" source --download-only --only-source "$3"
    ;;
download:*)
    [ $# -ge 5 ] || usage
    select_lists "$2" "$3"
    locked "$state.lock" fetch "$4" download "${@:5}"
    ;;
apt-cache:*)
    [ $# -ge 4 ] || usage
    select_lists "$2" "$3"
    locked "$state.lock" ensure_lists
    apt-cache "${options[@]}" "${@:4}"
    ;;
*)
    usage
    ;;
esac
