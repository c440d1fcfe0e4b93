/*
 * Allocation that does not return failure. When memory runs out the program says so and exits with
 * status 1, undoing what base/cleanup.h lists; a capture is readable up to its last flush. Check a
 * size that comes from a file against a limit before allocating it. Release with free().
 */
#pragma once

#include <stddef.h>
#include <stdlib.h>

#include "base/macros.h"

#define NEVER_NULL __attribute__((returns_nonnull))

/* Zeroed. */
void *memory_alloc(size_t count, size_t size) NEVER_NULL;
void *memory_resize(void *memory, size_t count, size_t size) NEVER_NULL;

/* Followed by a NUL byte. */
void *memory_copy(const void *bytes, size_t size) NEVER_NULL;
char *string_copy(const char *text) NEVER_NULL;
char *string_format(const char *format, ...) PRINTF_LIKE(1) NEVER_NULL;

/* For what a library allocated: exits as above on NULL. */
void *memory_check(void *memory) NEVER_NULL;

static inline void memory_free_at(void *variable)
{
    free(*(void **)variable);
}

/* Frees a local pointer when it leaves its scope. */
#define AUTO_FREE __attribute__((cleanup(memory_free_at)))
