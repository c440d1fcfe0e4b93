/* Finds hot library and kernel routines, such as memcpy or malloc, and the callers to blame. */
#pragma once

#include "profile/profile.h"

enum {
    HINT_CALLERS = 3
};

struct hint_caller {
    uint32_t function; /* an id in the profile's stack table */
    uint64_t weight;
};

struct hint {
    const char *kind;     /* a word for JSON: memcpy, malloc, futex, spinlock, masked_interrupts */
    const char *activity; /* a phrase: "copying or filling memory" */
    const char *meaning;  /* sentences, in lines of up to 76 columns */

    /*
     * The weight of the samples in these routines and their callees. For spinlock and
     * masked_interrupts, callees do not count.
     */
    uint64_t weight;

    /*
     * The nearest callers outside the system's libraries, heaviest first. A caller may be a kernel
     * function, except for malloc and futex.
     */
    struct hint_caller callers[HINT_CALLERS];
    size_t caller_count;
};

typedef VEC(struct hint) hint_vec;

/*
 * Appends a hint for each kind of routine that has at least 5% of the series' weight, heaviest
 * first. Appends nothing if the series `is_traced`, or if `is_sampled` is false.
 */
void hints_find(struct profile *profile, uint32_t series, hint_vec *hints);
