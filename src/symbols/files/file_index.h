/* An index of the ELF files in some folders, by build-id or code hash. A zeroed one is empty. */
#pragma once

#include "symbols/elf/elf_image.h"

struct indexed_file {
    const char *path;
    struct build_id build_id;
    uint64_t code_hash; /* of a file without a build-id */
};

struct file_index {
    VEC(struct indexed_file) files;
    struct arena arena;
};

/*
 * Adds an ELF file, or those below a folder in name order, without object files and .git. Below it,
 * links to folders are never followed, and links to files only with `follows_links`. What cannot be
 * read is skipped. A compressed kernel module is listed by its path alone.
 */
void file_index_add(struct file_index *index, const char *path, bool follows_links);

void file_index_free(struct file_index *index);
