/* Lines and inlined calls from Go's table, for a program without DWARF. */
#pragma once

#include "symbols/debug_reader.h"
#include "symbols/elf/go_table.h"

struct go_lines {
    struct go_table table;
    uint64_t funcdata_start; /* 0 if inlined calls cannot be read, as before Go 1.18 */
};

/*
 * Returns false if `image` is NULL, has no Go table, or fails elf_image_is_from_file. There is
 * nothing to close.
 */
bool go_lines_open(const struct elf_image *image, struct go_lines *lines);

/* Appends the frames at an ELF address, innermost first. */
void go_lines_find(const struct go_lines *lines, uint64_t address, source_frame_vec *frames);
