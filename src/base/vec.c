#include "base/vec.h"

#include "base/memory.h"

void *vec_grow(void *items, size_t *capacity, size_t needed, size_t item_size)
{
    size_t grown = *capacity + *capacity / 2 + 4;

    *capacity = grown > needed ? grown : needed;
    return memory_resize(items, *capacity, item_size);
}

extern void any_vec_reserve(struct any_vec *vec, size_t needed, size_t item_size);
extern void *any_vec_add(struct any_vec *vec, size_t item_size);
extern void any_vec_extend(struct any_vec *vec, size_t needed, size_t item_size);

void any_vec_zero_to(struct any_vec *vec, size_t needed, size_t item_size)
{
    any_vec_reserve(vec, needed ?: 1, item_size);
    if (needed <= vec->count)
        return;
    memset(vec->items + vec->count * item_size, 0, (needed - vec->count) * item_size);
    vec->count = needed;
}

void any_vec_free(struct any_vec *vec)
{
    free(vec->items);
    *vec = (struct any_vec){0};
}

int compare_u64(const void *left, const void *right)
{
    return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}
