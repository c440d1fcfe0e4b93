/* Where to look for binaries and names: the user's options, and what the program can read. */
#pragma once

#include <stdbool.h>

#include "base/vec.h"

/* Lines and inlining, which only perch-host links. */
struct debug_reader;

/* A zeroed one is valid. Each path is the value of its option, or NULL. */
struct symbol_sources {
    const char *sysroot;
    string_vec symbol_trees;                   /* --symbols: folders or single files */
    const char *sysroot_origin, *trees_origin; /* the variable or file behind a default, or NULL */
    const char *kallsyms;
    const char *vmlinux;
    const struct debug_reader *debug_reader; /* may be NULL */
    bool is_live; /* the samples are being taken here and now: trust this kernel and its JIT maps */
    bool skips_running_kernel; /* do not load /proc/kallsyms, for lack of memory */
};
