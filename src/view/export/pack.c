#include "view/export/pack.h"

#include <zlib.h>

#include "base/memory.h"

enum {
    GZIP_WRAPPER = 16,
    MEMORY_LEVEL = 8,
    PIECE_SIZE = 1 << 20
};

void pack_gzip(struct buffer *buffer, const struct buffer *plain)
{
    z_stream stream = {.next_in = plain->bytes};
    int status = deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, MAX_WBITS + GZIP_WRAPPER,
                              MEMORY_LEVEL, Z_DEFAULT_STRATEGY);

    /* With these settings, only memory can be lacking. */
    memory_check(status == Z_OK ? &stream : NULL);
    while (status == Z_OK) {
        size_t left = plain->size - stream.total_in;

        stream.avail_in = (uInt)MIN(left, PIECE_SIZE);
        stream.next_out = buffer_extend(buffer, PIECE_SIZE);
        stream.avail_out = PIECE_SIZE;
        status = deflate(&stream, left <= PIECE_SIZE ? Z_FINISH : Z_NO_FLUSH);
        buffer->size -= stream.avail_out;
    }
    deflateEnd(&stream);
}
