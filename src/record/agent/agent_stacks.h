/* The call stacks of the agent's events: unwound by perch, or walked by rules that perch gave. */
#pragma once

#include "record/agent/agent.h"
#include "unwind/chain.h"
#include "unwind/unwinder.h"

/* Set `unwinder` and `machine`, and zero the rest. One serves all processes. */
struct agent_stacks {
    struct unwinder *unwinder;
    struct machine *machine;

    struct map frame_notes; /* by module and offset: what a list of addresses cannot say */
    struct buffer bytes;
    call_frame_vec frames;
    VEC(uint64_t) stack_pointers; /* of those frames, if perch has unwound them */
};

/*
 * Unwinds the stack of a REQUEST_STACK, whose answer must have `stack_high`. Adds the rules for the
 * frames that the agent could not pass. The result is valid until the next call.
 */
struct call_stack agent_stacks_unwind(struct agent_stacks *stacks, const struct agent *agent,
                                      const struct thread *thread, struct pending_request *pending);

/* Unwinds a stopped thread, whose stack ends at `stack_end`. The agent's frames are left out. */
struct call_stack agent_stacks_of_thread(struct agent_stacks *stacks, const struct agent *agent,
                                         const struct thread *thread,
                                         const struct tracee_registers *registers,
                                         uint64_t stack_end);

/* The stack for return addresses that the agent has found by those rules. */
struct call_stack agent_stacks_from_addresses(struct agent_stacks *stacks,
                                              const struct agent *agent,
                                              const struct thread *thread,
                                              const uint64_t *addresses, size_t count);

void agent_stacks_free(struct agent_stacks *stacks);
