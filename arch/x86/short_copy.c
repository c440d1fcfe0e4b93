/*
 * x86-64 programs link with --wrap for these. musl's use string instructions, which take longer to
 * start than most of perch's copies need, and go backwards one byte at a time.
 */
#include <stddef.h>
#include <stdint.h>

enum {
    BLOCK = 16,
    LONGEST_SHORT_COPY = 512
};

void *__real_memcpy(void *, const void *, size_t);
void *__real_memmove(void *, const void *, size_t);
void *__wrap_memcpy(char *to, const char *from, size_t size);
void *__wrap_memmove(char *to, const char *from, size_t size);

/* Copies from `part` to twice `part` bytes, as two pieces that may overlap. */
#define COPY_ENDS(part)                                                   \
    do {                                                                  \
        __builtin_memcpy(to, from, part);                                 \
        __builtin_memcpy(to + size - (part), from + size - (part), part); \
    } while (0)

void *__wrap_memcpy(char *to, const char *from, size_t size)
{
    if (size > LONGEST_SHORT_COPY)
        return __real_memcpy(to, from, size);
    if (size >= BLOCK) {
        for (size_t done = BLOCK; done < size - BLOCK; done += BLOCK)
            __builtin_memcpy(to + done, from + done, BLOCK);
        COPY_ENDS(BLOCK);
    } else if (size >= 8) {
        COPY_ENDS(8);
    } else if (size >= 4) {
        COPY_ENDS(4);
    } else if (size) {
        to[size / 2] = from[size / 2];
        COPY_ENDS(1);
    }
    return to;
}

void *__wrap_memmove(char *to, const char *from, size_t size)
{
    char block[BLOCK];

    if ((uintptr_t)to - (uintptr_t)from >= size)
        return __real_memmove(to, from, size);
    for (; size >= BLOCK; size -= BLOCK) {
        __builtin_memcpy(block, from + size - BLOCK, BLOCK);
        __builtin_memcpy(to + size - BLOCK, block, BLOCK);
    }
    while (size--)
        to[size] = from[size];
    return to;
}
