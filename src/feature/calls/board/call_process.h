/*
 * One process of a recording of calls. call_client.c follows its life, call_modules.c patches its
 * code, and call_counts.c and call_times.c copy its agent's figures into the capture. The program
 * can overwrite the agent's memory, so nothing that is read is trusted.
 */
#pragma once

#include "capture/format/call_records.h"
#include "feature/calls/board/patch_plan.h"

enum {
    TIMELINE_LIMIT = 100 * 1000, /* calls, of all processes together */
};

/*
 * Set up `base`, `globs`, `matched` and `is_timed`, and zero the rest. With `is_timed`, also set
 * `base.settings.check` to CHECK_TIMES.
 */
struct call_recorder {
    struct agent_recorder base;
    const string_vec *globs;
    bool *matched; /* one for each glob: it has matched a function */
    bool is_timed;

    struct map listed; /* by module and function: a bit for each enum call_coverage written */
    bool has_function, has_hook_cost; /* in the capture */
    size_t timeline_size;             /* calls so far */
    uint64_t update_due_ns, heartbeat_due_ns;
};

/* Code that has been patched. If it is unloaded and comes back, it gets the same rows. */
struct patched_code {
    const struct module *module;
    uint64_t start;
    uint32_t first_row, row_count;
    uint32_t bits; /* the offset of its bitmap of returns, or 0 */
};

struct call_process {
    struct agent_process base;
    struct call_recorder *recorder;
    struct buffer *raw; /* the writer's: the raw data of the next record */
    struct call_layout layout;
    uint32_t bitmaps_end; /* the offset for the next bitmap of returns */
    VEC(struct patched_code) patched;
    known_row_vec rows;   /* by row number */
    struct map functions; /* the row of each function's entry, by `bounds.start` */
    bool is_complete;     /* its figures were read at its end, or at a call of execve */

    /* What the capture has so far. */
    VEC(uint64_t) edge_counts, edge_totals;
    VEC(uint64_t) counts_without_caller; /* by row */
    VEC(struct call_timing *) timings;   /* by row */
    struct map untimed_rows;             /* those listed as FUNCTION_NOT_TIMED */
    uint32_t interval_count;
    VEC(uint32_t) open_intervals; /* indexes of the intervals that were read before they ended */
};

extern const struct agent_client call_client;

static inline uint64_t call_address(const struct call_process *process, uint64_t offset)
{
    return process->base.agent.settings.call_memory + offset;
}

/* Offsets are in the agent's struct call_memory. A write past its end is dropped. */
bool call_process_read(const struct call_process *process, uint64_t offset, void *bytes,
                       size_t size);
void call_process_write(const struct call_process *process, uint64_t offset, const void *bytes,
                        size_t size);

#define CALL_TABLE(process, field) ((process)->layout.tables + offsetof(struct call_tables, field))

/*
 * Writes a sample with `process->raw` as its data, and empties that buffer. The stack is the
 * address `function`, then `count` return addresses. A `tid` of 0 means the main thread.
 */
void call_process_put(struct call_process *process, enum call_event event, int tid, uint64_t period,
                      uint64_t function, const uint64_t *return_addresses, size_t count);

/*
 * Writes the figures that have changed to the capture, with a remark if any are incomplete. The
 * process need not be stopped.
 */
void call_process_flush(struct call_process *process);

/*
 * `call_client` calls these when a module is loaded or unloaded. A function that cannot be patched
 * is not an error: the capture lists it as unpatched.
 */
int call_modules_patch(struct agent_process *base, const struct module_to_hook *module,
                       struct error *err);
void call_modules_forget(struct agent_process *base, const struct loaded_code *code);

/* The parts of call_process_flush. `states` has an item for each row. */
void call_counts_flush(struct call_process *process, const struct call_row_state *states);
void call_times_flush(struct call_process *process, const struct call_row_state *states,
                      const struct call_counters *counters);

/*
 * Writes a thread's unfinished calls to the capture, as if they had just returned. The thread must
 * be stopped. A `tid` of 0 means every thread.
 */
void call_times_end_thread(struct call_process *process, int tid);

/* For a REQUEST_CHECK: unwinds the thread, and writes its slow call with that stack. */
void call_times_take_report(struct call_process *process, int tid,
                            const struct pending_request *pending);
