#!/bin/bash
# usage: sysroot.sh DIR LIBRARY...
# Fills DIR with the libraries, each after those it depends on, building into the cache the ones
# that it lacks. The Makefile sets TARGET_NAME, TARGET_CC, TARGET_CFLAGS, TARGET_HEADERS_CC and
# the settings that recipes read. DIR/keys changes only when the contents do.
set -euo pipefail
shopt -s nullglob
export LC_ALL=C
# shellcheck source=toolchains/common.sh
. "$(dirname "$0")/common.sh"
# shellcheck source=toolchains/recipe.sh
. "$TOOLCHAINS/recipe.sh"

sysroot=$1
shift
declare -A prefixes

# The variables of an SDK or of a calling make must not reach a library's own build.
unset CPPFLAGS LDFLAGS LIBS CPP CXX CXXFLAGS LD AS NM STRIP ARCH CROSS_COMPILE CONFIG_SITE \
    MAKEFLAGS MFLAGS MAKELEVEL DESTDIR
export CC=$TARGET_CC CCACHE_DISABLE=1
command -v "${CC%% *}" >/dev/null || die "the compiler ${CC%% *} is missing;" \
    "run toolchains/install-packages.sh build, or name your SDK's with CROSS_COMPILE or CC"
JOBS=$(nproc)
AR=$($CC -print-prog-name=ar)
RANLIB=$($CC -print-prog-name=ranlib)
export AR RANLIB
compiler="$CC $TARGET_CFLAGS $($CC -dumpmachine) $($CC --version | sed -n 1p)"

# The library's dependencies, as folders of the cache.
needed_prefixes() {
    local library
    for library in linux-headers musl $depends; do
        [ "$library" != "$name" ] || break
        [ -z "${prefixes[$library]:-}" ] || echo "${prefixes[$library]}"
    done
}

# Functions are hashed as bash prints them, so a change to a comment rebuilds nothing.
library_key() {
    {
        echo "$sha256 $variant $compiler${hot:+${TARGET_HOT_CFLAGS:+ $TARGET_HOT_CFLAGS}}"
        declare -f build compile_archive install_headers define_macros
        needed_prefixes | sed 's|.*/||'
        cat /dev/null "$TOOLCHAINS/patches/$name"/*.patch
    } | sha256sum | cut -c 1-16
}

run_recipe() {
    local work=$1 needed patch
    PREFIX=$work/prefix
    CFLAGS="$TARGET_CFLAGS ${hot:+$TARGET_HOT_CFLAGS} -w"
    while read -r needed; do
        # Links keep the cache's path, which may hold spaces, out of the flags.
        ln -s "$needed" "$work/${needed##*/}"
        CFLAGS+=" -isystem $work/${needed##*/}/include"
    done < <(needed_prefixes)
    if [ -n "${prefixes[musl]:-}" ]; then
        CFLAGS+=" -nostdinc -isystem $($CC -print-file-name=include)"
        export LDFLAGS="-static -B$work/${prefixes[musl]##*/}/lib -L$work/${prefixes[musl]##*/}/lib"
    fi
    export CFLAGS="$CFLAGS -ffile-prefix-map=$work=."
    mkdir -p "$PREFIX/include" "$PREFIX/lib"
    cd "$work/source"
    for patch in "$TOOLCHAINS/patches/$name"/*.patch; do
        patch -p1 <"$patch"
    done
    build
}

build_library() {
    local prefix=$1 work tarball status
    [ ! -d "$prefix" ] || return 0
    work=$(mktemp -d)
    # shellcheck disable=SC2064 # the variable is local
    trap "rm -rf '$work'" EXIT
    mkdir "$work/source"
    if [ -n "$pool" ]; then
        tarball=$(find_tarball)
        tar -xf "$tarball" -C "$work/source" --strip-components=1
    fi
    say "  LIBRARY  $name $version for $TARGET_NAME (once; kept in $PERCH_CACHE)"
    # Not in a condition, where bash would ignore the recipe's failing steps.
    set +e
    (
        set -e
        run_recipe "$work"
    ) >"$prefix.log" 2>&1
    status=$?
    set -e
    if [ $status -ne 0 ]; then
        tail -n 30 "$prefix.log" >&2
        die "building $name for $TARGET_NAME failed; the whole log is $prefix.log"
    fi
    rm -rf "$prefix.part" "$prefix.log"
    mv "$work/prefix" "$prefix.part"
    mv "$prefix.part" "$prefix"
}

assemble() {
    local library
    ! cmp -s "$sysroot/keys" <(printf %s "$keys") || return 0
    rm -rf "$sysroot"
    mkdir -p "$sysroot"
    for library in "$@"; do
        cp -R "${prefixes[$library]}/." "$sysroot"
    done
    printf %s "$keys" >"$sysroot/keys"
}

keys=
for library in "$@"; do
    load_recipe "$library"
    prefix=$PERCH_CACHE/libraries/$name-$version-$(library_key)
    [ -d "$prefix" ] || locked "$prefix.lock" build_library "$prefix"
    prefixes[$name]=$prefix
    keys+=${prefix##*/}$'\n'
done

locked "$sysroot.lock" assemble "$@"
