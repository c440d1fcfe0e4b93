#include "base/memory.h"

#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/cleanup.h"

void *memory_check(void *memory)
{
    static _Thread_local bool is_exiting;

    if (memory)
        return memory;

    /* exit flushes memory streams, which allocate. A second exit would never return. */
    if (is_exiting)
        _exit(1);
    is_exiting = true;
    cleanup_hold();
    fprintf(stderr, "%s: out of memory\n  Free some, or raise the limit that `ulimit -v` shows.\n",
            program_invocation_short_name);
    exit(1);
}

void *memory_alloc(size_t count, size_t size)
{
    return memory_check(calloc(count ? count : 1, size ? size : 1));
}

void *memory_resize(void *memory, size_t count, size_t size)
{
    size_t total;

    return memory_check(__builtin_mul_overflow(count, size, &total) ? NULL
                                                                    : realloc(memory, total ?: 1));
}

void *memory_copy(const void *bytes, size_t size)
{
    char *copy = memory_check(malloc(size + 1));

    if (size)
        memcpy(copy, bytes, size);
    copy[size] = '\0';
    return copy;
}

char *string_copy(const char *text)
{
    return memory_copy(text, strlen(text));
}

char *string_vformat(const char *format, va_list arguments)
{
    char *text;

    return memory_check(vasprintf(&text, format, arguments) < 0 ? NULL : text);
}

char *string_format(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    char *text = string_vformat(format, arguments);
    va_end(arguments);
    return text;
}
