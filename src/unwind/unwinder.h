/* Turns samples into call stacks, on the board and on the workstation. It is not thread-safe. */
#pragma once

#include "capture/machine.h"
#include "symbols/symbolizer.h"
#include "unwind/call_stack.h"
#include "unwind/stack_top.h"
#include "unwind/walk.h"

struct unwinder;

/* `symbolizer` and `capture` must outlive the unwinder. */
struct unwinder *unwinder_create(struct symbolizer *symbolizer, const struct capture *capture);

/* Harmless on NULL. */
void unwinder_destroy(struct unwinder *unwinder);

/* Closes the module's unwind tables. Call it before symbolizer_forget. */
void unwinder_forget(struct unwinder *unwinder, const struct module *module);

/*
 * The whole stack, from whatever the sample holds: an address, a chain, registers and bytes. The
 * frames are valid until the next unwinder_unwind, unwinder_reduce or unwinder_input.
 */
struct call_stack unwinder_unwind(struct unwinder *unwinder, const struct thread *thread,
                                  const struct record *sample);

/*
 * For the recorder: unwinds, then rewrites a sample that has a chain to what a capture stores: the
 * frames, and a residual stack if the tables gave out. The sample points into the unwinder until
 * the next reduce or flatten. The result has all frames, guesses included.
 */
struct call_stack unwinder_reduce(struct unwinder *unwinder, const struct thread *thread,
                                  struct record *sample);

/* Makes `stack` the sample's chain, until the next call, and drops its registers and stack copy. */
void unwinder_flatten(struct unwinder *unwinder, const struct call_stack *stack,
                      struct record *sample);

/*
 * The kernel stops copying a stack at a page that was never touched, as in a large local array.
 * True if that cut the last stack short. The range then runs from the copy's end to the next frame:
 * read it to fault it in, and the thread's later samples are copied past it.
 */
bool unwinder_untouched_range(const struct unwinder *unwinder, uint64_t *start, uint64_t *end);

/* Fills `top` if tables alone led the last stack to its root, and the copy went well past that. */
bool unwinder_stack_top(const struct unwinder *unwinder, struct stack_top *top);

/*
 * For a caller that walks a stack itself, by unwind/walk.h. The caller adds the stack's bytes. This
 * ends any earlier walk, since it may empty the rule cache.
 */
struct walk_input unwinder_input(struct unwinder *unwinder, const struct thread *thread,
                                 const struct arch_ops *arch);
