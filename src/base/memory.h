/*
 * Allocation that never fails. When memory runs out, the program says so, runs the actions of
 * base/cleanup.h and exits with status 1. A capture stays readable up to its last flush. Check a
 * size from a file against a limit before allocating it. Release with free().
 */
#pragma once

#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/macros.h"

#define NEVER_NULL __attribute__((returns_nonnull))

#define SYSTEM_PAGE_SIZE ((size_t)getpagesize())

/* As calloc: the memory is zeroed. */
void *memory_alloc(size_t count, size_t size) NEVER_NULL;
/* As reallocarray: added bytes are not zeroed. */
void *memory_resize(void *memory, size_t count, size_t size) NEVER_NULL;

/* The copy is followed by a NUL byte. */
void *memory_copy(const void *bytes, size_t size) NEVER_NULL;
char *string_copy(const char *text) NEVER_NULL;
char *string_format(const char *format, ...) PRINTF_LIKE(1) NEVER_NULL;
char *string_vformat(const char *format, va_list arguments)
    __attribute__((format(printf, 1, 0))) NEVER_NULL;

/* Checks a library's allocation: returns `memory`, or exits as out of memory if it is NULL. */
void *memory_check(void *memory) NEVER_NULL;

static inline void memory_free_at(void *variable)
{
    free(*(void **)variable);
}

/* Calls free() on a local pointer, VEC or buffer at the end of its scope. Always initialise it. */
#define AUTO_FREE __attribute__((cleanup(memory_free_at)))

/* Passes a local struct's address to `function` when it leaves its scope. */
#define AUTO_FREE_WITH(function) __attribute__((cleanup(function)))
