/*
 * perch's side of `check memory`. memory_check.c follows the processes, memory_hooks.c lists what
 * is hooked, access_watch.c sees each access of a small program, memory_findings.c puts problems
 * into words, and memory_sweep.c looks over all blocks.
 */
#pragma once

#include "agent/memory_protocol.h"
#include "feature/check/board/checks.h"

struct memory_check {
    struct heap_observer observer;
    struct findings *findings;
    const struct guard_options *options;
    uint64_t block_count, guarded_count;
    uint32_t watch_stop_count; /* of all processes, against the budget of the run */
    bool has_unwatched_blocks; /* a process with blocks was not watched to its end */
};

/*
 * A closer check for small programs. The pages of live guarded blocks are made inaccessible too, so
 * an access faults, and perch checks whether it lies inside the block.
 */
struct access_watch {
    struct traced_thread *thread; /* the process's only thread; NULL outside the watch */
    uint32_t stop_count;
    bool is_wanted;         /* the watch is to begin at the first allocation */
    bool is_open;           /* the used part of the guard area is accessible for now */
    bool has_open_pages;    /* a single step failed, and left its page accessible */
    bool closes_after_call; /* the blocks fault again when this system call returns */
    bool has_lasted;        /* the watch lasted to the program's exit or crash */
};

struct checked_process {
    struct memory_check *check;
    struct heap_process *process;
    uint64_t address; /* of its struct memory_checker */
    /* A copy from the start of the process. checker_set changes the agent's, but not this one. */
    struct checker_settings settings;
    struct access_watch watch;
    bool has_blocks;

    struct map reported; /* by a block's address: a bit for each kind of finding on it */
    struct memory_report last_report; /* to recognise a repeat from a nested call */
    uint64_t last_stack_pointer;
};

#define CHECKER_FIELD(checked, field) ((checked)->address + offsetof(struct memory_checker, field))
#define checker_read(checked, field, to, size) \
    tracee_read((checked)->process->base.agent.memory, CHECKER_FIELD(checked, field), to, size)
#define checker_set(checked, flag, value)                                                      \
    tracee_write((checked)->process->base.agent.memory, CHECKER_FIELD(checked, settings.flag), \
                 &(uint8_t){value}, 1)

/* Starts the watch, if the process has one thread and a guard area. */
void access_watch_begin(struct checked_process *checked);
void access_watch_take_call(struct checked_process *checked); /* at each system call stop */

/*
 * Call it for a SIGSEGV. Returns true if the signal must not be delivered, because the faulting
 * instruction has now run, or is to run again.
 */
bool access_watch_take_fault(struct checked_process *checked, uint64_t address);

extern const struct hooked_function memory_functions[];
extern const size_t memory_function_count;

/* Prepares hooks on the module's PLT stubs for memcpy and its kin. A refusal is ignored. */
void memory_hook_plt(const struct module_to_hook *module);

/*
 * Whether a PROBLEM_FAMILY report may be false. It may be if more than one module defines operator
 * new or delete, or if some form of them is not hooked as an operator.
 */
bool memory_has_unclear_operators(const struct heap_process *process);

/* Makes findings of a report. `site` is the stack where it came to light, or 0 in a sweep. */
void memory_take_report(struct checked_process *checked, const struct memory_report *report,
                        uint32_t site);

/* Reports an access at `address`: next to a live `block`, or in or next to a freed one. */
void memory_report_access(struct checked_process *checked, uint64_t address,
                          const struct checked_block *block, uint32_t site);

/*
 * Reports a fault in the guard area as an access to the nearest block. Returns false, and reports
 * nothing, if no block is near or if `address` is inside a live block.
 */
bool memory_report_guard_fault(struct checked_process *checked, uint64_t address, uint32_t site);

/*
 * Reports the use of `value` as a pointer, if it comes from the pattern that fills new or freed
 * blocks. Otherwise returns false. If `site` is 0, it unwinds the thread `tid` for the stack.
 */
bool memory_report_bad_pointer(struct checked_process *checked, uint64_t value, int tid,
                               uint32_t site);

/* Reports the fences and freed blocks that are overwritten. The process must be stopped. */
void memory_sweep(struct checked_process *checked);

/*
 * Where a block has been overwritten. A live block may be damaged in the fence before it or the one
 * after it, and a freed block inside. Each flag says whether the offset of that name is set.
 */
struct damage {
    bool is_before, is_after, is_inside;
    uint32_t before, after, inside; /* at start - before, end + after, and start + inside */
};

struct damage memory_find_damage(const struct checked_process *checked,
                                 const struct checked_block *block);
