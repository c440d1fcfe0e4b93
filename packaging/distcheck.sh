#!/bin/bash
# Checks the last commit's release, slowly: it builds the libraries twice more.
set -euo pipefail
# shellcheck source=toolchains/common.sh
. "$(dirname "$0")/../toolchains/common.sh"

checkout=$PWD
cpu=$(uname -m)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
export CCACHE_DISABLE=1
unset MAKEFLAGS MAKELEVEL

build() {
    make --silent -j "$(nproc)" "$@" >"$work/log" 2>&1 || {
        cat "$work/log" >&2
        die "make $* failed"
    }
}

# run_main_job PERCH PERCH_HOST
run_main_job() {
    mkdir -p symbols
    echo 'int main(void) { for (volatile long i = 0; i < 300000000; i++) {} }' |
        gcc -Wl,--build-id -o symbols/busy -x c -
    strip -o busy symbols/busy
    "$1" stat -o /dev/null -- true
    "$1" record -e cpu-clock:u -- ./busy
    "$2" report --symbols symbols | grep -w main || die "$2 did not name the loop"
}

say "== a clone builds a release"
git clone --quiet "file://$checkout" clone
build -C clone dist
(cd clone/build/dist && sha256sum --quiet --check SHA256SUMS)

say "== its source tarball builds the same perch with an empty cache and no download"
mkdir source
tar -xf clone/build/dist/perch-*-source.tar.gz -C source --strip-components=1
PERCH_CACHE=$work/cache build -C source "$cpu"
! grep FETCH log || die "the build fetched something"
cmp {clone,source}/build/"$cpu"/perch

say "== and the same release"
build -C source dist
diff {clone,source}/build/dist/SHA256SUMS

say "== an SDK in Yocto's style, tuned for NEON, builds an armv7 perch without NEON"
mkdir -p sdk/usr
ln -s /usr/arm-linux-gnueabihf/{include,lib} sdk/usr
CROSS_COMPILE=arm-linux-gnueabihf- CFLAGS='-O2 -pipe' LDFLAGS=-Wl,-O1 PERCH_CACHE=$work/cache \
    CC="arm-linux-gnueabihf-gcc -mthumb -mfpu=neon -mfloat-abi=hard -mcpu=cortex-a9 \
-fstack-protector-strong -O2 -D_FORTIFY_SOURCE=2 -Wformat -Wformat-security \
-Werror=format-security --sysroot=$work/sdk" \
    build -C source armv7
readelf -A source/build/armv7/perch >attributes
! grep SIMD attributes || die "the SDK's NEON reached perch"
"$checkout/qemu/run" --board a7 --put source/build/armv7/perch './perch --version'

say "== the clone's programs do the main job"
run_main_job clone/build/{"$cpu"/perch,host/perch-host}
say "The release is sound."
