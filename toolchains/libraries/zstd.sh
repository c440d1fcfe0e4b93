# shellcheck shell=bash disable=SC2034
version=1.5.7
sha256=0c092ef267edce57ba7f3f2645c861f72eaf5e76273c6c3632869423464b90a5
pool=libz/libzstd/libzstd_$version+dfsg.orig.tar.xz
upstream=https://github.com/facebook/zstd/releases/download/v$version/zstd-$version.tar.gz
upstream_sha256=eb33e51f49a15e023950cd7825ca74a4a2b43db8354825ac24fc1b7ee09e6fa3
licence=BSD-3-Clause
notices=LICENSE
hot=yes
variant=${TARGET_KIND:-}

build() {
    # Only the two fastest compressors are kept, and higher levels fall back to them.
    local flags=(-DZSTD_LEGACY_SUPPORT=0 -DZSTD_TRACE=0
        -DZSTD_EXCLUDE_{GREEDY,LAZY,LAZY2,BTLAZY2,BTOPT,BTULTRA}_BLOCK_COMPRESSOR)
    # What the recorder runs is built for speed on the boards too.
    local recorders=(lib/compress/{zstd_double_fast,zstd_compress_sequences,huf_compress,hist}.c)
    if [ "$TARGET_KIND" != host ]; then
        flags+=(-DHUF_FORCE_DECOMPRESS_X1 -DZSTD_FORCE_DECOMPRESS_SEQUENCES_SHORT
            -DDYNAMIC_BMI2=0 -DZSTD_DISABLE_ASM)
        # perch uses one strategy, one shortest match and no dictionary. zstd has no flags for that.
        sed -Ei 's/\bZSTD_(compressBlock_fast\w*|COMPRESSBLOCK_DOUBLEFAST_DICTMATCHSTATE)/NULL/' \
            lib/compress/zstd_compress.c
        sed -i 's/ms->cParams.minMatch/5/' lib/compress/zstd_double_fast.c
        # Long matches are looked up by 12 bytes, and not 8, which are only one frame of a call chain.
        local twelve='ZSTD_hash8(MEM_read64(\1) + MEM_read64(\1 + 4), hBitsL, 0)'
        sed -Ei -e "s/ZSTD_hashPtr\(([^,]*), hBitsL, 8\)/$twelve/" \
            -e 's/(ilimit = iend - )(8|HASH_READ_SIZE)/\112/' lib/compress/zstd_double_fast.c
    fi
    compile_archive zstd "${flags[@]}" -O2 -- "${recorders[@]}"
    rm "${recorders[@]}"
    compile_archive zstd "${flags[@]}" -- lib/{common,compress,decompress}/*.c lib/decompress/*.S
    install_headers . lib/zstd.h lib/zstd_errors.h
}
