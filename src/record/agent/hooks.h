/*
 * The hooks in one process: a stub for each function, in areas near its module, and the jumps that
 * lead to them. Stubs are never unmapped, since a thread may be inside one. Each describes its own
 * jump, so a later perch can take over those of one that was killed.
 */
#pragma once

#include "kernel/ptrace/tracer.h"
#include "record/agent/agent.h"

/* The start of a stub in the process's memory. */
struct stub_header {
    struct agent_hook hook;
    uint64_t first, thunk, self; /* addresses that the stub loads: see arch/hooking.h */
    uint64_t jump_address;
    uint8_t jump_size, displaced; /* displaced: the bytes of code that have moved to the stub */

    /*
     * A permanent jump is never removed. `check memory` needs that for free and the like, since
     * only the agent can handle the blocks that it has handed out.
     */
    uint8_t is_permanent;

    uint8_t jump[JUMP_SIZE_LIMIT], replaced[JUMP_SIZE_LIMIT];
};

struct hook {
    struct stub_header header;
    uint64_t function; /* its address in the process, without mode bits */
    enum {
        HOOK_IS_IDLE,
        HOOK_IS_PREPARED,
        HOOK_IS_APPLIED
    } state;
};

struct stub_area {
    uint64_t address;
    size_t used;
};

struct hooks {
    VEC(struct hook) all;
    VEC(struct stub_area) areas;
};

/*
 * Call it for each page of anonymous code in a frozen process. If an earlier perch's area starts
 * there, removes its jumps, and reuses its stubs if agent_reuse accepts their agent.
 */
void hooks_recover(struct hooks *hooks, struct agent *agent, uint64_t page);

/*
 * Writes the stub for a function, through a stopped thread; hooks_apply writes the jump. Leave
 * `site.stub` and `wanted.original` unset. A `wanted.callee` of 0 means the function itself. An
 * existing hook is kept. Returns NULL, or static text on why the function cannot be hooked.
 */
const char *hooks_prepare(struct hooks *hooks, struct agent *agent, int tid, struct patch_site site,
                          struct agent_hook wanted, enum agent_shortcut shortcut);

/*
 * Writes the jumps of the prepared hooks. If a frozen thread is in the middle of the instructions
 * that one of them displaces, writes none and returns false.
 */
bool hooks_apply(struct hooks *hooks, const struct agent *agent,
                 const struct traced_process *process);

/* Maps `size` bytes for code, all within `reach` of `place`. Returns 0 if there is no room. */
uint64_t hooks_map_near(const struct agent *agent, int tid, uint64_t place, uint64_t reach,
                        size_t size);

/* Marks the hooks between these addresses as idle, after their code was unmapped. */
void hooks_forget(struct hooks *hooks, uint64_t start, uint64_t end);

/* Restores the functions' instructions, except for permanent hooks. The process must be frozen. */
void hooks_remove(struct hooks *hooks, const struct agent *agent);
