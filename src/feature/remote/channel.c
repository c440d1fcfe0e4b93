#include "feature/remote/channel.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "base/cursor.h"

enum {
    READ_SIZE = 64 * 1024
};

void message_append(struct buffer *out, enum message_type type, const void *bytes, size_t size)
{
    buffer_put_u32(out, type);
    buffer_put_u32(out, (uint32_t)size);
    buffer_put(out, bytes, size);
}

uint64_t message_number(const struct message *message)
{
    uint64_t number = 0;

    memcpy(&number, message->bytes, MIN(message->size, sizeof(number)));
    return number;
}

bool inbox_fill(struct inbox *inbox, int fd)
{
    struct buffer *bytes = &inbox->bytes;

    if (inbox->taken) {
        bytes->size -= inbox->taken;
        memmove(bytes->bytes, bytes->bytes + inbox->taken, bytes->size);
        inbox->taken = 0;
    }

    ssize_t count = read(fd, buffer_extend(bytes, READ_SIZE), READ_SIZE);

    bytes->size -= READ_SIZE - (size_t)MAX(count, 0);
    return count > 0 || (count < 0 && (errno == EINTR || errno == EAGAIN));
}

int inbox_take(struct inbox *inbox, struct message *message)
{
    size_t left = inbox->bytes.size - inbox->taken;

    if (left < MESSAGE_HEADER_SIZE)
        return 0;

    struct cursor cursor = cursor_over(inbox->bytes.bytes + inbox->taken, left);

    message->type = cursor_u32(&cursor);
    message->size = cursor_u32(&cursor);
    message->bytes = cursor.next;
    if (!message->type || message->type >= MESSAGE_TYPE_COUNT || message->size > MESSAGE_MAX_SIZE)
        return -EPROTO;
    if (message->size > cursor.left)
        return 0;
    inbox->taken += MESSAGE_HEADER_SIZE + message->size;
    return 1;
}

const char *inbox_take_line(struct inbox *inbox)
{
    size_t left = inbox->bytes.size - inbox->taken;
    char *line = left ? (char *)inbox->bytes.bytes + inbox->taken : NULL;
    char *end = line ? memchr(line, '\n', left) : NULL;

    if (!end)
        return NULL;
    *end = '\0';
    inbox->taken += (size_t)(end - line) + 1;
    return line;
}

struct number_text program_identity(const struct buffer *contents)
{
    return format_short("%zx-%08lx", contents->size, crc32_z(0, contents->bytes, contents->size));
}
