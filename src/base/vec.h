/* A growing array of any type. A zeroed one is empty. Growing moves the items. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "base/macros.h"

#define VEC(type)        \
    struct {             \
        type *items;     \
        size_t count;    \
        size_t capacity; \
    }

typedef VEC(const char *) string_vec;

/* Only for the macros below: any VEC, without its item type. */
struct __attribute__((may_alias)) any_vec {
    char *items;
    size_t count, capacity;
};

void *vec_grow(void *items, size_t *capacity, size_t needed, size_t item_size)
    __attribute__((returns_nonnull));
void any_vec_zero_to(struct any_vec *vec, size_t needed, size_t item_size);
void any_vec_free(struct any_vec *vec);

inline void any_vec_reserve(struct any_vec *vec, size_t needed, size_t item_size)
{
    if (needed > vec->capacity)
        vec->items = vec_grow(vec->items, &vec->capacity, needed, item_size);
}

inline void *any_vec_add(struct any_vec *vec, size_t item_size)
{
    if (vec->count >= vec->capacity)
        vec->items = vec_grow(vec->items, &vec->capacity, vec->count + 1, item_size);
    return vec->items + vec->count++ * item_size;
}

inline void any_vec_extend(struct any_vec *vec, size_t needed, size_t item_size)
{
    if (needed > vec->count || !vec->items)
        any_vec_zero_to(vec, needed, item_size);
}

#define AS_ANY_VEC(vec) ((struct any_vec *)&(vec)->items)

/* Makes room for `needed` items in all. */
#define vec_reserve(vec, needed) any_vec_reserve(AS_ANY_VEC(vec), needed, sizeof(*(vec)->items))

/* Appends a value, which may be a compound literal, and gives its address. */
#define vec_push(vec, ...)                                                             \
    ({                                                                                 \
        typeof(*(vec)->items) pushed_ = __VA_ARGS__;                                   \
        typeof(pushed_) *place_ = any_vec_add(AS_ANY_VEC(vec), sizeof(*(vec)->items)); \
        *place_ = pushed_;                                                             \
        place_;                                                                        \
    })

/* Appends the items of `other`, which must not be `vec`. */
#define vec_append(vec, other)         \
    ({                                 \
        vec_each (appended_, other)    \
            vec_push(vec, *appended_); \
    })

/* Raises `count` to at least `needed`, zeroing new items: for a table indexed by a dense id. */
#define vec_extend(vec, needed) any_vec_extend(AS_ANY_VEC(vec), needed, sizeof(*(vec)->items))

/* Removes one item, and keeps the others in order. */
#define vec_remove(vec, index)                                        \
    do {                                                              \
        size_t removed_ = (index);                                    \
        memmove((vec)->items + removed_, (vec)->items + removed_ + 1, \
                (--(vec)->count - removed_) * sizeof(*(vec)->items)); \
    } while (0)

#define vec_last(vec) (&(vec)->items[(vec)->count - 1])

/* Loops with `item` pointing at each element. The body must not add or remove any. */
#define vec_each(item, vec)                          \
    for (typeof(*(vec)->items) *item = (vec)->items; \
         (vec)->count && item < (vec)->items + (vec)->count; item++)

/* The address of the first of `count` items for which `condition` holds, or NULL. */
#define items_find(item, items, count, condition)              \
    ({                                                         \
        typeof(*(items)) *found_ = NULL, *item = (items);      \
        for (size_t left_ = (count); left_; left_--, item++) { \
            if (condition) {                                   \
                found_ = item;                                 \
                break;                                         \
            }                                                  \
        }                                                      \
        found_;                                                \
    })

/* The same for a VEC or a plain array. In `condition`, `item` points at each element. */
#define vec_find(item, vec, condition) items_find(item, (vec)->items, (vec)->count, condition)
#define array_find(item, array, condition) items_find(item, array, COUNT_OF(array), condition)

#define vec_any(item, vec, condition) (vec_find(item, vec, condition) != NULL)

/* The sum of `amount` over all elements, as a uint64_t. A boolean `amount` gives a count. */
#define vec_sum(item, vec, amount) \
    ({                             \
        uint64_t sum_ = 0;         \
        vec_each (item, vec)       \
            sum_ += (amount);      \
        sum_;                      \
    })

/*
 * A binary search of the indexes below `count`: the first `index` for which `is_before` is false,
 * or `count`. `is_before` must be true up to some index, and false from there on.
 */
#define lower_bound(index, count, is_before)          \
    ({                                                \
        size_t low_ = 0;                              \
        for (size_t high_ = (count); low_ < high_;) { \
            size_t index = low_ + (high_ - low_) / 2; \
            if (is_before)                            \
                low_ = index + 1;                     \
            else                                      \
                high_ = index;                        \
        }                                             \
        low_;                                         \
    })

#define vec_sort(vec, compare) \
    ((vec)->count > 1 ? qsort((vec)->items, (vec)->count, sizeof(*(vec)->items), compare) : (void)0)

#define vec_free(vec) any_vec_free(AS_ANY_VEC(vec))

/* For comparison functions: -1, 0 or 1. */
#define COMPARE(left, right) (((left) > (right)) - ((left) < (right)))

/* Sorts uint64_t items, smallest first. */
int compare_u64(const void *left, const void *right);

/* Defines `name`, a comparison function that sorts items of `type` by one field. */
#define DEFINE_ORDER(name, type, field, direction)                                               \
    static int name(const void *left, const void *right)                                         \
    {                                                                                            \
        return COMPARE(((const type *)left)->field, ((const type *)right)->field) * (direction); \
    }

#define SMALLEST_FIRST 1
#define LARGEST_FIRST (-1)
