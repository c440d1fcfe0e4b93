#include "base/arena.h"

#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum {
    FIRST_BLOCK_SIZE = 1024,
    LARGEST_BLOCK_SIZE = 256 * 1024
};

struct arena_block {
    struct arena_block *previous;
    size_t size;
    uint64_t bytes[];
};

static void add_block(struct arena *arena, size_t needed)
{
    size_t size = arena->blocks ? 2 * arena->blocks->size : FIRST_BLOCK_SIZE;

    size = MAX(MIN(size, LARGEST_BLOCK_SIZE), needed);

    struct arena_block *block = memory_alloc(1, sizeof(*block) + size);

    block->previous = arena->blocks;
    block->size = size;
    *arena = (struct arena){block, (char *)block->bytes, size};
}

void *arena_alloc(struct arena *arena, size_t size)
{
    size = ALIGN_UP(size, 8);
    if (size > arena->left || !arena->next)
        add_block(arena, size);

    void *memory = arena->next;

    arena->next += size;
    arena->left -= size;
    return memory;
}

void *arena_copy(struct arena *arena, const void *bytes, size_t size)
{
    void *copy = arena_alloc(arena, size + 1);

    return size ? memcpy(copy, bytes, size) : copy;
}

char *arena_string(struct arena *arena, const char *text)
{
    return arena_copy(arena, text, strlen(text));
}

char *arena_vformat(struct arena *arena, const char *format, va_list arguments)
{
    va_list copy;
    char line[256];

    /* Most text fits here, and is then formatted only once. */
    va_copy(copy, arguments);
    int length = vsnprintf(line, sizeof(line), format, copy);
    va_end(copy);

    size_t size = length > 0 ? (size_t)length : 0;

    if (size < sizeof(line))
        return arena_copy(arena, line, size);

    char *text = arena_alloc(arena, size + 1);

    vsnprintf(text, size + 1, format, arguments);
    return text;
}

char *arena_format(struct arena *arena, const char *format, ...)
{
    return ARENA_FORMAT_ARGUMENTS(arena, format);
}

void arena_reset(struct arena *arena)
{
    struct arena_block *kept = arena->blocks;

    if (!kept)
        return;
    memset(kept->bytes, 0, kept->size - arena->left);
    arena->blocks = kept->previous;
    arena_free(arena);
    kept->previous = NULL;
    *arena = (struct arena){kept, (char *)kept->bytes, kept->size};
}

void arena_free(struct arena *arena)
{
    while (arena->blocks) {
        struct arena_block *block = arena->blocks;

        arena->blocks = block->previous;
        free(block);
    }
    *arena = (struct arena){0};
}
