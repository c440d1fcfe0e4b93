/* From a pointer whose type is known to the place in a structure that an access through it hits. */
#pragma once

#include "symbols/host/data/data_type.h"

enum place_kind {
    PLACE_UNKNOWN,
    PLACE_TYPED,
    PLACE_STACK,    /* a saved register, an argument, or a local number or pointer */
    PLACE_CONSTANT, /* a literal, a jump table or the GOT */
};

struct data_place {
    enum place_kind kind;

    /* The rest is for PLACE_TYPED. */
    struct data_type *type; /* the outermost structure, or an array's element; never an array */
    uint64_t offset, size;  /* in `type`. A vector may run on into the next element */
    uint64_t element_size;  /* of an indexed array, which `offset` and `size` then span; or 0 */
    uint64_t object_size;   /* of the variable that holds the place, or 0 if unknown */
    const char *variable;   /* the name of the pointer or object used, or NULL; not clean text */

    struct data_type *leaf; /* the number, pointer or union that is hit */
    uint64_t leaf_offset;   /* in `leaf` */
};

/* The address of an object of `type`, plus `offset`, plus any multiple of `step`. */
struct typed_address {
    struct data_type *type;
    int64_t offset;
    uint64_t step;
};

/*
 * Sets *place, but not `object_size` or `variable`. False, with *place invalid, if the access is
 * outside the type or in padding, or if `step` fits no array there.
 */
bool data_place_find(struct typed_address address, unsigned size, struct data_place *place);

/*
 * For PLACE_TYPED only: the last field that starts at or before the access, or NULL. Where
 * bit-fields share the byte that is accessed, it is the first of them.
 */
const struct data_field *data_place_field(struct type_table *types, const struct data_place *place);

/* The name of the place's type, as clean text; or "[unknown]", "[stack]" or "[constant]". */
const char *data_place_type_name(struct type_table *types, const struct data_place *place);

/*
 * If *address lies in an object of type `inner`, makes it relative to that object and returns true.
 * The object may be a member or an element at any depth, or the whole of `address->type`. Otherwise
 * returns false, with *address unchanged.
 */
bool typed_address_narrow(struct typed_address *address, const struct data_type *inner);

/* The remainder, from 0 to `divisor` - 1 even for a negative number. */
static inline int64_t remainder_of(int64_t number, uint64_t divisor)
{
    int64_t rest = number % (int64_t)divisor;

    return rest < 0 ? rest + (int64_t)divisor : rest;
}

static inline uint64_t common_divisor(uint64_t left, uint64_t right)
{
    while (right) {
        uint64_t rest = left % right;

        left = right;
        right = rest;
    }
    return left;
}
