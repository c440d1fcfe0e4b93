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
 * Adds the ELF file at `path`, or those below that folder in name order. Skips .git, build inputs
 * such as *.o, and unreadable files. Inside a folder it never follows links to folders, and follows
 * links to files only with `follows_links`. A compressed kernel module gets only a `path`.
 */
void file_index_add(struct file_index *index, const char *path, bool follows_links);

void file_index_free(struct file_index *index);
