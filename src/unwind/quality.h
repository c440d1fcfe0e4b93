/* How many stacks are complete, and where the others stop. A zeroed one is empty. */
#pragma once

#include "unwind/unwinder.h"

struct stack_quality {
    uint64_t stacks; /* samples that were recorded with a stack */
    uint64_t by_end[STACK_END_COUNT];
    uint64_t guessed; /* stacks with a guessed frame */
    struct map stops; /* of incomplete stacks: map_pair(last frame's module id, end) to a count */
};

void stack_quality_add(struct stack_quality *quality, struct machine *machine,
                       const struct thread *thread, const struct call_stack *stack);

struct stack_stop {
    const struct module *module;
    enum stack_end end;
    uint64_t stacks;
    const char *cause;  /* a phrase: "it has no unwind tables" */
    const char *remedy; /* sentences, or ""; static, as `cause` is */
};

/* Sets *stop to the most common module and reason at which stacks stop. False if there is none. */
bool stack_quality_worst(const struct stack_quality *quality, const struct module_table *modules,
                         struct stack_stop *stop);

/* A word for JSON, such as no_table. */
const char *stack_end_name(enum stack_end end);

void stack_quality_free(struct stack_quality *quality);
