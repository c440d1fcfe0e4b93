/*
 * Reads little-endian foreign bytes within bounds. A read past the end gives zero and sets
 * `overrun`, which stays set, so a parser reads a whole structure and checks once.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* Code that is built for size calls the copies in cursor.c. */
#ifndef CURSOR_INLINE
#define CURSOR_INLINE inline
#endif

struct cursor {
    const uint8_t *next;
    size_t left;
    bool overrun;
};

CURSOR_INLINE struct cursor cursor_over(const void *bytes, size_t size)
{
    return (struct cursor){bytes, size, false};
}

/* Steps over `size` bytes and returns their start, or NULL if they are not all there. */
CURSOR_INLINE const void *cursor_take(struct cursor *cursor, uint64_t size)
{
    const uint8_t *start = cursor->next;

    if (size > cursor->left) {
        cursor->overrun = true;
        cursor->left = 0;
        return NULL;
    }
    if (size)
        cursor->next += size;
    cursor->left -= (size_t)size;
    return start;
}

CURSOR_INLINE const void *cursor_take_array(struct cursor *cursor, uint64_t count, size_t item_size)
{
    uint64_t size;

    return cursor_take(cursor, __builtin_mul_overflow(count, item_size, &size) ? UINT64_MAX : size);
}

/*
 * Steps over `size` bytes and returns a cursor over them. If they are not all there, the new cursor
 * is empty, and both cursors have `overrun` set.
 */
CURSOR_INLINE struct cursor cursor_slice(struct cursor *cursor, uint64_t size)
{
    const uint8_t *start = cursor_take(cursor, size);

    return (struct cursor){start, start ? (size_t)size : 0, cursor->overrun};
}

/* The builtin compiles to one load, aligned or not. */
#define CURSOR_READER(name, type)                              \
    CURSOR_INLINE type name(struct cursor *cursor)             \
    {                                                          \
        const void *bytes = cursor_take(cursor, sizeof(type)); \
        type value = 0;                                        \
        if (bytes)                                             \
            __builtin_memcpy(&value, bytes, sizeof(value));    \
        return value;                                          \
    }
CURSOR_READER(cursor_u8, uint8_t)
CURSOR_READER(cursor_u16, uint16_t)
CURSOR_READER(cursor_u32, uint32_t)
CURSOR_READER(cursor_u64, uint64_t)

/*
 * Steps over a NUL-terminated string, and returns it without copying it. If the NUL is missing,
 * returns "" and sets `overrun`.
 */
CURSOR_INLINE const char *cursor_string(struct cursor *cursor)
{
    size_t length = cursor->left ? strnlen((const char *)cursor->next, cursor->left) : 0;
    const char *text = cursor_take(cursor, (uint64_t)length + 1);

    return text ? text : "";
}

/*
 * Reads a 32-bit size, then a string that is padded to that size. If those bytes are all there but
 * hold no NUL, returns "" without setting `overrun`.
 */
CURSOR_INLINE const char *cursor_sized_string(struct cursor *cursor)
{
    struct cursor text = cursor_slice(cursor, cursor_u32(cursor));

    return cursor_string(&text);
}

/* Reads what buffer_put_varint writes. */
CURSOR_INLINE uint64_t cursor_varint(struct cursor *cursor)
{
    unsigned byte = cursor_u8(cursor);
    uint64_t value = byte;

    for (unsigned shift = 7; byte & 0x80; shift += 7) {
        byte = cursor_u8(cursor);
        value ^= shift < 64 ? (uint64_t)(byte ^ 1) << shift : 0; /* the 1 clears the last mark */
    }
    return value;
}

/* A signed LEB128 number: the highest bit that is stored gives the sign. */
CURSOR_INLINE int64_t cursor_signed_varint(struct cursor *cursor)
{
    size_t left = cursor->left;
    uint64_t value = cursor_varint(cursor);
    size_t bits = 7 * (left - cursor->left);

    return (int64_t)(bits && bits < 64 && value >> (bits - 1) ? value | UINT64_MAX << bits : value);
}

/* Zigzag form has the sign in bit 0, so that a small negative number makes a short varint. */
static inline uint64_t zigzag_encode(uint64_t value)
{
    return value << 1 ^ -(value >> 63);
}

static inline uint64_t zigzag_decode(uint64_t zigzag)
{
    return zigzag >> 1 ^ -(zigzag & 1);
}
