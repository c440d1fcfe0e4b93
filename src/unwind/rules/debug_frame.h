/* Loads a copy of a file's .debug_frame, without inflating its other debug sections. */
#pragma once

#include <elfutils/libdw.h>

#include "symbols/elf/elf_image.h"

struct debug_frame {
    Dwarf_CFI *cfi; /* NULL if the file has no readable .debug_frame */

    Dwarf *dwarf;
    Elf *elf;
    struct buffer file;
};

/* Zero *frame first, and always close it. `image` may be NULL: `cfi` then stays NULL. */
void debug_frame_open(const struct elf_image *image, struct debug_frame *frame);
void debug_frame_close(struct debug_frame *frame);
