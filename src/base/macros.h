/* Small helpers that all layers use: array sizes, MIN and MAX, alignment, units, prefetching. */
#pragma once

#include <stddef.h>
#include <sys/param.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

/* In a variadic function: prints the arguments after `format` into the array `text`, cut to fit. */
#define FORMAT_ARGUMENTS(text, format)                     \
    do {                                                   \
        va_list arguments_;                                \
        va_start(arguments_, format);                      \
        vsnprintf(text, sizeof(text), format, arguments_); \
        va_end(arguments_);                                \
    } while (0)

/* `alignment` is a power of two. */
#define ALIGN_UP(value, alignment) (((value) + ((alignment)-1)) & ~((typeof(value))(alignment)-1))

#define NS_PER_US 1000ULL
#define NS_PER_MS 1000000ULL
#define NS_PER_S 1000000000ULL
#define KIB 1024ULL
#define MIB (1024ULL * 1024)
#define CACHE_LINE_SIZE 64 /* assumed, not read from the CPU */

/* Starts to load what will be read soon. Any address will do. */
static inline void prefetch(const void *bytes, size_t size)
{
    for (size_t i = 0; i < size; i += CACHE_LINE_SIZE)
        __builtin_prefetch((const char *)bytes + i);
}
