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

/* Set `base.client`, `globs`, `matched` and `is_timed`, and zero the rest. */
struct call_recorder {
    struct agent_recorder base;
    const string_vec *globs;
    bool *matched; /* for each glob */
    bool is_timed;

    struct map listed; /* the coverage that the capture has, by module and function */
    bool has_function, has_hook_cost;
    size_t timeline_size;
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
    struct buffer *raw; /* the writer's */
    struct call_layout layout;
    uint32_t bitmaps_end;
    VEC(struct patched_code) patched;
    known_row_vec rows;
    struct map functions; /* rows, by `bounds.start` */
    bool is_complete;     /* its figures were read at its end, or at a call of execve */

    /* What the capture has so far. */
    VEC(uint64_t) edge_counts, edge_totals;
    VEC(uint64_t) counts_without_caller; /* by row */
    VEC(struct call_timing *) timings;   /* by row */
    struct map untimed_rows;
    uint32_t interval_count;
    VEC(uint32_t) open_intervals;
};

extern const struct agent_client call_client;

static inline uint64_t call_address(const struct call_process *process, uint64_t offset)
{
    return process->base.agent.settings.call_memory + offset;
}

/* Both are for the agent's struct call_memory. */
bool call_process_read(const struct call_process *process, uint64_t offset, void *bytes,
                       size_t size);
void call_process_write(const struct call_process *process, uint64_t offset, const void *bytes,
                        size_t size);

#define CALL_TABLE(process, field) ((process)->layout.tables + offsetof(struct call_tables, field))

/* Writes a record of a function, with `raw`, which it then empties. */
void call_process_put(struct call_process *process, enum call_event event, int tid, uint64_t period,
                      uint64_t function, const uint64_t *return_addresses, size_t count);

/* Writes all that has changed. */
void call_process_flush(struct call_process *process);

/* These two serve `call_client`. */
int call_modules_patch(struct agent_process *base, const struct module_to_hook *module,
                       struct error *err);
void call_modules_forget(struct agent_process *base, const struct loaded_code *code);

void call_counts_flush(struct call_process *process, const struct call_row_state *states);
void call_times_flush(struct call_process *process, const struct call_row_state *states,
                      const struct call_counters *counters);

/* Ends the calls that a stopped thread is in. A `tid` of 0 means every thread. */
void call_times_end_thread(struct call_process *process, int tid);

/* Writes the stack of a slow call, for a REQUEST_CHECK. */
void call_times_take_report(struct call_process *process, int tid,
                            const struct pending_request *pending);
