/*
 * Corrects for skid by sharing each sample among the accesses that may have caused it. In a short
 * innermost loop, all the accesses share it, in proportion to the cache lines that each fetches.
 * Elsewhere the accesses just before the sample share it, and nearer ones count for more. A sample
 * of an EVENT_PRECISE is not shared: it stays with its own instruction.
 */
#pragma once

#include "profile/profile.h"
#include "symbols/host/data/function_data.h"

enum event_nature {
    EVENT_TIME,    /* or anything else that any instruction can cause */
    EVENT_MISS,    /* of a data cache or TLB */
    EVENT_PRECISE, /* its samples have no skid */
};

struct blame {
    uint32_t access; /* an index in the function's data.accesses */
    double part;     /* a fraction of the sample */
};

typedef VEC(struct blame) blame_vec;

/* The samples of one function. */
struct blamed_function {
    struct module *module;
    struct symbol symbol;
    const struct profile_row **rows; /* sorted by offset */
    const uint64_t *offsets;         /* of each row, since a visit may move the profile's sites */
    size_t row_count;

    bool is_known; /* it was analysed; if not, ignore `symbol` and the fields below */
    struct disassembly code;
    struct function_data data;
    bool *wanted_lines; /* by line of `code`: the instructions that need a type */
    double *miss_rates; /* by access: a guess at the cache lines that it fetches each time */
};

/*
 * Calls `visit`, on the caller's thread, for each function with samples of `series`, which may be
 * ANY_SERIES. A module without DWARF counts as one function. `function` lasts for that call only.
 */
void blamed_functions_each(const struct profile *profile, uint32_t series,
                           struct data_reader *reader,
                           void (*visit)(void *context, const struct blamed_function *function),
                           void *context);

/* The line of `code` that the samples of function->rows[row] fell on, or NO_INDEX. */
uint32_t blamed_function_line(const struct blamed_function *function, size_t row);

/*
 * Sets `wanted_lines`. It marks each instruction that a sample may be blamed on, and every
 * instruction of an innermost loop that has samples. `has_misses` makes it look further back from
 * each sample, as an EVENT_MISS needs.
 */
void blamed_function_want_lines(struct blamed_function *function, bool has_misses);

/*
 * Replaces *blames with the accesses that share a sample at `line`. Their parts sum to 1. The list
 * is empty if `line` is NO_INDEX, or if there is no access to blame.
 */
void blamed_function_share(const struct blamed_function *function, uint32_t line,
                           enum event_nature nature, blame_vec *blames);

enum event_nature series_nature(const struct profile *profile, uint32_t series);
bool series_counts_misses(const struct series *series);

/* Whether its samples are of the instruction that ran, and not of calls, waits or allocations. */
static inline bool series_has_accesses(const struct series *series)
{
    return series->is_sampled && !series->is_traced && !series->is_wait_time;
}

/* The size of the board's cache line in bytes, or 0 if the capture does not say. */
uint64_t profile_line_size(const struct profile *profile);

enum {
    USUAL_LINE_SIZE = 64
};

static inline const struct site *row_leaf(const struct profile *profile,
                                          const struct profile_row *row)
{
    return &profile->stacks->sites.items[stack_table_get(profile->stacks, row->key.stack).sites[0]];
}
