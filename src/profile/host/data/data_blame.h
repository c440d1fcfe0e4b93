/*
 * Undoes skid. A sample lands some instructions after the access that caused it, so its weight is
 * shared among the accesses that may be the cause. In a short loop all the loop's accesses share
 * it, by the cache lines that each fetches. Elsewhere those just before the sample do, the nearest
 * getting most.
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
    const struct profile_row **rows; /* by offset */
    const uint64_t *offsets;         /* of each row, since a visit may move the profile's sites */
    size_t row_count;

    bool is_known; /* it has code and DWARF, and was analysed; else ignore the rest */
    struct disassembly code;
    struct function_data data;
    bool *wanted_lines; /* by line: see function_data_read */
    double *miss_rates; /* by access: a guess at the lines that it fetches each time */
};

/*
 * Calls `visit`, on the caller's thread, for each function with samples of `series`, or of any for
 * ANY_SERIES. A module without DWARF counts as one function. `function` lasts for that call only.
 */
void blamed_functions_each(const struct profile *profile, uint32_t series,
                           struct data_reader *reader,
                           void (*visit)(void *context, const struct blamed_function *function),
                           void *context);

enum {
    ANY_SERIES = UINT32_MAX
};

/* The line of `code` that the samples of function->rows[row] fell on, or NO_INDEX. */
uint32_t blamed_function_line(const struct blamed_function *function, size_t row);

/* Fills `wanted_lines`: those that a sample may be blamed on, and sampled innermost loops. */
void blamed_function_want_lines(struct blamed_function *function, bool has_misses);

/* Replaces `blames` with parts that add up to 1, or with none if no access is near the line. */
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
