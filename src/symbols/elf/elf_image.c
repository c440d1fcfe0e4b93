#include "symbols/elf/elf_image.h"

#include <elfutils/libdwelf.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "base/cleanup.h"
#include "base/text.h"

/* A file that is cut short while we have it mapped reads as zeros, and so as a damaged one. */
static void replace_lost_page(int number, siginfo_t *fault, void *context)
{
    uintptr_t page_size = SYSTEM_PAGE_SIZE;
    char *page = (char *)fault->si_addr - ((uintptr_t)fault->si_addr & (page_size - 1));

    (void)context;
    if (fault->si_code == BUS_ADRERR &&
        mmap(page, page_size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == page)
        return;
    cleanup_die(number);
}

static const uint8_t *file_range(const struct elf_image *image, uint64_t offset, uint64_t size)
{
    return offset <= image->size && size <= image->size - offset ? image->bytes + offset : NULL;
}

static bool section_is_code(const struct elf_section *section)
{
    const uint64_t flags = SHF_ALLOC | SHF_EXECINSTR;

    return (section->header.sh_flags & flags) == flags;
}

static bool holds_code(const struct elf_image *image)
{
    struct elf_section section = {0};
    bool has_sections = false;

    while (elf_image_next_section(image, &section)) {
        if (section_is_code(&section) && section.size)
            return true;
        has_sections = true;
    }
    return !has_sections;
}

/* Looks for Go's sections, then for its linker's note, which survives without sections. */
static bool is_made_by_go(const struct elf_image *image)
{
    static const char note[] = "\4\0\0\0Go\0"; /* its type, and its owner */
    struct elf_section section = {0};
    GElf_Phdr header;

    while (elf_image_next_section(image, &section)) {
        if (text_ends_with(section.name, ".gopclntab") || text_starts_with(section.name, ".go."))
            return true;
    }
    for (int i = 0; gelf_getphdr(image->elf, i, &header); i++) {
        const uint8_t *notes = file_range(image, header.p_offset, header.p_filesz);

        if (header.p_type == PT_NOTE && notes &&
            memmem(notes, (size_t)header.p_filesz, note, sizeof(note)))
            return true;
    }
    return false;
}

/*
 * A debug file keeps the segments' addresses but not their offsets. Those can be inferred: linkers
 * put each segment at the next offset that equals its address modulo its alignment.
 */
static void read_load_segments(struct elf_image *image)
{
    uint64_t end = 0;
    GElf_Phdr header;

    for (int i = 0; gelf_getphdr(image->elf, i, &header); i++) {
        if (header.p_type != PT_LOAD)
            continue;
        struct elf_segment segment = {.address = header.p_vaddr,
                                      .offset = header.p_offset,
                                      .size = header.p_filesz,
                                      .is_code = header.p_flags & PF_X,
                                      .memory_size = header.p_memsz};
        if (!image->has_code) {
            segment.offset = end + (header.p_align ? (header.p_vaddr - end) % header.p_align : 0);
            segment.size = header.p_memsz;
            end = segment.offset + segment.size;
        }
        vec_push(&image->segments, segment);
    }
}

/*
 * The kernel loads a module's resident code in the order of its sections. It sizes the PLT at load
 * time, so the address of any later section is unknown.
 */
static void lay_out_kernel_module(struct elf_image *image)
{
    struct elf_section section = {0};
    uint64_t end = 0;

    while (elf_image_next_section(image, &section) && strcmp(section.name, ".plt") != 0) {
        if (!section_is_code(&section) || text_starts_with(section.name, ".init"))
            continue;
        if (end && image->arch->binaries->realigns_module_sections)
            break;
        if (section.header.sh_addralign)
            end = ALIGN_UP(end, section.header.sh_addralign);
        vec_push(&image->segments,
                 (struct elf_segment){end, section.header.sh_offset, section.header.sh_size, true,
                                      .section = elf_ndxscn(section.handle)});
        end += section.header.sh_size;
    }
}

static int read_headers(struct elf_image *image, struct error *err)
{
    GElf_Ehdr header;
    const void *id;

    if (!image->elf)
        return error_set(err, ENOEXEC, "a damaged ELF file: %s", elf_errmsg(-1));
    image->bytes = (const uint8_t *)elf_rawfile(image->elf, &image->size);
    if (!image->bytes || image->size < sizeof(Elf64_Ehdr) ||
        memcmp(image->bytes, ELFMAG, SELFMAG) != 0)
        return error_set(err, ENOEXEC, "not an ELF file");
    if (image->bytes[EI_DATA] != ELFDATA2LSB)
        return error_set(err, ENOEXEC, "not a little-endian ELF file");
    if (!gelf_getehdr(image->elf, &header))
        return error_set(err, ENOEXEC, "a damaged ELF file: %s", elf_errmsg(-1));
    image->arch = arch_by_elf_machine(header.e_machine);
    if (!image->arch)
        return error_set(err, ENOEXEC, "for an unsupported CPU (ELF machine %u)", header.e_machine);
    image->type = header.e_type;
    image->entry = header.e_entry;
    image->has_code = holds_code(image);
    image->is_go = is_made_by_go(image);

    ssize_t id_size = dwelf_elf_gnu_build_id(image->elf, &id);
    if (id_size > 0)
        image->build_id = build_id_from(id, (size_t)id_size);
    if (image->type == ET_REL)
        lay_out_kernel_module(image);
    else
        read_load_segments(image);
    return 0;
}

static int take_elf(Elf *elf, void *copy, const char *path, struct elf_image **result,
                    struct error *err)
{
    struct elf_image *image = memory_alloc(1, sizeof(*image));

    *image = (struct elf_image){.elf = elf, .copy = copy, .path = string_copy(path)};
    int status = read_headers(image, err);
    if (status < 0)
        elf_image_close(image);
    *result = status < 0 ? NULL : image;
    return status;
}

int elf_image_open(int fd, const char *path, struct elf_image **image, struct error *err)
{
    struct sigaction on_truncation = {.sa_sigaction = replace_lost_page, .sa_flags = SA_SIGINFO};
    char magic[SELFMAG];
    struct stat status;

    *image = NULL;
    if (pread(fd, magic, SELFMAG, 0) != SELFMAG || memcmp(magic, ELFMAG, SELFMAG) != 0)
        return error_set(err, ENOEXEC, "not an ELF file");
    sigaction(SIGBUS, &on_truncation, NULL);
    elf_version(EV_CURRENT);

    /* The mapping is ours, so that it can outlast libelf's view of it. */
    size_t size = fstat(fd, &status) == 0 ? (size_t)MIN((uint64_t)status.st_size, SIZE_MAX) : 0;
    void *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);
    bool is_mapped = bytes != MAP_FAILED;
    Elf *elf = is_mapped ? elf_memory(bytes, size) : elf_begin(fd, ELF_C_READ, NULL);

    if (take_elf(elf, NULL, path, image, err) < 0) {
        if (is_mapped)
            munmap(bytes, size);
        return err->status;
    }
    (*image)->is_mapped = is_mapped;
    elf_cntl(elf, ELF_C_FDDONE);
    return 0;
}

int elf_image_from_memory(const void *bytes, size_t size, const char *path,
                          struct elf_image **image, struct error *err)
{
    char *copy = memory_copy(bytes, size);

    elf_version(EV_CURRENT);
    return take_elf(elf_memory(copy, size), copy, path, image, err);
}

void elf_image_close(struct elf_image *image)
{
    if (!image)
        return;
    elf_end(image->elf);
    if (image->is_mapped)
        munmap((void *)image->bytes, image->size);
    free(image->copy);
    vec_free(&image->segments);
    free(image->path);
    free(image);
}

void elf_image_release_pages(const struct elf_image *image)
{
    if (image && image->is_mapped)
        madvise((void *)image->bytes, image->size, MADV_DONTNEED);
}

void elf_image_suspend(struct elf_image *image)
{
    if (!image->is_mapped && !image->copy)
        return;
    elf_end(image->elf);
    image->elf = NULL;
    elf_image_release_pages(image);
}

void elf_image_resume(struct elf_image *image)
{
    if (!image->elf)
        image->elf = elf_memory((char *)image->bytes, image->size);
}

/* Captures store this hash, so it must never change. */
uint64_t elf_image_code_hash(const struct elf_image *image)
{
    uLong crc = 0, adler = 1;
    GElf_Ehdr header;

    if (!image->has_code || !gelf_getehdr(image->elf, &header))
        return 0;
    /* The first segment may hold the file's headers, which strip rewrites. */
    uint64_t headers_end = header.e_ehsize + (uint64_t)header.e_phnum * header.e_phentsize;
    vec_each (segment, &image->segments) {
        const uint8_t *code = file_range(image, segment->offset, segment->size);
        uint64_t skipped = segment->offset < headers_end ? headers_end - segment->offset : 0;

        if (!segment->is_code || !code || skipped >= segment->size)
            continue;
        crc = crc32_z(crc, code + skipped, (size_t)(segment->size - skipped));
        adler = adler32_z(adler, code + skipped, (size_t)(segment->size - skipped));
    }
    return crc == 0 && adler == 1 ? 0 : (uint64_t)crc << 32 | adler;
}

bool elf_image_address_of(const struct elf_image *image, uint64_t offset, uint64_t *address)
{
    vec_each (segment, &image->segments) {
        if (offset - segment->offset < segment->size) {
            *address = offset - segment->offset + segment->address;
            return true;
        }
    }
    return false;
}

const struct elf_segment *elf_image_segment_at(const struct elf_image *image, uint64_t address)
{
    return vec_find(segment, &image->segments, address - segment->address < segment->size);
}

bool elf_image_offset_of(const struct elf_image *image, uint64_t address, uint64_t *offset)
{
    const struct elf_segment *segment = elf_image_segment_at(image, address);

    if (segment)
        *offset = address - segment->address + segment->offset;
    return segment != NULL;
}

struct code elf_image_code_at(const struct elf_image *image, uint64_t address)
{
    const struct elf_segment *segment = elf_image_segment_at(image, address);

    if (!segment || !image->has_code || !file_range(image, segment->offset, segment->size))
        return (struct code){0};
    return (struct code){.bytes = image->bytes + segment->offset + (address - segment->address),
                         .size = (size_t)(segment->size - (address - segment->address))};
}

struct cursor elf_image_cursor_at(const struct elf_image *image, uint64_t address)
{
    struct code code = elf_image_code_at(image, address);

    return cursor_over(code.bytes, code.size);
}

static bool describe_section(const struct elf_image *image, Elf_Scn *handle,
                             struct elf_section *section)
{
    size_t names;

    *section = (struct elf_section){.handle = handle, .name = ""};
    if (!handle || !gelf_getshdr(handle, &section->header))
        return false;
    if (elf_getshdrstrndx(image->elf, &names) == 0)
        section->name = elf_strptr(image->elf, names, section->header.sh_name) ?: "";
    if (section->header.sh_type != SHT_NOBITS)
        section->bytes = file_range(image, section->header.sh_offset, section->header.sh_size);
    section->size = section->bytes ? (size_t)section->header.sh_size : 0;
    return true;
}

bool elf_image_next_section(const struct elf_image *image, struct elf_section *section)
{
    return describe_section(image, elf_nextscn(image->elf, section->handle), section);
}

bool elf_image_section(const struct elf_image *image, const char *name, struct elf_section *section)
{
    *section = (struct elf_section){0};
    while (elf_image_next_section(image, section)) {
        if (section->size && strcmp(section->name, name) == 0)
            return true;
    }
    return false;
}

bool elf_image_section_at(const struct elf_image *image, size_t index, struct elf_section *section)
{
    return describe_section(image, elf_getscn(image->elf, index), section) && section->size;
}

bool elf_image_program_header(const struct elf_image *image, unsigned type, GElf_Phdr *header)
{
    for (int i = 0; gelf_getphdr(image->elf, i, header); i++) {
        if (header->p_type == type)
            return true;
    }
    return false;
}

bool elf_image_has_dwarf(const struct elf_image *image)
{
    struct elf_section section;

    return elf_image_section(image, ".debug_info", &section) ||
           elf_image_section(image, ".zdebug_info", &section);
}

bool kernel_module_is_compressed(const char *path)
{
    return text_ends_with(path, ".ko.xz") || text_ends_with(path, ".ko.zst") ||
           text_ends_with(path, ".ko.gz");
}
