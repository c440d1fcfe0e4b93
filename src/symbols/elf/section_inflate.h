/* Compressed sections. libelf would write to their headers, and an image is mapped read-only. */
#pragma once

#include "symbols/elf/elf_image.h"

/*
 * Returns a section's contents, or an empty cursor if they are damaged or too large. If it has to
 * inflate them, it sets *owned to memory that the caller must free. Otherwise it sets it to NULL.
 */
struct cursor elf_section_inflate(const struct elf_image *image, const struct elf_section *section,
                                  void **owned);
