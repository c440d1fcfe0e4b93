/* How the symbolizer reaches DWARF and compressed files, which only perch-host can read. */
#pragma once

#include "symbols/files/module_files.h"

struct debug_info;
struct file_search;

/* A line of source, and the inlined function that holds the line. */
struct source_frame {
    const char *function;   /* NULL in the outermost frame, whose function is the symbol */
    const char *file;       /* not clean text; NULL if unknown */
    unsigned line;          /* 0 if unknown */
    const char *parameters; /* as in struct symbol; only symbolizer_source sets it */
};

typedef VEC(struct source_frame) source_frame_vec;

/* How much of DWARF is wanted. Each level costs more than the last, and includes it. */
enum source_detail {
    DETAIL_NONE,
    DETAIL_INLINES, /* the inlined functions at an address, with no files or lines */
    DETAIL_LINES,
};

struct debug_reader {
    /* Decompresses an xz-compressed ELF file from memory. `path` is only a label. */
    int (*inflate_elf)(const void *bytes, size_t size, const char *path, struct elf_image **image,
                       struct error *err);

    /* Decompresses a .ko.xz, .ko.zst or .ko.gz file, going by `path`. `fd` stays open. */
    int (*inflate_kernel_module)(int fd, const char *path, struct elf_image **image,
                                 struct error *err);

    /*
     * Starts to inflate the DWARF on other threads. Returns NULL if there is nothing to inflate, or
     * on failure. Pass any other result to `open` or to `close`. `find` may still ask for more than
     * `detail`.
     */
    struct debug_info *(*begin)(const struct module_files *files, enum source_detail detail);

    /*
     * Opens the DWARF or Go line tables, or returns NULL. Problems go into `files->remarks`.
     * `begun` is NULL or the result of `begin`; this takes it over, even on failure.
     */
    struct debug_info *(*open)(struct module_files *files, struct file_search *search,
                               struct debug_info *begun);
    void (*close)(struct debug_info *info);

    /*
     * Appends the frames at an ELF address, innermost first; none if nothing is known. An inlined
     * function's name is mangled, or NULL if unknown. The strings live until `close`.
     */
    void (*find)(struct debug_info *info, uint64_t address, enum source_detail detail,
                 source_frame_vec *frames);
};

extern const struct debug_reader host_debug_reader;
