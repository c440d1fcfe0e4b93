# shellcheck shell=bash disable=SC2034
# libelf, libdw and libdwelf. libdwfl is left out: it needs argp and fts, which musl lacks.
version=0.192
sha256=616099beae24aba11f9b63d86ca6cc8d566d968b802391334c91df54eab416b4
pool=e/elfutils/elfutils_$version.orig.tar.bz2
upstream=https://sourceware.org/elfutils/ftp/$version/elfutils-$version.tar.bz2
licence=LGPL-3.0-or-later
notices='COPYING-LGPLV3 COPYING'
hot=yes
depends='zlib zstd'

build() {
    {
        define_macros _GNU_SOURCE USE_ZLIB USE_ZSTD "PACKAGE_VERSION=\"$version\"" \
            HAVE_DECL_{MEMPCPY,MEMRCHR,REALLOCARRAY,STRERROR_R} HAVE_DECL_{POWEROF2,RAWMEMCHR}=0 \
            HAVE_{ERR_H,FALLTHROUGH,MREMAP,STDATOMIC_H,VISIBILITY} SIZEOF_LONG=__SIZEOF_LONG__
        echo '#include <eu-config.h>'
        # The messages are never translated, so gettext need not be linked.
        printf '#undef _\n#define _(text) (text)\n'
        # One thread at a time uses a Dwarf, and libdw would take a lock for each DIE.
        echo '#include <pthread.h>'
        printf '#define pthread_rwlock_%s(lock) ({ 0; })\n' rdlock tryrdlock wrlock unlock
    } >config.h
    sed "s/@eu_version@/${version#0.}/" config/version.h.in >version.h
    local flags=(-DHAVE_CONFIG_H -DNDEBUG -I. -Ilib -Ilibelf -Ilibdw -Ilibdwelf -Ilibdwfl -Ilibebl)
    # This one opens compressed files through libdwfl.
    rm libdwelf/dwelf_elf_begin.c
    compile_archive elf "${flags[@]}" -- libelf/*.c lib/{next_prime,eu-search}.c
    # libdw calls these only for call frames, which perch reads itself, or on behalf of libdwfl.
    cat >unreached.c <<'SOURCE'
#include <stdlib.h>
void ebl_closebackend(void *backend) {}
void __libdwfl_seterrno(int error) {}
int __libdwfl_relocate_value(void) { abort(); }
SOURCE
    compile_archive dw "${flags[@]}" -- libdw/*.c libdwelf/*.c lib/error.c unreached.c
    install_headers . libelf/{libelf,gelf}.h libdw/dwarf.h
    install_headers elfutils libdw/{libdw,known-dwarf}.h libdwelf/libdwelf.h version.h
}
