/*
 * Speeds a walk up by reusing the outer frames of its thread's last complete stack. A frame is
 * reused only if the stack still holds the words that led from it to the root, so the result is
 * that of a full walk.
 */
#pragma once

#include "unwind/chain.h"
#include "unwind/walk.h"

enum {
    SHARED_THREAD_COUNT = 64
};

/* A frame at a return address, and the words that lead to its caller's. */
struct shared_frame {
    uint64_t stack_pointer, program_counter;
    uint64_t base;         /* the value of `base_register` */
    uint32_t return_slot;  /* bytes above the stack pointer */
    uint32_t base_slot;    /* likewise, where the caller's `base` is saved; or UINT32_MAX */
    uint8_t base_register; /* what this or an outer CFA uses besides SP, or NO_REGISTER */
};

struct shared_stack {
    uint64_t generation;             /* of the address space */
    VEC(struct shared_frame) frames; /* from the root down */
};

/* A frame that the present walk has stepped out of by its rule. */
struct passed_frame {
    const struct frame_rule *rule;
    uint64_t stack_pointer, program_counter, cfa_base;
};

struct shared_frames {
    struct shared_stack stacks[SHARED_THREAD_COUNT]; /* by tid, modulo the count */

    /* Of the present walk. */
    struct shared_stack *last;
    size_t candidates; /* how many frames of `last`, from the root, the walk may yet meet */
    bool has_skipped;
    VEC(struct passed_frame) passed;
};

/* Call it before each walk. */
void shared_frames_begin(struct shared_frames *shared, const struct thread *thread);

/*
 * Call it before adding each frame to `frames`. At a shared frame, it appends that frame and its
 * callers except the root, and moves `walk` to the root, where only SP and PC are valid.
 */
void shared_frames_skip(struct shared_frames *shared, struct walk *walk, call_frame_vec *frames);

/* Call it when walk_step returns false. At a root, it saves the frames for the next walk. */
void shared_frames_note_stop(struct shared_frames *shared, const struct walk *walk);

void shared_frames_free(struct shared_frames *shared);
