/*
 * What each register and stack slot of a function holds, as a sum of multiples of "atoms": values
 * that cannot be broken down further, such as the result of a load. This is static single
 * assignment form, with the arithmetic on addresses folded in.
 */
#pragma once

#include "symbols/host/data/control_flow.h"
#include "symbols/host/data/module_data.h"

enum {
    MOST_TERMS = 4,
    MOST_VARIABLES = 256, /* the registers, and then stack slots */
    NO_VALUE = 0
};

enum atom_kind {
    ATOM_OPAQUE,
    ATOM_ENTRY,   /* a register's value when the function starts; these come first, by number */
    ATOM_LOAD,    /* inputs[0] is the address */
    ATOM_MERGE,   /* of `variable`, from the predecessors of `block` */
    ATOM_SELECT,  /* one of the inputs */
    ATOM_PRODUCT, /* of the inputs */
};

struct atom {
    uint8_t kind;
    uint8_t variable;
    uint8_t size; /* of a load */
    uint32_t block, line;
    uint32_t inputs[2]; /* ids of values */
};

struct term {
    uint32_t atom;
    int32_t factor;
};

/* The sum of `count` terms and `offset`. A value's id is its index in value_flow.values. */
struct value {
    struct term terms[MOST_TERMS]; /* sorted by atom; the unused ones are zero */
    uint32_t count;
    int64_t offset;
};

/* The ids of a load's or a store's address, and of the first two values that it transfers. */
struct line_values {
    uint32_t address; /* NO_VALUE if the line is neither */
    uint32_t transferred[2];
};

/* Set `code`, `control` and `module`, and zero the rest. */
struct value_flow {
    const struct disassembly *code;
    const struct control_flow *control;
    struct module_data *module; /* for literal pools and the GOT */
    unsigned word_size;

    VEC(struct atom) atoms;
    VEC(struct value) values;
    struct line_values *lines; /* by line */

    /*
     * value_flow_survey sets these, by register. If `votes` is not 0, the register usually points
     * into the frame, at `usual_offsets` from the stack pointer at the function's start.
     */
    int64_t usual_offsets[EFFECT_REGISTERS];
    uint32_t votes[EFFECT_REGISTERS];

    /* The rest is private. */
    bool is_survey;
    struct map slots;        /* by offset: the variable, or 0 if it is not tracked */
    VEC(int64_t) pointed_to; /* offsets from the stack pointer at the function's start */
    unsigned variable_count;
    struct variable_set *written; /* by block */
    uint32_t *states;             /* by block: the value of each variable at its end */
    uint32_t (*compared)[2];      /* by block: the values that it last compares, or NO_VALUE */
    uint32_t state[MOST_VARIABLES];
    uint32_t block, line;
};

/* A first pass, which finds the frame's slots. */
void value_flow_survey(struct value_flow *flow);

/*
 * Declares a variable in the frame. Call it between value_flow_survey and value_flow_run. If the
 * function takes the variable's address, the values in its stack slots are not tracked.
 */
void value_flow_add_object(struct value_flow *flow, int64_t offset, uint64_t size);

/* The second pass. `visit` is called before each line, and may call value_flow_read. */
void value_flow_run(struct value_flow *flow, void (*visit)(void *context, uint32_t line),
                    void *context);
void value_flow_free(struct value_flow *flow);

/* A register's value at the line being visited. */
struct value value_flow_read(struct value_flow *flow, unsigned number);

/* The id of the value that a merge gets from the predecessor `from`; may be NO_VALUE. */
static inline uint32_t merge_input(const struct value_flow *flow, const struct atom *merge,
                                   uint32_t from)
{
    return flow->states[(size_t)from * flow->variable_count + merge->variable];
}

static inline struct value atom_value(uint32_t atom)
{
    return (struct value){{{atom, 1}}, 1, 0};
}

static inline bool values_share_terms(const struct value *left, const struct value *right)
{
    return memcmp(left->terms, right->terms, sizeof(left->terms)) == 0;
}

static inline uint64_t value_hash_terms(const struct value *value, uint64_t seed)
{
    for (uint32_t i = 0; i < value->count; i++)
        seed =
            hash_mix(seed + 1) + map_pair(value->terms[i].atom, (uint32_t)value->terms[i].factor);
    return hash_mix(seed);
}

/* Whether the value is `atom` plus a constant. */
static inline bool value_is_offset_from(const struct value *value, uint32_t atom)
{
    return value->count == 1 && value->terms[0].atom == atom && value->terms[0].factor == 1;
}

/* Adds `factor` * `more`. False, with *sum unchanged, on overflow or too many terms. */
bool value_add(struct value *sum, const struct value *more, int64_t factor);
