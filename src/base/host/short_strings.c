/*
 * perch-host links with --wrap, so that all its code comes here. musl's own routines take dozens of
 * cycles to start, or go byte by byte, and most of what a report copies or compares is short.
 */
#include <stddef.h>
#include <stdint.h>

enum {
    LONGEST_SHORT_SIZE = 512
};

typedef char chunk __attribute__((vector_size(16)));

void *__real_memcpy(void *to, const void *from, size_t size);
void *__real_memset(void *to, int byte, size_t size);
void *__real_memmove(void *to, const void *from, size_t size);
void *__wrap_memcpy(void *to, const void *from, size_t size);
void *__wrap_memmove(void *to, const void *from, size_t size);
void *__wrap_memset(void *to, int byte, size_t size);
int __wrap_memcmp(const void *left, const void *right, size_t size);

/* Copies a piece from each end. The two may overlap. */
#define COPY_ENDS(to, from, size, piece) \
    (__builtin_memcpy(to, from, piece),  \
     __builtin_memcpy((to) + (size) - (piece), (from) + (size) - (piece), piece))

/* With a `step` of 0 it repeats the first chunk. */
static inline void *copy_short(char *to, const char *from, size_t size, size_t step)
{
    const char *end = from + (step ? size : sizeof(chunk));

    if (size >= sizeof(chunk)) {
        for (size_t done = 0; done + sizeof(chunk) < size; done += sizeof(chunk), from += step)
            __builtin_memcpy(to + done, from, sizeof(chunk));
        __builtin_memcpy(to + size - sizeof(chunk), end - sizeof(chunk), sizeof(chunk));
    } else if (size >= 8) {
        COPY_ENDS(to, from, size, 8);
    } else if (size >= 4) {
        COPY_ENDS(to, from, size, 4);
    } else if (size) {
        COPY_ENDS(to, from, size, 1);
        to[size / 2] = from[size / 2];
    }
    return to;
}

void *__wrap_memcpy(void *to, const void *from, size_t size)
{
    return size > LONGEST_SHORT_SIZE ? __real_memcpy(to, from, size)
                                     : copy_short(to, from, size, sizeof(chunk));
}

void *__wrap_memmove(void *to, const void *from, size_t size)
{
    char copy[LONGEST_SHORT_SIZE];

    return size > sizeof(copy) ? __real_memmove(to, from, size)
                               : __wrap_memcpy(to, __wrap_memcpy(copy, from, size), size);
}

void *__wrap_memset(void *to, int byte, size_t size)
{
    chunk bytes = (chunk){0} + (char)byte;

    return size > LONGEST_SHORT_SIZE ? __real_memset(to, byte, size)
                                     : copy_short(to, (const char *)&bytes, size, 0);
}

int __wrap_memcmp(const void *left, const void *right, size_t size)
{
    const uint8_t *ours = left, *theirs = right;
    size_t same = 0;

    for (uint64_t one, other; same + sizeof(one) <= size; same += sizeof(one)) {
        __builtin_memcpy(&one, ours + same, sizeof(one));
        __builtin_memcpy(&other, theirs + same, sizeof(other));
        if (one != other)
            break;
    }
    while (same < size && ours[same] == theirs[same])
        same++;
    return same < size ? ours[same] - theirs[same] : 0;
}
