#include "symbols/files/module_files.h"

#include "base/text.h"

enum {
    REMARKS_LIMIT = 8
};

/* A binary states its offsets, where a debug file only implies them. */
bool module_files_address(const struct module_files *files, uint64_t offset, uint64_t *address)
{
    const struct elf_image *image = files->binary ?: files->debug;

    if (!image)
        return false;
    if (!module_kind_is_kernel(files->kind))
        return elf_image_address_of(image, offset, address);
    *address = offset - files->kernel_shift;
    return elf_image_segment_at(image, *address) != NULL;
}

bool module_files_offset(const struct module_files *files, uint64_t address, uint64_t *offset)
{
    const struct elf_image *image = files->binary ?: files->debug;

    if (!image)
        return false;
    if (!module_kind_is_kernel(files->kind))
        return elf_image_offset_of(image, address, offset);
    *offset = address + files->kernel_shift;
    return elf_image_segment_at(image, address) != NULL;
}

void module_files_note_attempt(struct module_files *files, const char *path, const char *refusal)
{
    vec_push(&files->attempts,
             (struct file_attempt){arena_string(&files->arena, path),
                                   refusal ? arena_string(&files->arena, refusal) : NULL});
}

void module_files_remark(struct module_files *files, const char *format, ...)
{
    if (files->remarks.count == REMARKS_LIMIT)
        return;
    const char *text = ARENA_FORMAT_ARGUMENTS(&files->arena, format);
    if (!string_vec_has(&files->remarks, text))
        vec_push(&files->remarks, text);
}

void module_files_close_images(struct module_files *files)
{
    if (files->debug != files->binary)
        elf_image_close(files->debug);
    elf_image_close(files->binary);
    files->binary = files->debug = NULL;
}

void module_files_free(struct module_files *files)
{
    module_files_close_images(files);
    vec_free(&files->attempts);
    vec_free(&files->remarks);
    arena_free(&files->arena);
}
