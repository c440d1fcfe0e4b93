#!/bin/bash
# usage: TIDY_FLAGS=... tidy.sh FILE
# Runs clang-tidy, unless the cache says that it has passed on exactly this preprocessed text.
set -euo pipefail
# shellcheck source=toolchains/common.sh
. "$(dirname "$0")/../toolchains/common.sh"

read -ra flags <<<"$TIDY_FLAGS"
# The analyzer searches a tenth as far as usual, to keep a whole run to minutes.
flags+=(-Xclang -analyzer-config -Xclang max-nodes=20000 -fno-caret-diagnostics)

key=$({
    cat .clang-tidy "$0"
    echo "$TIDY_FLAGS"
    CCACHE_DISABLE=1 clang "${flags[@]}" -E -C -dD "$1"
} | sha256sum)
passed=$PERCH_CACHE/tidy/${key%% *}
[ ! -e "$passed" ] || exit 0

if ! findings=$(clang-tidy --quiet "$1" -- "${flags[@]}" 2>&1); then
    # V=1 also shows the path that leads to each finding.
    [ -n "${V:-}" ] || findings=$(grep -E "(error|warning): " <<<"$findings" || echo "$findings")
    say "$findings"
    exit 1
fi
mkdir -p "${passed%/*}"
touch "$passed"
