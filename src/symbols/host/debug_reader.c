#include <errno.h>
#include <lzma.h>

#include "symbols/host/debug_info.h"

#define INFLATED_SIZE_LIMIT (256 * MIB)
#define STEP_SIZE (256 * KIB)

static int inflate_elf(const void *bytes, size_t size, const char *path, struct elf_image **image,
                       struct error *err)
{
    lzma_stream stream = {.next_in = bytes, .avail_in = size};
    lzma_ret result = lzma_stream_decoder(&stream, INFLATED_SIZE_LIMIT, 0);
    struct buffer inflated = {0};
    int status;

    while (result == LZMA_OK && inflated.size < INFLATED_SIZE_LIMIT) {
        stream.next_out = buffer_extend(&inflated, STEP_SIZE);
        stream.avail_out = STEP_SIZE;
        result = lzma_code(&stream, LZMA_FINISH);
        inflated.size -= stream.avail_out;
    }
    lzma_end(&stream);
    if (result == LZMA_STREAM_END)
        status = elf_image_from_memory(inflated.bytes, inflated.size, path, image, err);
    else
        status = error_set(err, EBADMSG, result == LZMA_OK ? "too large" : "damaged");
    buffer_free(&inflated);
    return status;
}

const struct debug_reader host_debug_reader = {
    .inflate_elf = inflate_elf,
    .open = debug_info_open,
    .close = debug_info_close,
    .find = debug_info_find,
};
