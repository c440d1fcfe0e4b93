/*
 * libdw gets a copy of the section in an ELF file of its own, for two reasons. Given the real file,
 * it inflates every debug section. And it believes the entries of functions that the linker
 * dropped, which start at address 0 and can cover the live code of a position-independent file.
 */
#include "unwind/rules/debug_frame.h"

#include "capture/limits.h"

static const char section_names[] = "\0.debug_frame\0.shstrtab";

enum {
    FRAME_NAME = 1,
    NAMES_NAME = 14,
    NAMES_OFFSET = 256, /* past the file's header and three section headers, of either class */
    FRAME_OFFSET = NAMES_OFFSET + sizeof(section_names),
};

#define WRITE_HEADERS(bits, image, file)                                    \
    do {                                                                    \
        Elf##bits##_Ehdr header = {.e_type = ET_EXEC,                       \
                                   .e_machine = (image)->arch->elf_machine, \
                                   .e_version = EV_CURRENT,                 \
                                   .e_shoff = sizeof(header),               \
                                   .e_ehsize = sizeof(header),              \
                                   .e_shentsize = sizeof(Elf##bits##_Shdr), \
                                   .e_shnum = 3,                            \
                                   .e_shstrndx = 2};                        \
        Elf##bits##_Shdr sections[3] = {                                    \
            [1] = {FRAME_NAME, SHT_PROGBITS, .sh_offset = FRAME_OFFSET,     \
                   .sh_size = (file)->size - FRAME_OFFSET},                 \
            [2] = {NAMES_NAME, SHT_STRTAB, .sh_offset = NAMES_OFFSET,       \
                   .sh_size = sizeof(section_names)},                       \
        };                                                                  \
        memcpy(header.e_ident, (image)->bytes, EI_NIDENT);                  \
        memcpy((file)->bytes, &header, sizeof(header));                     \
        memcpy((file)->bytes + sizeof(header), sections, sizeof(sections)); \
    } while (0)

static Elf_Data *inflated_section(const struct elf_image *image)
{
    struct elf_section section;
    GElf_Chdr compression;

    if (!elf_image_section(image, ".debug_frame", &section)) {
        if (!elf_image_section(image, ".zdebug_frame", &section))
            return NULL;
        elf_compress_gnu(section.handle, 0, 0); /* fails if that was done before */
    } else if (gelf_getchdr(section.handle, &compression) &&
               (compression.ch_size > LIMIT_SECTION_SIZE ||
                elf_compress(section.handle, 0, 0) < 0)) {
        return NULL;
    }
    return elf_rawdata(section.handle, NULL);
}

/* Gives the entries of dropped functions a length of 0, which libdw skips. */
static void disable_dropped_entries(const struct elf_image *image, uint8_t *bytes, size_t size)
{
    static const uint8_t zeros[8];
    Elf_Data data = {.d_buf = bytes, .d_size = size, .d_type = ELF_T_BYTE};
    size_t word_size = image->arch->word_size;
    Dwarf_CFI_Entry entry;

    for (Dwarf_Off offset = 0, next;
         dwarf_next_cfi(image->bytes, &data, false, offset, &next, &entry) == 0 && next > offset;
         offset = next) {
        if (!dwarf_cfi_cie_p(&entry) && entry.fde.end - entry.fde.start >= 2 * (long)word_size &&
            entry.fde.start[0] <= 1 && memcmp(entry.fde.start + 1, zeros, word_size - 1) == 0)
            memset(bytes + (entry.fde.start - bytes) + word_size, 0, word_size);
    }
}

void debug_frame_open(const struct elf_image *image, struct debug_frame *frame)
{
    Elf_Data *data = image ? inflated_section(image) : NULL;
    struct buffer *file = &frame->file;

    if (!data || !data->d_buf)
        return;
    memset(buffer_extend(file, NAMES_OFFSET), 0, NAMES_OFFSET);
    buffer_put(file, section_names, sizeof(section_names));
    buffer_put(file, data->d_buf, data->d_size);
    if (gelf_getclass(image->elf) == ELFCLASS32)
        WRITE_HEADERS(32, image, file);
    else
        WRITE_HEADERS(64, image, file);
    disable_dropped_entries(image, file->bytes + FRAME_OFFSET, data->d_size);

    frame->elf = elf_memory((char *)file->bytes, file->size);
    frame->dwarf = frame->elf ? dwarf_begin_elf(frame->elf, DWARF_C_READ, NULL) : NULL;
    frame->cfi = dwarf_getcfi(frame->dwarf);
}

void debug_frame_close(struct debug_frame *frame)
{
    dwarf_end(frame->dwarf);
    elf_end(frame->elf);
    buffer_free(&frame->file);
    *frame = (struct debug_frame){0};
}
