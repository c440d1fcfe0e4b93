#!/bin/bash
# Prints the path of promtool, after taking it from Debian's package if need be.
# Installing that package would start a server.
set -euo pipefail
# shellcheck source=toolchains/common.sh
. "$(dirname "$0")/common.sh"

PROMTOOL=$PERCH_CACHE/promtool/promtool

unpack() {
    [ ! -x "$PROMTOOL" ] || return 0
    local scratch=$PERCH_CACHE/promtool/scratch
    rm -rf "$scratch"
    mkdir -p "$scratch"
    "$TOOLCHAINS/debian.sh" download bookworm "$(dpkg --print-architecture)" "$scratch" prometheus
    dpkg-deb --extract "$scratch"/prometheus_*.deb "$scratch"
    mv "$scratch/usr/bin/promtool" "$PROMTOOL"
    rm -rf "$scratch"
}

command -v promtool && exit
locked "$PERCH_CACHE/promtool/lock" unpack >&2
echo "$PROMTOOL"
