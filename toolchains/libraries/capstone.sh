# shellcheck shell=bash disable=SC2034
version=5.0.7
sha256=6427a724726d161d1e05fb49fff8cd0064f67836c04ffca3c11d6d859e719caa
pool=c/capstone/capstone_$version.orig.tar.gz
upstream=https://github.com/capstone-engine/capstone/archive/refs/tags/$version.tar.gz
licence='BSD-3-Clause AND NCSA'
notices='LICENSE.TXT LICENSE_LLVM.TXT'
hot=yes

build() {
    # Two linear searches take half the time of an A64 instruction. Make them skip ahead.
    sed -i '/for(int i = 0; i < OpToSize; i++){/a \
        while (i + 16 < OpToSize && OpToPatterns[i + 16].Opcode <= opcode) i += 16;\
        if (OpToPatterns[i].Opcode > opcode) break;' arch/AArch64/AArch64GenAsmWriter.inc
    sed -i '/^arm64_insn AArch64_map_insn/,/^}/{
        s/unsigned int i;/&\n\tstatic _Atomic unsigned short firsts[256];/
        s/for(i = 1;/for(i = firsts[*name \& 255] ?: 1;/
        s/if (!strcmp.*/if (*name != *insn_name_maps[i]) continue;\
            if (!firsts[*name \& 255]) firsts[*name \& 255] = i;\
            if (name[1] != insn_name_maps[i][1]) continue;\n&/
    }' arch/AArch64/AArch64Mapping.c
    compile_archive capstone -O2 -DCAPSTONE_USE_SYS_DYN_MEM -DCAPSTONE_HAS_{ARM,ARM64,X86} \
        -Iinclude -- ./*.c arch/{ARM,AArch64,X86}/*.c
    install_headers capstone include/capstone/*.h
}
