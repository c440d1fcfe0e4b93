/* The libraries that a file is linked with, where this machine's loader is likely to find them. */
#pragma once

#include "symbols/elf/elf_image.h"

/* Appends a real path, in `arena`, for each DT_NEEDED that is found. It does not recurse. */
void needed_libraries(const struct elf_image *image, struct arena *arena, string_vec *paths);
