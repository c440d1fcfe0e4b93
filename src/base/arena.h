/* Many small allocations that are freed together. A zeroed arena is empty. */
#pragma once

#include <stdarg.h>

#include "base/memory.h"

struct arena {
    struct arena_block *blocks;
    char *next;
    size_t left;
};

/* Zeroed, and aligned to 8 bytes. */
void *arena_alloc(struct arena *arena, size_t size) NEVER_NULL;

/* The copy is followed by a NUL byte. */
void *arena_copy(struct arena *arena, const void *bytes, size_t size) NEVER_NULL;
char *arena_string(struct arena *arena, const char *text) NEVER_NULL;
char *arena_format(struct arena *arena, const char *format, ...) PRINTF_LIKE(2) NEVER_NULL;
char *arena_vformat(struct arena *arena, const char *format, va_list arguments)
    __attribute__((format(printf, 2, 0))) NEVER_NULL;

/* In a variadic function: arena_format with the arguments that follow `format`. */
#define ARENA_FORMAT_ARGUMENTS(arena, format)                   \
    ({                                                          \
        va_list arguments_;                                     \
        va_start(arguments_, format);                           \
        char *text_ = arena_vformat(arena, format, arguments_); \
        va_end(arguments_);                                     \
        text_;                                                  \
    })

/* Invalidates every allocation, but keeps the newest block of memory for reuse. */
void arena_reset(struct arena *arena);

void arena_free(struct arena *arena);
