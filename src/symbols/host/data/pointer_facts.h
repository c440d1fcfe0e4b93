/* What a function's DWARF says about its values: which point to what, and what is in its frame. */
#pragma once

#include "symbols/host/data/value_flow.h"

/*
 * States that a value points to a `type` at `line`. The value is `offset` plus a sum of terms. The
 * terms are not stored here: their hash is the fact's key in `pointer_facts.latest`.
 */
struct pointer_fact {
    int64_t offset;
    struct data_type *type; /* NULL for void */
    const char *name;       /* of the variable, or NULL; not clean text */
    uint32_t line;
    uint32_t next; /* 1 + the index of the previous fact about those terms, or 0 */
};

struct frame_variable {
    uint32_t first, end; /* the lines for which it is there; `end` is one past the last */
    int64_t offset;      /* from the stack pointer at the function's start */
    struct data_type *type;
    const char *name;
};

struct pointer_facts {
    VEC(struct pointer_fact) facts;
    struct map latest; /* by a hash of the terms: the index in `facts`, plus one */
    VEC(struct frame_variable) frame;
    struct map record_sizes; /* a set: sizes of structures that variables are or point to */
};

/* Fills zeroed `facts`, and runs both passes of `values`. */
void pointer_facts_read(struct pointer_facts *facts, struct value_flow *values,
                        Dwarf_Die *function);
void pointer_facts_free(struct pointer_facts *facts);

/* The facts about the value's terms, the latest first; NULL after the last. */
const struct pointer_fact *pointer_facts_first(const struct pointer_facts *facts,
                                               const struct value *value);

static inline const struct pointer_fact *pointer_facts_next(const struct pointer_facts *facts,
                                                            const struct pointer_fact *fact)
{
    return fact->next ? &facts->facts.items[fact->next - 1] : NULL;
}

/* The largest variable that holds an offset in the frame at a line, or NULL. */
const struct frame_variable *pointer_facts_in_frame(const struct pointer_facts *facts,
                                                    int64_t offset, uint32_t line);
