# shellcheck shell=bash disable=SC2034
version=1.7.18
sha256=3aa806844a03442c00769b83e99970be70fbef03735ff898f4811dd03b9f5ee5
pool=c/cjson/cjson_$version.orig.tar.gz
upstream=https://github.com/DaveGamble/cJSON/archive/refs/tags/v$version.tar.gz
licence=MIT
notices=LICENSE

build() {
    compile_archive cjson -- cJSON.c
    install_headers cjson cJSON.h
}
