#include "symbols/host/compressed_elf.h"

#include <lzma.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <zstd.h>

#include "base/io/embedded.h"
#include "base/number.h"
#include "base/text.h"

/* All of this is allocated at once, since untouched pages cost nothing. */
#define INFLATED_SIZE_LIMIT (256 * MIB)

/* Returns the size that it wrote, or 0 if the bytes are damaged or inflate to too much. */
typedef size_t inflater(const void *bytes, size_t size, void *out);

static size_t inflate_xz(const void *bytes, size_t size, void *out)
{
    uint64_t memory_limit = INFLATED_SIZE_LIMIT;
    size_t taken = 0, written = 0;

    return lzma_stream_buffer_decode(&memory_limit, 0, NULL, bytes, &taken, size, out, &written,
                                     INFLATED_SIZE_LIMIT) == LZMA_OK
               ? written
               : 0;
}

static size_t inflate_zstd(const void *bytes, size_t size, void *out)
{
    size_t written = ZSTD_decompress(out, INFLATED_SIZE_LIMIT, bytes, size);

    return ZSTD_isError(written) ? 0 : written;
}

static size_t inflate_gzip(const void *bytes, size_t size, void *out)
{
    return embedded_unpack(bytes, size, out, INFLATED_SIZE_LIMIT);
}

static int inflate_elf(inflater *inflate_into, const void *bytes, size_t size, const char *path,
                       struct elf_image **image, struct error *err)
{
    AUTO_FREE void *inflated = memory_resize(NULL, INFLATED_SIZE_LIMIT, 1);
    size_t inflated_size = inflate_into(bytes, size, inflated);

    if (!inflated_size)
        return error_set(err, ENOEXEC, "damaged, or larger than %s when inflated",
                         format_size(INFLATED_SIZE_LIMIT).text);
    return elf_image_from_memory(inflated, inflated_size, path, image, err);
}

int compressed_elf_from_xz(const void *bytes, size_t size, const char *path,
                           struct elf_image **image, struct error *err)
{
    return inflate_elf(inflate_xz, bytes, size, path, image, err);
}

int compressed_elf_open(int fd, const char *path, struct elf_image **image, struct error *err)
{
    inflater *inflate_into = text_ends_with(path, ".xz")    ? inflate_xz
                             : text_ends_with(path, ".zst") ? inflate_zstd
                                                            : inflate_gzip;
    struct stat file;
    void *bytes = fstat(fd, &file) < 0
                      ? MAP_FAILED
                      : mmap(NULL, (size_t)file.st_size, PROT_READ, MAP_PRIVATE, fd, 0);

    if (bytes == MAP_FAILED)
        return error_os(err, errno, "read it");

    int status = inflate_elf(inflate_into, bytes, (size_t)file.st_size, path, image, err);

    munmap(bytes, (size_t)file.st_size);
    return status;
}
