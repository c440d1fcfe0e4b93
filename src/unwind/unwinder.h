/* Turns samples into call stacks, on the board and on the workstation. It is not thread-safe. */
#pragma once

#include "capture/machine.h"
#include "symbols/symbolizer.h"
#include "unwind/call_stack.h"
#include "unwind/stack_top.h"
#include "unwind/walk.h"

struct unwinder;

struct unwinder *unwinder_create(struct symbolizer *symbolizer, const struct capture *capture);

/* Harmless on NULL. */
void unwinder_destroy(struct unwinder *unwinder);

/* Closes the module's unwind tables. Call it before symbolizer_forget. */
void unwinder_forget(struct unwinder *unwinder, const struct module *module);

/*
 * Unwinds from whatever the sample holds: an address, a chain, or registers and stack bytes. The
 * frames are valid until the next unwinder_unwind, unwinder_reduce or unwinder_input.
 */
struct call_stack unwinder_unwind(struct unwinder *unwinder, const struct thread *thread,
                                  const struct record *sample);

/*
 * For the recorder: returns as unwinder_unwind does. If the event has call chains, it also rewrites
 * *sample as a capture stores it: the frames, and a residual stack if the tables gave out. This
 * function and unwinder_flatten point the sample into the unwinder, until either is called again.
 */
struct call_stack unwinder_reduce(struct unwinder *unwinder, const struct thread *thread,
                                  struct record *sample);

/* Points the sample's chain at a copy of `stack`, and drops its registers and stack bytes. */
void unwinder_flatten(struct unwinder *unwinder, const struct call_stack *stack,
                      struct record *sample);

/*
 * The kernel stops copying a stack at a page that was never touched, as in a large local array. If
 * that cut the last stack short, returns true and sets *start and *end to the missing range. Read
 * that range in the process to fault it in, and the thread's later samples are copied past it.
 */
bool unwinder_untouched_range(const struct unwinder *unwinder, uint64_t *start, uint64_t *end);

/*
 * Calls stack_top_find for the stack that was last unwound. Returns false unless the unwind tables
 * alone led that stack to its root.
 */
bool unwinder_stack_top(const struct unwinder *unwinder, struct stack_top *top);

/*
 * For a caller that walks a stack itself, by unwind/walk.h. The caller must set the three `stack`
 * fields. This may empty the rule cache, so any earlier walk must not be continued.
 */
struct walk_input unwinder_input(struct unwinder *unwinder, const struct thread *thread,
                                 const struct arch_ops *arch);
