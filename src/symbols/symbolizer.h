/*
 * Names places in modules (see capture/module.h for what an offset is). It finds a module's files
 * when first asked, and never uses one whose identity differs. What it returns lives as long as it.
 */
#pragma once

#include "capture/capture.h"

/* Lines and inlining, which only perch-host links. */
struct debug_reader;

/* Where the user says that files are. A zeroed one is valid. */
struct symbol_sources {
    const char *sysroot;
    string_vec symbol_trees;
    const char *kallsyms;
    const char *vmlinux;
    const struct debug_reader *debug_reader; /* may be NULL */
};

struct symbolizer;

/* Fails if something that the user named cannot be read. Both arguments outlive it. */
int symbolizer_create(const struct symbol_sources *sources, struct capture *capture,
                      struct symbolizer **symbolizer, struct error *err);

/* Harmless on NULL. */
void symbolizer_destroy(struct symbolizer *symbolizer);

struct symbol {
    const char *name;     /* clean and demangled; never NULL: module+0x1234 if it has none */
    const char *raw_name; /* as the symbol table has it; NULL if it has none */
    uint64_t start;       /* an offset in the module */
    uint64_t size;        /* 0 if unknown */
};

struct symbol symbolizer_find(struct symbolizer *symbolizer, struct module *module,
                              uint64_t offset);

struct source_frame {
    const char *function; /* clean and demangled; NULL for the last, which is the symbol itself */
    const char *file;     /* not clean text; NULL if unknown */
    unsigned line;
};

/*
 * The line at `offset`, then the line of each call that inlined it, outwards. Returns how many: 0
 * without debug information. The array is good until the next call.
 */
size_t symbolizer_source(struct symbolizer *symbolizer, struct module *module, uint64_t offset,
                         const struct source_frame **frames);
