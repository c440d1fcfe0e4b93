#include "symbols/elf/section_inflate.h"

#include <zlib.h>
#include <zstd.h>

#include "base/text.h"
#include "capture/limits.h"

#ifndef ELFCOMPRESS_ZSTD
#define ELFCOMPRESS_ZSTD 2
#endif

static bool inflate_whole(unsigned type, struct cursor stream, void *out, size_t size)
{
    uLongf filled = size;

    if (type == ELFCOMPRESS_ZSTD)
        return ZSTD_decompress(out, size, stream.next, stream.left) == size;
    return type == ELFCOMPRESS_ZLIB && uncompress(out, &filled, stream.next, stream.left) == Z_OK &&
           filled == size;
}

struct cursor elf_section_inflate(const struct elf_image *image, const struct elf_section *section,
                                  void **owned)
{
    struct cursor stream = cursor_over(section->bytes, section->size);
    GElf_Chdr header = {0};

    *owned = NULL;
    if (text_starts_with(section->name, ".zdebug_")) { /* GNU's older form */
        cursor_take(&stream, strlen("ZLIB"));
        header = (GElf_Chdr){ELFCOMPRESS_ZLIB, .ch_size = __builtin_bswap64(cursor_u64(&stream))};
    } else if (section->header.sh_flags & SHF_COMPRESSED) {
        gelf_getchdr(section->handle, &header);
        cursor_take(&stream, gelf_fsize(image->elf, ELF_T_CHDR, 1, EV_CURRENT));
    } else {
        return stream;
    }
    if (header.ch_size && header.ch_size <= LIMIT_SECTION_SIZE)
        *owned = malloc((size_t)header.ch_size);
    if (*owned && inflate_whole(header.ch_type, stream, *owned, (size_t)header.ch_size))
        return cursor_over(*owned, (size_t)header.ch_size);
    free(*owned);
    *owned = NULL;
    return (struct cursor){0};
}
