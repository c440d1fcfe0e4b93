# shellcheck shell=bash disable=SC2034
# The demanglers only. libiberty is part of GCC and has no release of its own.
version=20250315
sha256=5b510b5e0918dcb00a748900103365a00411855f202089ff81dc5ef99d8beeaa
pool=libi/libiberty/libiberty_$version.orig.tar.xz
licence='LGPL-2.1-or-later; cp-demangle.c is GPL-2.0-or-later with unlimited permission to link'
notices=libiberty/COPYING.LIB
hot=yes

build() {
    compile_archive iberty -DHAVE_{STDLIB,STRING,LIMITS,ALLOCA,UNISTD}_H -DHAVE_DECL_BASENAME=1 \
        -Iinclude -- libiberty/{cp-demangle,rust-demangle,d-demangle,cplus-dem,safe-ctype}.c \
        libiberty/{xmalloc,xstrdup,xexit}.c
    # libiberty.h would otherwise declare a basename() that conflicts with the C library's.
    sed -i '1i #define HAVE_DECL_BASENAME 1' include/libiberty.h
    install_headers . include/{demangle,libiberty,ansidecl}.h
}
