/*
 * The call stacks of the agent's events. perch unwinds a new stack, and gives the agent a short
 * rule for each frame, to walk later stacks itself. Frames are valid until the next call.
 */
#pragma once

#include "record/agent/agent.h"
#include "unwind/chain.h"
#include "unwind/unwinder.h"

/* Set `unwinder` and `machine`, and zero the rest. One serves all processes. */
struct agent_stacks {
    struct unwinder *unwinder;
    struct machine *machine;

    struct map frame_notes; /* by module and offset: guesses, trampolines and stack ends */
    struct buffer bytes;
    call_frame_vec frames;
    VEC(uint64_t) stack_pointers; /* of those frames, if perch has unwound them */
};

/* Unwinds a REQUEST_STACK, and adds rules to its answer. Set the answer's `stack_high` first. */
struct call_stack agent_stacks_unwind(struct agent_stacks *stacks, const struct agent *agent,
                                      const struct thread *thread, struct pending_request *pending);

/* Unwinds a stopped thread, reading its stack up to `stack_end`. Leaves out the agent's frames. */
struct call_stack agent_stacks_of_thread(struct agent_stacks *stacks, const struct agent *agent,
                                         const struct thread *thread,
                                         const struct tracee_registers *registers,
                                         uint64_t stack_end);

/* The stack for return addresses that the agent has found itself, innermost first. */
struct call_stack agent_stacks_from_addresses(struct agent_stacks *stacks,
                                              const struct agent *agent,
                                              const struct thread *thread,
                                              const uint64_t *addresses, size_t count);

void agent_stacks_free(struct agent_stacks *stacks);
