#include "kernel/proc/loaded_elf.h"

#include <elf.h>
#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/cursor.h"
#include "base/io/memory_file.h"
#include "base/memory.h"
#include "kernel/proc/process_memory.h"

#define LARGEST_COPY (64 * MIB)

enum {
    HEADERS_SIZE = 2048, /* the file header, and the program headers that follow it */
    SEGMENT_LIMIT = 16,
    CHUNK_SIZE = 16 * 1024,
    COMPARED_SIZE = 1024,
};

struct segment {
    uint64_t offset, address, size;
    uint32_t type, flags;
};

struct layout {
    _Alignas(Elf64_Ehdr) uint8_t headers[HEADERS_SIZE];
    bool is_wide;
    struct segment segments[SEGMENT_LIMIT]; /* PT_LOAD and PT_DYNAMIC */
    size_t count;
};

static uint64_t take_word(struct cursor *cursor, bool is_wide)
{
    return is_wide ? cursor_u64(cursor) : cursor_u32(cursor);
}

static struct segment take_segment(struct cursor *cursor, bool is_wide)
{
    struct segment segment = {.type = cursor_u32(cursor)};

    if (is_wide)
        segment.flags = cursor_u32(cursor);
    segment.offset = take_word(cursor, is_wide);
    segment.address = take_word(cursor, is_wide);
    take_word(cursor, is_wide); /* the physical address */
    segment.size = take_word(cursor, is_wide);
    take_word(cursor, is_wide); /* the size in memory */
    if (!is_wide)
        segment.flags = cursor_u32(cursor);
    take_word(cursor, is_wide); /* the alignment */
    return segment;
}

/* libelf wants a whole file, and this is only its start. */
static bool parse_headers(struct layout *layout)
{
    const Elf64_Ehdr *wide = (const void *)layout->headers;
    const Elf32_Ehdr *narrow = (const void *)layout->headers;
    struct cursor cursor = cursor_over(layout->headers, sizeof(layout->headers));

    if (memcmp(layout->headers, ELFMAG, SELFMAG) != 0)
        return false;
    layout->is_wide = layout->headers[EI_CLASS] == ELFCLASS64;
    cursor_take(&cursor, layout->is_wide ? wide->e_phoff : narrow->e_phoff);
    for (unsigned left = layout->is_wide ? wide->e_phnum : narrow->e_phnum; left; left--) {
        struct segment segment = take_segment(&cursor, layout->is_wide);

        if ((segment.type == PT_LOAD || segment.type == PT_DYNAMIC) &&
            layout->count < SEGMENT_LIMIT)
            layout->segments[layout->count++] = segment;
    }
    return layout->count && !cursor.overrun;
}

/* The section headers were never loaded. */
static void forget_sections(struct layout *layout)
{
    Elf64_Ehdr *wide = (void *)layout->headers;
    Elf32_Ehdr *narrow = (void *)layout->headers;

    if (layout->is_wide)
        wide->e_shoff = wide->e_shnum = wide->e_shstrndx = 0;
    else
        narrow->e_shoff = narrow->e_shnum = narrow->e_shstrndx = 0;
}

/* glibc adds the load bias to the addresses in the dynamic section. */
static void unrelocate(uint8_t *entries, size_t size, bool is_wide, uint64_t bias)
{
    size_t word_size = is_wide ? 8 : 4;
    struct cursor cursor = cursor_over(entries, size);

    while (cursor.left >= 2 * word_size) {
        take_word(&cursor, is_wide);

        uint64_t address = take_word(&cursor, is_wide) - bias;

        if (address < LARGEST_COPY)
            memcpy(entries + size - cursor.left - word_size, &address, word_size);
    }
}

static bool copy_segment(int tid, const struct layout *layout, const struct segment *segment,
                         uint64_t bias, int fd)
{
    uint8_t chunk[CHUNK_SIZE];

    for (uint64_t done = 0; done < segment->size; done += sizeof(chunk)) {
        size_t size = (size_t)MIN(segment->size - done, sizeof(chunk));

        if (process_memory_read(tid, bias + segment->address + done, chunk, size) != size)
            return false;
        if (segment->type == PT_DYNAMIC)
            unrelocate(chunk, size, layout->is_wide, bias);
        if (pwrite(fd, chunk, size, (off_t)(segment->offset + done)) != (ssize_t)size)
            return false;
    }
    return true;
}

static bool copy_segments(int tid, const struct layout *layout, uint64_t base, int fd)
{
    uint64_t bias = base - (layout->segments[0].address - layout->segments[0].offset);
    uint64_t file_size = 0;

    for (const struct segment *each = layout->segments; each < layout->segments + layout->count;
         each++) {
        bool is_variables = each->type == PT_LOAD && (each->flags & (PF_W | PF_X)) == PF_W;

        if (each->offset > LARGEST_COPY || each->size > LARGEST_COPY - each->offset ||
            (!is_variables && !copy_segment(tid, layout, each, bias, fd)))
            return false;
        file_size = MAX(file_size, each->offset + each->size);
    }
    return pwrite(fd, layout->headers, sizeof(Elf64_Ehdr), 0) == sizeof(Elf64_Ehdr) &&
           ftruncate(fd, (off_t)file_size) == 0;
}

int loaded_elf_copy(int tid, uint64_t base)
{
    struct layout layout = {0};

    if (!process_memory_read(tid, base, layout.headers, sizeof(layout.headers)) ||
        !parse_headers(&layout))
        return -ENOEXEC;
    forget_sections(&layout);

    int fd = memory_file_create("loaded-elf");

    if (fd < 0)
        return -errno;
    /* A fixed mtime makes two copies of a file count as the same version. */
    if (copy_segments(tid, &layout, base, fd) && futimens(fd, (struct timespec[2]){0}) == 0)
        return fd;
    close(fd);
    return -EIO;
}

/* Zeros prove nothing: they are both padding and fresh memory. */
static bool holds_file_bytes(int tid, int fd, struct loaded_range range)
{
    uint8_t in_memory[COMPARED_SIZE], in_file[COMPARED_SIZE];
    size_t size = (size_t)MIN(range.end - range.start, COMPARED_SIZE);

    return process_memory_read(tid, range.start, in_memory, size) == size &&
           pread(fd, in_file, size, (off_t)range.file_offset) == (ssize_t)size &&
           memcmp(in_memory, in_file, size) == 0 &&
           (in_file[0] || memcmp(in_file, in_file + 1, size - 1) != 0);
}

static bool find_code_at_bias(int tid, int fd, const struct layout *layout, uint64_t bias,
                              struct loaded_range *memory)
{
    const uint64_t page_size = SYSTEM_PAGE_SIZE;

    for (const struct segment *code = layout->segments; code < layout->segments + layout->count;
         code++) {
        uint64_t start = bias + code->address;
        struct loaded_range shared = {MAX(start, memory->start),
                                      MIN(start + code->size, memory->end), code->offset};

        shared.file_offset += shared.start - start;
        if (!(code->flags & PF_X) || shared.start >= shared.end ||
            !holds_file_bytes(tid, fd, shared))
            continue;
        *memory = (struct loaded_range){shared.start & -page_size, ALIGN_UP(shared.end, page_size),
                                        shared.file_offset & -page_size};
        return true;
    }
    return false;
}

bool loaded_elf_find_code(int tid, int fd, struct loaded_range mapped, struct loaded_range *memory)
{
    struct layout layout = {0};

    if (pread(fd, layout.headers, sizeof(layout.headers), 0) <= 0 || !parse_headers(&layout))
        return false;
    /* Segments can share a page of the file, so the mapping may be of any of them. */
    for (const struct segment *each = layout.segments; each < layout.segments + layout.count;
         each++) {
        uint64_t bias = mapped.start - mapped.file_offset - (each->address - each->offset);

        if (find_code_at_bias(tid, fd, &layout, bias, memory))
            return true;
    }
    return false;
}
