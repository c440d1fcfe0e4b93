/* An ELF file's DWARF, made ready for lines and inlining. A zeroed one is closed. */
#pragma once

#include <elfutils/libdw.h>

#include "kernel/work.h"
#include "symbols/elf/elf_image.h"

/* A compressed section. `bytes` and `size` are for its inflated contents. */
struct packed_section {
    Elf_Scn *section;
    struct cursor stream; /* in zlib's format */
    void *bytes;
    size_t size;
    struct libdeflate_decompressor *state;
    bool is_deferred; /* libdw has `bytes` already, but they are yet to be inflated */
    bool is_inflated;
};

struct dwarf_file {
    bool is_whole;     /* set it before opening, to keep the locations of variables too */
    bool defers_lines; /* likewise, to leave .debug_line packed until dwarf_file_lines */
    Elf *elf;          /* a mapping of its own, in which sections are inflated and relocated */
    int descriptor;    /* the file's, plus one; 0 for none. dwarf_file_open closes it */
    char *copy;        /* instead of a mapping, for an image that is not a file */
    VEC(struct packed_section) packed;
    struct work inflating; /* a job for each of `packed` */
    Dwarf *dwarf;
    struct cursor entries;     /* .debug_info */
    struct cursor lines;       /* read it with dwarf_file_lines */
    struct cursor unit_ranges; /* .debug_aranges */
    uint64_t code_start;       /* the lowest address of any code */
};

/* Optional: starts to inflate the sections on other threads, so `file` must no longer move. */
int dwarf_file_begin(struct dwarf_file *file, const struct elf_image *image, struct error *err);

/*
 * Opens the DWARF. It calls dwarf_file_begin unless the caller has, and waits until the sections
 * are inflated. If either function fails, the only valid call is dwarf_file_close.
 */
int dwarf_file_open(struct dwarf_file *file, const struct elf_image *image, struct error *err);

/* Returns .debug_line. With `defers_lines`, call this before asking libdw for any file's name. */
struct cursor dwarf_file_lines(struct dwarf_file *file);

void dwarf_file_close(struct dwarf_file *file);
