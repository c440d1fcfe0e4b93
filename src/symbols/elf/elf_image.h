/* A little-endian ELF file for one of our architectures, mapped read-only, with no descriptor. */
#pragma once

#include <gelf.h>

#include "arch/arch.h"
#include "arch/binaries.h"
#include "base/cursor.h"
#include "base/error.h"
#include "capture/module.h"

/* A PT_LOAD; or, in a kernel module, a section of code at its distance from the load address. */
struct elf_segment {
    uint64_t address; /* an ELF address */
    uint64_t offset;  /* in the file that ran; inferred if this is only its debug file */
    uint64_t size;    /* without .bss, except in a debug file */
    bool is_code;
    size_t section;       /* its index, in a kernel module */
    uint64_t memory_size; /* with .bss; 0 in a kernel module */
};

/* Callers may read these fields, but must not change them. */
struct elf_image {
    Elf *elf;
    const uint8_t *bytes;
    size_t size;
    char *path; /* where it was found; not clean text */

    const struct arch_ops *arch;
    unsigned type;  /* e_type; ET_REL is treated as a kernel module */
    uint64_t entry; /* an ELF address, with its mode bits; 0 if there is none */
    struct build_id build_id;
    bool has_code; /* false for a separate debug file */
    bool is_go;
    VEC(struct elf_segment) segments;

    bool is_mapped; /* `bytes` is an mmap of the file */
    void *copy;     /* owns `bytes` after elf_image_from_memory; else NULL */
};

/*
 * The caller may close `fd` at once. Any thread may call this. It installs a SIGBUS handler, so
 * that a file that is later truncated reads as zeros. DWARF is read by opening `path` again.
 */
int elf_image_open(int fd, const char *path, struct elf_image **image, struct error *err);

/* Keeps its own copy of the bytes. */
int elf_image_from_memory(const void *bytes, size_t size, const char *path,
                          struct elf_image **image, struct error *err);

/* Harmless on NULL. */
void elf_image_close(struct elf_image *image);

/* Drops the file's resident pages, which fault in again when needed. Harmless on NULL. */
void elf_image_release_pages(const struct elf_image *image);

/* Frees libelf's data and the resident pages. The image may then only be resumed or closed. */
void elf_image_suspend(struct elf_image *image);
void elf_image_resume(struct elf_image *image);

/* A hash of the code that survives strip, or 0 if there is no code. Reads all of the code. */
uint64_t elf_image_code_hash(const struct elf_image *image);

/* These convert between file offsets and ELF addresses. False outside the segments. */
bool elf_image_address_of(const struct elf_image *image, uint64_t offset, uint64_t *address);
bool elf_image_offset_of(const struct elf_image *image, uint64_t address, uint64_t *offset);

/* The segment that holds an ELF address, or NULL. */
const struct elf_segment *elf_image_segment_at(const struct elf_image *image, uint64_t address);

/* The bytes from an ELF address to the end of its segment; empty if the file lacks them. */
struct code elf_image_code_at(const struct elf_image *image, uint64_t address);
struct cursor elf_image_cursor_at(const struct elf_image *image, uint64_t address);

struct elf_section {
    Elf_Scn *handle;
    const char *name;
    GElf_Shdr header;
    const uint8_t *bytes; /* as stored, so perhaps compressed; NULL if the file lacks them */
    size_t size;
};

/* Moves `section` to the next one, even an empty one. Zero it first. False after the last. */
bool elf_image_next_section(const struct elf_image *image, struct elf_section *section);

/* These set *section, by name or by index. False if it is missing or has no bytes in the file. */
bool elf_image_section(const struct elf_image *image, const char *name,
                       struct elf_section *section);
bool elf_image_section_at(const struct elf_image *image, size_t index, struct elf_section *section);

/* Sets *header to the first of a type such as PT_GNU_EH_FRAME. False if there is none. */
bool elf_image_program_header(const struct elf_image *image, unsigned type, GElf_Phdr *header);

bool elf_image_has_dwarf(const struct elf_image *image);

/* Whether the file has line numbers, in DWARF or in Go's pclntab. */
static inline bool elf_image_has_lines(const struct elf_image *image)
{
    return elf_image_has_dwarf(image) || (image->is_go && image->has_code);
}

/* Whether the path ends in .ko.xz, .ko.zst or .ko.gz. */
bool kernel_module_is_compressed(const char *path);

/* False for an image made from memory, unless it is an inflated kernel module. */
static inline bool elf_image_is_from_file(const struct elf_image *image)
{
    return !image->copy || kernel_module_is_compressed(image->path);
}
