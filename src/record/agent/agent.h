/*
 * perch's side of the agent in one process: loading it, reading its events, and answering its
 * requests. The program can overwrite the agent's memory, so nothing that is read is trusted.
 */
#pragma once

#include "agent/protocol.h"
#include "arch/frames.h"
#include "capture/machine.h"
#include "kernel/ptrace/tracee.h"
#include "symbols/symbolizer.h"

/* Set `memory` and `arch`, and zero the rest. All addresses are in the measured process. */
struct agent {
    int memory; /* from tracee_open_memory */
    const struct arch_ops *arch;

    uint64_t address;               /* of its code; 0 until it is loaded */
    struct agent_settings settings; /* perch's copy, which agent_start writes */
};

/* The address of a field of its struct agent_state. */
#define AGENT_STATE(agent, field) \
    ((agent)->address + AGENT_CODE_SIZE + offsetof(struct agent_state, field))

static inline uint64_t agent_end_address(const struct agent *agent)
{
    return agent->address + AGENT_CODE_SIZE + ALIGN_UP(sizeof(struct agent_state), AGENT_CODE_SIZE);
}

/* The address of 128 executable bytes that the agent does not use. */
static inline uint64_t agent_spare_code(const struct agent *agent)
{
    return agent->address + AGENT_CODE_SIZE - 256;
}

/*
 * Takes over an agent that an earlier perch left at `address`, if its code matches this perch's and
 * `agent` has none yet. Returns whether `agent` is now at that address.
 */
bool agent_reuse(struct agent *agent, uint64_t address);

/* Maps the agent, switched off, through the stopped thread `tid`. `space` is its address space. */
int agent_load(struct agent *agent, int tid, const struct address_space *space,
               struct symbolizer *symbolizer, struct error *err);

/* Makes a system call through a stopped thread, as tracee_call does. */
int64_t agent_call(const struct agent *agent, int tid, unsigned number,
                   const uint64_t arguments[6]);

/* Maps anonymous memory through a stopped thread. `address` is a hint. Returns 0 on failure. */
uint64_t agent_map(const struct agent *agent, int tid, uint64_t address, size_t size,
                   int protection);

/*
 * Maps writable memory through a stopped thread, and remembers it in the agent. If an earlier
 * attachment left such memory and it is large enough, returns that instead, without clearing it.
 * Sets *is_reused to say which. Returns 0 on failure.
 */
uint64_t agent_map_kept(const struct agent *agent, int tid, size_t size, bool *is_reused);

/* The address of the agent's struct memory_checker, or 0. */
uint64_t agent_checker(const struct agent *agent);

/* With every thread stopped: switches the agent on with `settings`, and drops unread events. */
void agent_start(struct agent *agent);

/*
 * Switches the agent off. `tid` is a stopped thread, through which most of the agent's memory is
 * then freed. Pass 0 to leave the memory as it is.
 */
void agent_stop(const struct agent *agent, int tid);

/*
 * Passes the unread events to `take`, in order and in batches. The process may be running. Reading
 * stops at a half-written event, unless `skips_unfinished` is set: then that event is discarded.
 * Returns true if no event is left unread.
 */
bool agent_read_events(struct agent *agent, bool skips_unfinished,
                       void (*take)(void *context, const struct agent_event *events, size_t count),
                       void *context);

/* False if the agent has switched itself off, or the program has overwritten it. */
bool agent_is_on(const struct agent *agent);

/* How many calls the agent has left out, because their threads got no slot. */
uint32_t agent_untracked(const struct agent *agent);

/* With every thread stopped: whether one is inside a hooked allocator. */
bool agent_is_busy(const struct agent *agent);

struct pending_request {
    uint64_t address;
    struct agent_request request;
    uint64_t registers[REGISTER_LIMIT]; /* the caller's, by DWARF number; 0 for REQUEST_ROOM */
};

/*
 * Fills *pending for a thread that has stopped for AGENT_SIGNAL. False if the signal is the
 * program's own. On true, fill `request.answer` and call agent_answer before resuming the thread.
 */
bool agent_take_request(const struct agent *agent, int tid, struct pending_request *pending);
void agent_answer(const struct agent *agent, struct pending_request *pending);
