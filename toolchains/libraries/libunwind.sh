# shellcheck shell=bash disable=SC2034
# The remote API for 32-bit ARM, on every target: it reads .ARM.exidx, and libdw reads DWARF.
version=1.8.1
sha256=ddf0e32dd5fafe5283198d37e4bf9decf7ba1770b6e7e006c33e6df79e6a6157
pool=libu/libunwind/libunwind_$version.orig.tar.gz
upstream=https://github.com/libunwind/libunwind/releases/download/v$version/libunwind-$version.tar.gz
licence=MIT
notices=COPYING

build() {
    local major minor extra
    IFS=. read -r major minor extra <<<"$version"
    sed "s/@PKG_MAJOR@/$major/; s/@PKG_MINOR@/$minor/; s/@PKG_EXTRA@/$extra/" \
        include/libunwind-common.h.in >include/libunwind-common.h
    sed s/@arch@/arm/ include/tdep/libunwind_i.h.in >include/tdep/libunwind_i.h
    printf '#define UNW_REMOTE_ONLY 1\n#include "libunwind-arm.h"\n' >include/libunwind.h
    define_macros CONFIG_DEBUG_FRAME "PACKAGE_STRING=\"libunwind $version\"" \
        'PACKAGE_BUGREPORT=""' SIZEOF_OFF_T=8 HAVE_{BYTESWAP,ELF,ENDIAN,LINK,SYS_SYSCALL}_H \
        HAVE_{DL_ITERATE_PHDR,MINCORE,PIPE2,_BUILTIN_UNREACHABLE} >include/config.h
    rm src/arm/Gos-{freebsd,other}.c
    compile_archive unwind-arm -DHAVE_CONFIG_H -D_GNU_SOURCE -DNDEBUG -DUNW_REMOTE_ONLY \
        -Iinclude -Iinclude/tdep-arm -Isrc -- src/{mi,dwarf,arm}/G*.c src/dwarf/global.c \
        src/mi/{init,flush_cache,mempool,strerror}.c src/arm/{is_fpreg,regname}.c \
        src/{os-linux,dl-iterate-phdr,elf32}.c
    install_headers libunwind-arm include/libunwind{,-common,-dynamic,-arm}.h
}
