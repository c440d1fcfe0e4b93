#!/bin/bash
# Prints the path of the Firefox Profiler's command-line program, which loads a profile with the
# code of its web viewer. Mozilla publishes it for npm only.
set -euo pipefail
# shellcheck source=toolchains/common.sh
. "$(dirname "$0")/common.sh"

VERSION=0.10.0
FOLDER=$PERCH_CACHE/profiler-cli-$VERSION
PROGRAM=$FOLDER/node_modules/.bin/profiler-cli

fetch() {
    [ ! -x "$PROGRAM" ] || return 0
    npm install --prefix "$FOLDER" --ignore-scripts --no-audit --no-fund --no-update-notifier \
        "@firefox-devtools/profiler-cli@$VERSION"
}

if ! command -v npm >/dev/null || ! node -e 'process.exit(+(parseInt(process.versions.node) < 20))'; then
    die "it needs npm, and Node.js 20 or later"
fi
locked "$FOLDER/lock" fetch >&2
echo "$PROGRAM"
