/* A growing array of bytes, for building records and text. A zeroed buffer is empty. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/macros.h"

struct buffer {
    uint8_t *bytes;
    size_t size; /* may be lowered, to reuse the memory */
    size_t capacity;
};

/* Always reallocates, to hold at least `more` further bytes and a NUL. `size` does not change. */
void buffer_make_room(struct buffer *buffer, size_t more);

/* Appends `size` unset bytes, and returns their start. Any append may move the contents. */
__attribute__((returns_nonnull)) inline void *buffer_extend(struct buffer *buffer, size_t size)
{
    if (size >= buffer->capacity - buffer->size)
        buffer_make_room(buffer, size);
    buffer->size += size;
    return buffer->bytes + buffer->size - size;
}

void buffer_put(struct buffer *buffer, const void *bytes, size_t size);
void buffer_put_u32(struct buffer *buffer, uint32_t value);
void buffer_put_u64(struct buffer *buffer, uint64_t value);

/* Seven bits a byte, the lowest first, as in LEB128 and protobuf. */
void buffer_put_varint(struct buffer *buffer, uint64_t value);

/* Appends the text and its NUL. */
void buffer_put_string(struct buffer *buffer, const char *text);

/* Appends the text without a NUL. */
void buffer_put_text(struct buffer *buffer, const char *text);
#define buffer_put_literal(buffer, text) \
    __builtin_memcpy(buffer_extend(buffer, sizeof(text) - 1), "" text, sizeof(text) - 1)
void buffer_print(struct buffer *buffer, const char *format, ...) PRINTF_LIKE(2);

/* Appends zeros up to a multiple of `alignment`, a power of two. */
void buffer_pad(struct buffer *buffer, size_t alignment);

/* The contents as a string, good until the next append. */
char *buffer_text(struct buffer *buffer) __attribute__((returns_nonnull));

void buffer_free(struct buffer *buffer);
