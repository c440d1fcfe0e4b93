# shellcheck shell=bash
# Loads the recipes of libraries/, fetches their tarballs, and offers them their tools.
#
# A recipe sets:
#   version, sha256   of Debian's .orig tarball
#   pool              that tarball's path under pool/main/ of a Debian mirror
#   upstream          the project's own release address, the last resort
#   upstream_sha256   only where Debian repacked the release
#   licence, notices  the terms that we use it under, and its files of licence text
#   depends           libraries whose headers it needs, besides the C library
#   hot               set when perch-host spends time in it, so that it is built for speed there
#   variant           the target's settings that it reads, besides the compiler and its flags
# and defines build(), which runs in the unpacked source and fills $PREFIX/{include,lib}.
# A user's patches/NAME/*.patch are applied first.

# shellcheck disable=SC2034 # read by the scripts that source this one
load_recipe() {
    name=$1 upstream='' upstream_sha256='' depends='' variant='' hot=''
    version='' sha256='' pool='' licence='' notices=''
    # shellcheck disable=SC1090
    . "$TOOLCHAINS/libraries/$name.sh"
}

tarball_is_pinned() {
    local sum
    [ -f "$1" ] || return 1
    sum=$(sha256sum <"$1")
    [ "${sum%% *}" = "$sha256" ] || [ "${sum%% *}" = "$upstream_sha256" ]
}

download_tarball() {
    local file=$1 mirror address
    tarball_is_pinned "$file" && return
    mirror=$("$TOOLCHAINS/debian.sh" mirror) || mirror=
    for address in ${mirror:+"$mirror/pool/main/$pool"} $upstream; do
        say "  FETCH    $address"
        curl --fail --silent --show-error --location --retry 2 --connect-timeout 20 \
            --output "$file.part" "$address" || continue
        if tarball_is_pinned "$file.part"; then
            mv "$file.part" "$file"
            return
        fi
        say "$address does not have the pinned checksum"
    done
    rm -f "$file.part"
    die "cannot fetch ${file##*/} (sha256 $sha256);" \
        "put it in a folder and set PERCH_SOURCES to that, or set PERCH_DEBIAN_MIRROR"
}

# Prints the path of the loaded recipe's tarball, fetching it if need be.
find_tarball() {
    local file=${PERCH_SOURCES:-$TOOLCHAINS/../sources}/${pool##*/}
    if [ -e "$file" ]; then
        tarball_is_pinned "$file" || die "$file does not have the pinned sha256 $sha256"
    else
        file=$PERCH_CACHE/sources/${pool##*/}
        locked "$file.lock" download_tarball "$file" || exit
    fi
    realpath "$file"
}

# compile_archive NAME FLAG... -- SOURCE...: makes $PREFIX/lib/libNAME.a. Most recipes use this
# instead of the library's own build, since perch needs a small part of each.
compile_archive() {
    local archive=$PREFIX/lib/lib$1.a objects=objects-$1 flags=()
    shift
    while [ "$1" != -- ]; do
        flags+=("$1")
        shift
    done
    shift
    dirname "${@/#/$objects/}" | sort -u | xargs mkdir -p
    # shellcheck disable=SC2086 # both hold several words
    printf '%s\n' "$@" | xargs -P "$JOBS" -I {} $CC $CFLAGS "${flags[@]}" -c {} -o "$objects/{}.o"
    printf '%s.o\n' "${@/#/$objects/}" | xargs "$AR" qcsD "$archive"
}

# install_headers FOLDER FILE...: FOLDER is under the include folder.
install_headers() {
    install -D -m 644 -t "$PREFIX/include/$1" "${@:2}"
}

# define_macros NAME[=VALUE]...: prints the lines of a config.h.
define_macros() {
    printf '%s\n' "$@" | sed -E '/=/!s/$/=1/; s/=/ /; s/^/#define /'
}
