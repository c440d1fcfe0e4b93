# shellcheck shell=bash disable=SC2034
# What libdw needs from the rest of elfutils: each ABI's default call-frame rules. libebl would
# supply them only together with its tables for every CPU that elfutils knows.
# shellcheck source=toolchains/libraries/elfutils.sh
. "$TOOLCHAINS/libraries/elfutils.sh"
hot='' depends=elfutils notices=''

build() {
    define_macros _GNU_SOURCE HAVE_ERR_H HAVE_DECL_{MEMPCPY,MEMRCHR,REALLOCARRAY} >config.h
    echo '#include <eu-config.h>' >>config.h
    cat >backend.c <<'SOURCE'
#include <config.h>
#include <libeblP.h>
#include <stdlib.h>

typedef int abi_cfi(Ebl *, Dwarf_CIE *);
abi_cfi aarch64_abi_cfi, arm_abi_cfi, i386_abi_cfi, x86_64_abi_cfi;

/* libdw treats the handle as opaque, so it can be the function itself. */
Ebl *ebl_openbackend(Elf *elf)
{
    GElf_Ehdr header;

    switch (gelf_getehdr(elf, &header) ? header.e_machine : EM_NONE) {
    case EM_AARCH64: return (Ebl *)aarch64_abi_cfi;
    case EM_ARM: return (Ebl *)arm_abi_cfi;
    case EM_386: return (Ebl *)i386_abi_cfi;
    case EM_X86_64: return (Ebl *)x86_64_abi_cfi;
    default: return NULL;
    }
}

int ebl_abi_cfi(Ebl *ebl, Dwarf_CIE *rules) { return ((abi_cfi *)ebl)(NULL, rules); }
void ebl_closebackend(Ebl *ebl) {}

/* dwelf_elf_gnu_build_id calls these only on behalf of libdwfl. */
void __libdwfl_seterrno(int error) {}
int __libdwfl_relocate_value(void) { abort(); }
SOURCE
    compile_archive ebl -DHAVE_CONFIG_H -I. -Ilib -Ilibelf -Ilibdw -Ilibebl -Ilibasm -Ilibdwelf -- \
        backend.c backends/{aarch64,arm,i386,x86_64}_cfi.c lib/error.c
}
