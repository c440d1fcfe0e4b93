# shellcheck shell=bash disable=SC2034
# Only the decoder of .xz, for the symbols in .gnu_debugdata.
version=5.8.1
sha256=0b54f79df85912504de0b14aec7971e3f964491af1812d83447005807513cd9e
pool=x/xz-utils/xz-utils_$version.orig.tar.xz
upstream=https://github.com/tukaani-project/xz/releases/download/v$version/xz-$version.tar.xz
licence=0BSD
notices=COPYING.0BSD

build() {
    cd src/liblzma || return
    compile_archive lzma -DNDEBUG -DSIZEOF_SIZE_T=__SIZEOF_SIZE_T__ \
        -DHAVE_{STDBOOL_H,STDINT_H,INTTYPES_H,DECODERS} -DHAVE_CHECK_{CRC32,CRC64,SHA256} \
        -DHAVE_DECODER_{LZMA1,LZMA2,X86,ARM,ARMTHUMB,ARM64} \
        -I{../common,api,common,check,lz,lzma,rangecoder,simple,delta} -- \
        common/{common,block_util,filter_common,index,index_hash,stream_flags_common,vli_size}.c \
        common/{block,block_header,filter,filter_flags,index,vli}_decoder.c \
        common/stream{,_buffer,_flags}_decoder.c check/{check,crc32_fast,crc64_fast,sha256}.c \
        lz/lz_decoder.c lzma/lzma{,2}_decoder.c \
        simple/{simple_coder,simple_decoder,x86,arm,armthumb,arm64}.c
    install_headers . api/lzma.h
    install_headers lzma api/lzma/*.h
}
