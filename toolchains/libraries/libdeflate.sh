# shellcheck shell=bash disable=SC2034
# Only the decoder, which inflates a distribution's debug files three times as fast as zlib.
version=1.23
sha256=1ab18349b9fb0ce8a0ca4116bded725be7dcbfa709e19f6f983d99df1fb8b25f
pool=libd/libdeflate/libdeflate_$version.orig.tar.gz
upstream=https://github.com/ebiggers/libdeflate/archive/refs/tags/v$version.tar.gz
licence=MIT
notices=COPYING
hot=yes

build() {
    compile_archive deflate -- lib/{deflate,gzip,zlib}_decompress.c lib/{adler32,crc32,utils}.c \
        lib/{arm,x86}/cpu_features.c
    install_headers . libdeflate.h
}
