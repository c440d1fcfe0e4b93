# shellcheck shell=bash disable=SC2034
# The remote API, once for each CPU in TARGET_UNWINDS: #include <libunwind-CPU/libunwind.h>.
version=1.8.1
sha256=ddf0e32dd5fafe5283198d37e4bf9decf7ba1770b6e7e006c33e6df79e6a6157
pool=libu/libunwind/libunwind_$version.orig.tar.gz
upstream=https://github.com/libunwind/libunwind/releases/download/v$version/libunwind-$version.tar.gz
licence=MIT
notices=COPYING
variant=${TARGET_UNWINDS:-}

build() {
    local cpu bits major minor extra
    IFS=. read -r major minor extra <<<"$version"
    sed "s/@PKG_MAJOR@/$major/; s/@PKG_MINOR@/$minor/; s/@PKG_EXTRA@/$extra/" \
        include/libunwind-common.h.in >include/libunwind-common.h
    define_macros CONFIG_DEBUG_FRAME "PACKAGE_STRING=\"libunwind $version\"" \
        'PACKAGE_BUGREPORT=""' SIZEOF_OFF_T=8 HAVE_{BYTESWAP,ELF,ENDIAN,LINK,SYS_SYSCALL}_H \
        HAVE_{DL_ITERATE_PHDR,MINCORE,PIPE2,_BUILTIN_UNREACHABLE} >include/config.h
    rm src/*/Gos-{freebsd,qnx,solaris,other}.c
    for cpu in $TARGET_UNWINDS; do
        bits=64
        [ "$cpu" != arm ] || bits=32
        printf '#ifndef UNW_REMOTE_ONLY\n#define UNW_REMOTE_ONLY\n#endif\n' >include/libunwind.h
        echo "#include \"libunwind-$cpu.h\"" >>include/libunwind.h
        sed "s/@arch@/$cpu/" include/tdep/libunwind_i.h.in >include/tdep/libunwind_i.h
        compile_archive "unwind-$cpu" -DHAVE_CONFIG_H -D_GNU_SOURCE -DNDEBUG -DUNW_REMOTE_ONLY \
            -Iinclude "-Iinclude/tdep-$cpu" -Isrc -- src/{mi,dwarf,"$cpu"}/G*.c \
            src/mi/{init,flush_cache,mempool,strerror}.c src/dwarf/global.c \
            src/"$cpu"/{is_fpreg,regname}.c src/{os-linux,dl-iterate-phdr,elf$bits}.c
        install_headers "libunwind-$cpu" include/libunwind{,-common,-dynamic,-"$cpu"}.h

        # A few globals lack the CPU's prefix, and would clash with another CPU's.
        "$($CC -print-prog-name=nm)" -g --defined-only "$PREFIX/lib/libunwind-$cpu.a" |
            awk -v cpu="$cpu" 'NF == 3 && $3 !~ "^_UI?" cpu "_" { print $3, "_U" cpu "_" $3 }' |
            sort -u >renames
        "$($CC -print-prog-name=objcopy)" -D --redefine-syms=renames "$PREFIX/lib/libunwind-$cpu.a"
    done
}
