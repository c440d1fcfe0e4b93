#include "symbols/host/dwarf_file.h"

#include <elfutils/libdwelf.h>
#include <libdeflate.h>
#include <unistd.h>

#include "base/text.h"
#include "symbols/elf/elf_symbols.h"
#include "symbols/files/rooted_file.h"

/* Where the parts of a kernel module go that have no known place: far from those that have one. */
#define UNPLACED_ADDRESS 0x70000000

/* The most that the format can shrink anything by. */
#define DEFLATE_RATIO_LIMIT 1032
#define ZSTD_RATIO_LIMIT 32768

/* "info" for .debug_info or .zdebug_info; NULL for a section that is not DWARF. */
static const char *dwarf_part(const char *name)
{
    if (!text_starts_with(name, ".debug_") && !text_starts_with(name, ".zdebug_"))
        return NULL;
    return strchr(name, '_') + 1;
}

static bool is_needed(const struct dwarf_file *file, const char *part)
{
    static const char *const variable_parts[] = {"loc", "loclists", "types"};
    static const char *const parts[] = {"info", "abbrev",      "line",   "line_str", "str",
                                        "addr", "str_offsets", "ranges", "rnglists", "aranges"};

    return part &&
           (text_is_one_of(part, parts, COUNT_OF(parts)) ||
            (file->is_whole && text_is_one_of(part, variable_parts, COUNT_OF(variable_parts))));
}

/* The size of what an absolute relocation writes; 0 for the other kinds, which lines never use. */
static size_t relocation_size(const struct binary_ops *ops, unsigned type)
{
    return type == ops->absolute32 ? 4 : type && type == ops->absolute64 ? 8 : 0;
}

static uint64_t symbol_value(const struct elf_symbols *symbols, size_t index)
{
    struct elf_symbol symbol = {0};
    GElf_Shdr section;

    if (elf_symbols_get(symbols, index, &symbol))
        return symbol.address & ~symbols->image->arch->mode_bits;
    bool is_loaded =
        gelf_getshdr(elf_getscn(symbols->image->elf, symbol.entry.st_shndx), &section) &&
        (section.sh_flags & SHF_ALLOC);
    return is_loaded ? UNPLACED_ADDRESS : symbol.entry.st_value;
}

static void relocate(const struct elf_symbols *symbols, const struct elf_section *relocations,
                     Elf_Data *target)
{
    Elf_Data *data = elf_getdata(relocations->handle, NULL);
    GElf_Rela relocation;

    for (int i = 0; target && target->d_buf && elf_relocation_get(data, i, &relocation); i++) {
        size_t size =
            relocation_size(symbols->image->arch->binaries, GELF_R_TYPE(relocation.r_info));
        uint64_t value = (uint64_t)relocation.r_addend;

        if (!size || target->d_size < size || relocation.r_offset > target->d_size - size)
            continue;
        char *field = (char *)target->d_buf + relocation.r_offset;
        if (relocations->header.sh_type == SHT_REL)
            memcpy(&value, field, size);
        value += symbol_value(symbols, GELF_R_SYM(relocation.r_info));
        memcpy(field, &value, size);
    }
}

/* A kernel module is not linked, so its DWARF does not yet hold its addresses and offsets. */
static void relocate_sections(struct dwarf_file *file, const struct elf_image *image)
{
    struct elf_section section = {0}, target;
    struct elf_symbols symbols;

    if (!elf_symbols_open(image, SHT_SYMTAB, &symbols))
        return;
    while (elf_image_next_section(image, &section)) {
        if ((section.header.sh_type == SHT_RELA || section.header.sh_type == SHT_REL) &&
            elf_image_section_at(image, section.header.sh_info, &target) &&
            is_needed(file, dwarf_part(target.name)))
            relocate(&symbols, &section,
                     elf_rawdata(elf_getscn(file->elf, section.header.sh_info), NULL));
    }
}

/* False if a damaged header names an impossible size, all of which libelf would allocate. */
static bool plan_inflation(struct dwarf_file *file, Elf_Scn *own, const struct elf_section *section)
{
    struct cursor stream = cursor_over(section->bytes, section->size);
    GElf_Chdr header;

    if (!(section->header.sh_flags & SHF_COMPRESSED) || !elf_rawdata(own, NULL) ||
        !gelf_getchdr(own, &header))
        return true;

    /* zlib's format goes to libdeflate: libelf would take a sixth of a report's time. */
    bool is_zlib = header.ch_type == ELFCOMPRESS_ZLIB;
    if (header.ch_size / (is_zlib ? DEFLATE_RATIO_LIMIT : ZSTD_RATIO_LIMIT) > section->size)
        return false;
    if (!is_zlib) {
        elf_compress(own, 0, 0);
        return true;
    }
    cursor_take(&stream, gelf_fsize(file->elf, ELF_T_CHDR, 1, EV_CURRENT));

    /* Allocate here: a worker thread would get a new heap, whose pages the kernel must clear. */
    vec_push(&file->packed,
             (struct packed_section){own, stream, malloc(header.ch_size), header.ch_size,
                                     .state = memory_check(libdeflate_alloc_decompressor()),
                                     .is_deferred = file->defers_lines &&
                                                    strcmp(section->name, ".debug_line") == 0});
    return true;
}

static void inflate_section(void *context, size_t index)
{
    struct packed_section *packed = &((struct dwarf_file *)context)->packed.items[index];

    packed->is_inflated =
        packed->bytes && !packed->is_deferred &&
        libdeflate_zlib_decompress(packed->state, packed->stream.next, packed->stream.left,
                                   packed->bytes, packed->size, NULL) == LIBDEFLATE_SUCCESS;
}

/* Replaces the section's raw data, which is what libdw and find_part read. */
static void install_section(const struct packed_section *packed)
{
    Elf_Data *data = elf_rawdata(packed->section, NULL);
    GElf_Shdr header;

    if (!(packed->is_inflated || (packed->is_deferred && packed->bytes)) ||
        !gelf_getshdr(packed->section, &header))
        return;
    data->d_buf = packed->bytes;
    data->d_type = ELF_T_BYTE;
    data->d_size = header.sh_size = packed->size;
    header.sh_flags &= ~(uint64_t)SHF_COMPRESSED;
    gelf_update_shdr(packed->section, &header);
}

/* libdw would inflate every section that it knows, and variables' locations are the largest. */
static void prepare_section(struct dwarf_file *file, struct elf_section *section)
{
    Elf_Scn *own = elf_getscn(file->elf, elf_ndxscn(section->handle));
    const char *part = dwarf_part(section->name);

    if ((section->header.sh_flags & SHF_EXECINSTR) && section->header.sh_addr < file->code_start)
        file->code_start = section->header.sh_addr;
    if (!part || !own)
        return;
    if (!is_needed(file, part) || !plan_inflation(file, own, section)) {
        section->header.sh_type = SHT_NOBITS;
        gelf_update_shdr(own, &section->header);
    }
}

static struct cursor find_part(Elf *elf, const struct elf_image *image, const char *part)
{
    struct elf_section section = {0};
    Elf_Data *data = NULL;

    while (!data && elf_image_next_section(image, &section)) {
        if (strcmp(dwarf_part(section.name) ?: "", part) == 0)
            data = elf_rawdata(elf_getscn(elf, elf_ndxscn(section.handle)), NULL);
    }
    return data && data->d_buf ? cursor_over(data->d_buf, data->d_size) : cursor_over(NULL, 0);
}

int dwarf_file_begin(struct dwarf_file *file, const struct elf_image *image, struct error *err)
{
    if (image->copy) {
        file->copy = memory_copy(image->bytes, image->size);
        file->elf = elf_memory(file->copy, image->size);
    } else {
        /* libdw learns from the descriptor where to look for split DWARF. */
        int fd = rooted_file_open("", image->path, NULL, err);

        if (fd < 0)
            return fd;
        file->descriptor = fd + 1;
        file->elf = elf_begin(fd, ELF_C_READ_MMAP_PRIVATE, NULL);
    }

    struct elf_section section = {0};
    const void *id;
    size_t size = 0;
    ssize_t id_size = dwelf_elf_gnu_build_id(file->elf, &id);
    struct build_id build_id = build_id_from(id, id_size > 0 ? (size_t)id_size : 0);

    if (!elf_rawfile(file->elf, &size) || size != image->size ||
        !build_id_equal(&build_id, &image->build_id))
        return error_set(err, ESTALE, "it changed while it was being read");
    file->code_start = UINT64_MAX;
    file->defers_lines &= image->type != ET_REL; /* its lines are relocated with the rest */
    while (elf_image_next_section(image, &section))
        prepare_section(file, &section);
    file->inflating = (struct work){inflate_section, file, .count = file->packed.count};
    work_start(&file->inflating);
    return 0;
}

static void close_descriptor(struct dwarf_file *file)
{
    if (!file->descriptor)
        return;
    elf_cntl(file->elf, ELF_C_FDDONE);
    close(file->descriptor - 1);
    file->descriptor = 0;
}

int dwarf_file_open(struct dwarf_file *file, const struct elf_image *image, struct error *err)
{
    int status = file->inflating.is_done ? 0 : dwarf_file_begin(file, image, err);

    if (status)
        return status;
    work_finish(&file->inflating, false);
    vec_each (packed, &file->packed)
        install_section(packed);
    elf_image_release_pages(image);
    if (image->type == ET_REL)
        relocate_sections(file, image);
    file->dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
    close_descriptor(file);
    if (!file->dwarf)
        return error_set(err, EBADMSG, "%s", dwarf_errmsg(-1));
    file->entries = find_part(file->elf, image, "info");
    file->lines = find_part(file->elf, image, "line");
    file->unit_ranges = find_part(file->elf, image, "aranges");
    return 0;
}

struct cursor dwarf_file_lines(struct dwarf_file *file)
{
    struct packed_section *packed = vec_find(each, &file->packed, each->is_deferred && each->bytes);

    if (packed) {
        packed->is_deferred = false;
        inflate_section(file, (size_t)(packed - file->packed.items));
        if (!packed->is_inflated)
            memset(packed->bytes, 0, packed->size);
    }
    return file->lines;
}

void dwarf_file_close(struct dwarf_file *file)
{
    work_finish(&file->inflating, true);
    close_descriptor(file);
    dwarf_end(file->dwarf);
    elf_end(file->elf);
    free(file->copy);
    vec_each (packed, &file->packed) {
        free(packed->bytes);
        libdeflate_free_decompressor(packed->state);
    }
    vec_free(&file->packed);
    *file = (struct dwarf_file){0};
}
