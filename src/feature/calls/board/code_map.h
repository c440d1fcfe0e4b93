/*
 * What perch knows of one module's code before it patches it: its functions, and every place that
 * a branch can reach. function_list.c lists the functions, and code_scan.c reads their code. Places
 * are byte offsets in `code`. A mode is an address's mode bits: 1 for Thumb, and otherwise 0.
 */
#pragma once

#include "arch/patching.h"
#include "symbols/elf/unwind_ranges.h"

/* For each byte of the code. */
enum code_mark {
    MARK_START = 1,    /* of an instruction */
    MARK_TARGET = 2,   /* a branch or a return may arrive here */
    MARK_PRESUMED = 4, /* with MARK_TARGET: no branch to it was seen */
    MARK_JOINED = 8,   /* the instruction needs the one before it, as in an IT block */
    MARK_FIXED = 16,   /* data, or code that must stay in place */
    MARK_DEAD = 32,    /* padding that never runs */
    MARK_TAKEN = 64,   /* it moves to a stub */
    MARK_ISLAND = 128, /* it holds an island: see patch_plan.h */
};

/* function_list_read puts one of these in the `name` of each entry of `plt`. */
enum {
    PLT_IS_OTHER,
    PLT_IS_CHOSEN,
    PLT_IS_LANDING, /* see `is_landing` */
};

/* A function, or a part of one that the compiler has put elsewhere, such as NAME.cold. */
struct code_range {
    uint32_t start, size; /* the size is 0 until it is known */
    uint32_t parent;      /* of a part: the start of a range that jumps to it */
    uint32_t labels;      /* how many words of data point to its inner instructions */
    uint8_t mode;
    bool is_part, is_named, is_decoded;
    bool is_chosen;     /* its calls are to be counted */
    bool is_referenced; /* by a call, or by its address */
    bool is_resolver;   /* of an IFUNC */
    bool is_landing;    /* setjmp or __cxa_begin_catch: it returns after a longjmp or throw */
    bool has_indirect_jump, has_table_switch;
    const char *refusal; /* why its entry cannot be patched; or NULL */

    /* patch_plan_make sets these. */
    uint32_t entry;              /* past any landing pads */
    bool has_tail_call, is_open; /* open: one of its exits cannot be hooked */
};

/* A call, a return, or a jump that may lead to the start of a function. */
struct code_branch {
    uint32_t offset;
    uint32_t target; /* UINT32_MAX if it is indirect, or outside the code */
    uint8_t flow, size;
    bool is_conditional;
    uint8_t popped; /* words that a return takes off the stack; UINT8_MAX if unknown */
    uint8_t mode;   /* of the target */
};

struct code_map {
    const struct elf_image *binary;
    const struct patching_ops *ops;
    struct code code;
    uint64_t address; /* the ELF address of the code */
    const string_vec *globs;
    bool is_program;
    bool wants_all;     /* every function is chosen, also those without a name */
    bool wants_returns; /* scan it even with no chosen function, for hooks after its calls */
    bool discovers;     /* `wants_all` without a .symtab: calls and pointers reveal functions */

    bool has_coroutines;           /* it uses swapcontext */
    uint8_t *marks;                /* enum code_mark */
    VEC(struct code_range) ranges; /* sorted and disjoint, once the code is scanned */
    VEC(struct code_branch) branches;
    struct symbol_table plt;
    struct unwind_ranges unwind;
    size_t discovered; /* ranges that the scan has added */
};

/*
 * Whether any glob matches the name in its raw, demangled or shortened form. Unless `matched` is
 * NULL, sets matched[i] for each glob i that matches.
 */
bool function_is_chosen(const string_vec *globs, const char *raw_name, bool *matched);

/*
 * Set the fields before `discovers`, and zero the rest. `symbols` is a file with the .symtab that
 * the binary lacks, or NULL. False if the module needs no hooks. Call code_map_free either way.
 */
bool function_list_read(struct code_map *map, const struct elf_image *symbols, bool *matched);

/* After function_list_read has returned true: fills `marks` and `branches`, and may add ranges. */
void code_scan_run(struct code_map *map);
void code_map_free(struct code_map *map);

/* Sorts the ranges, merges those with one start, and cuts each at the next. */
void code_map_sort(struct code_map *map);

/* The range that holds the offset, or NULL. For code_map_range_from, it must start there. */
struct code_range *code_map_range_at(const struct code_map *map, uint64_t offset);

static inline struct code_range *code_map_range_from(const struct code_map *map, uint64_t offset)
{
    struct code_range *range = code_map_range_at(map, offset);

    return range && range->start == offset ? range : NULL;
}

static inline struct scanned_instruction code_map_decode(const struct code_map *map, size_t offset,
                                                         unsigned mode)
{
    return map->ops->decode(&map->code, offset, map->address + mode);
}

/* Adds `mark` to `size` bytes from `offset`. Bytes outside the code are ignored. */
void code_map_mark(const struct code_map *map, uint64_t offset, uint64_t size, unsigned mark);

/*
 * For an offset that may not be a branch target at all. Adds MARK_TARGET only if the byte has
 * MARK_START and no MARK_JOINED.
 */
void code_map_mark_possible_target(const struct code_map *map, uint64_t offset);
