/* The files that were found for a module, and a log of the search. */
#pragma once

#include "symbols/elf/elf_image.h"

struct file_attempt {
    const char *path;    /* not clean text */
    const char *refusal; /* a phrase; NULL if there is no such file */
};

struct module_files {
    struct elf_image *binary; /* holds the code; or NULL */
    struct elf_image *debug;  /* the best for names and DWARF; may be `binary`; or NULL */
    bool is_unverified;       /* taken on trust: the capture has no build-id or code hash */

    enum module_kind kind;
    uint64_t kernel_shift; /* for the kernel: a runtime address minus its ELF address */

    const char *name_list;             /* the kallsyms or JIT map in use, or NULL */
    VEC(struct file_attempt) attempts; /* the paths that were tried and not used */
    string_vec remarks;                /* what a file in use lacks: phrases, not clean text */
    struct arena arena;
};

/* Convert between module offsets and ELF addresses. False without a file, or outside it. */
bool module_files_address(const struct module_files *files, uint64_t offset, uint64_t *address);
bool module_files_offset(const struct module_files *files, uint64_t address, uint64_t *offset);

/* `refusal` is NULL if there is no such file. Both are copied. */
void module_files_note_attempt(struct module_files *files, const char *path, const char *refusal);

/* Adds a remark, unless it is a duplicate or there are too many. */
void module_files_remark(struct module_files *files, const char *format, ...) PRINTF_LIKE(2);

void module_files_close_images(struct module_files *files);
void module_files_free(struct module_files *files);
