/* Names for a running check's findings. A site is a call stack of a process, numbered from 1. */
#pragma once

#include "profile/stacks.h"
#include "record/heap/heap_process.h"
#include "record/names.h"
#include "symbols/variables.h"

struct findings;

/*
 * Describes the object at an address: a variable's name, "byte 8 of a block of 64 bytes", or the
 * address. The text lasts until the next findings_add. Sets *allocation, which is required, to the
 * site of the live heap block there, or to 0. It is slow: it may sort all live blocks.
 */
const char *findings_name_object(struct findings *findings, struct heap_process *process,
                                 uint64_t address, uint32_t *allocation);

/* Eight hex digits for --guard, the same in each run of a build. They last until findings_add. */
const char *findings_site_id(struct findings *findings, const struct heap_process *process,
                             uint32_t site);

/* Whether `pattern` is the site's id, or a glob for the name of a function in its stack. */
bool findings_site_matches(struct findings *findings, const struct heap_process *process,
                           uint32_t site, const char *pattern);

/* The first member of struct findings. A zeroed one is empty. */
struct finding_names {
    struct heap_observer observer;
    struct stack_table stacks; /* equal stacks of any two processes have one id */
    size_t kept_frames;
    struct names carried; /* keeps the frames' symbols, in case their module is unloaded */
    struct variables variables;
    struct arena words; /* the results of findings_name_object and findings_site_id */
};

/* The observer's `site_added`. Keeps up to 32 frames, and sets the ledger site's `stack`. */
void finding_names_add_site(struct heap_observer *self, struct heap_process *process, uint32_t site,
                            const struct call_stack *stack);
void finding_names_free(struct finding_names *names);

/* NULL for 0, and for a number that the process has not given out. */
static inline const struct ledger_site *finding_site(const struct heap_process *process,
                                                     uint32_t site)
{
    return site - 1 < process->ledger.sites.count ? &process->ledger.sites.items[site - 1] : NULL;
}
