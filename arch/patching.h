/*
 * For `calls`: moves an instruction to a stub, and calls the agent from there. The emitted code
 * keeps every register, the flags and the red zone. A moved call returns into the function itself.
 */
#pragma once

#include "arch/binaries.h"
#include "arch/hooking.h"
#include "arch/probing.h"

struct scanned_instruction {
    struct probed_instruction plain; /* here `distance` is set for a direct BLX too */
    uint8_t conditional_after;       /* as in struct instruction */
    bool changes_mode;               /* a direct call between ARM and Thumb */
    bool is_padding;                 /* linkers and assemblers fill gaps with it */
    bool is_landing_pad;             /* an indirect branch must find it in place */
    bool is_system_call;             /* a thread may be blocked in it for ever */
    /* It switches stacks, as longjmp does, so the next indirect jump is not a tail call. */
    bool changes_stacks;
};

/* Writes the stub for some instructions of `code`. */
struct mover {
    struct code code;
    uint64_t address; /* of `code` in the process, with the instructions' mode bits */
    struct buffer *stub;
    uint64_t stub_address; /* of the buffer's start; a multiple of 4 */
    uint64_t target;       /* if not 0, a moved direct jump goes here instead; no mode bits */
    uint8_t state;         /* Thumb's ITSTATE: keep moving instructions until it is 0 again */
};

static inline struct mover mover_for(const struct patch_site *site, struct buffer *stub)
{
    return (struct mover){site->code, site->address, stub, site->stub, 0, 0};
}

static inline uint64_t mover_position(const struct mover *mover)
{
    return mover->stub_address + mover->stub->size;
}

/* A call of one of the agent's thunks. */
struct agent_call {
    uint64_t thunk, thunk_slot; /* its address, and that of a word which holds it */
    uint32_t tag, operand;      /* the thunk's two arguments */
    bool is_at_branch;          /* call the thunk only if the instruction will branch */
    bool takes_target;          /* pass the indirect jump's target in place of `operand` */
};

/* Data that an instruction reads from among the code. `size` is 0 if there is none. */
struct inline_data {
    size_t offset, size;
};

struct patching_ops {
    uint8_t jump_size;
    uint8_t function_alignment;
    uint16_t short_reach[2]; /* of a two-byte jump, by the mode bits; 0 if there is none */
    uint32_t reach;          /* of a jump of `jump_size` bytes, less a margin */
    const char *clock_name;  /* of clock_gettime in the vDSO */

    /* Only the mode bits of `address` matter. */
    struct scanned_instruction (*decode)(const struct code *code, size_t offset, uint64_t address);

    /*
     * Returns the literal or jump table that the instruction at `offset` reads from among the code.
     * For a jump table, it also appends the targets, as offsets in `code`. `code` ends where the
     * function does, and `address` is the ELF address of the start of `code`, with mode bits. This
     * hook may be NULL.
     */
    struct inline_data (*find_data)(const struct code *code, size_t offset, uint64_t address,
                                    address_vec *targets);

    /* Appends a jump that will be at `from`. Both addresses have the same mode bits. */
    void (*put_jump)(struct buffer *bytes, uint64_t from, uint64_t to, bool is_short);

    /*
     * Both append to the stub, and return false if what they wrote must not be used. put_call adds
     * the call that goes before the instruction at `offset`, and `move` adds that instruction.
     */
    bool (*put_call)(struct mover *mover, size_t offset, const struct agent_call *call);
    bool (*move)(struct mover *mover, size_t offset);
};

/* Whether the function jumps to a byte that the patch displaces, other than the first. */
static inline bool patch_is_jumped_into(const struct patching_ops *ops,
                                        const struct patch_site *site, const struct patch *patch)
{
    struct probed_instruction decoded = {.size = 1};

    for (size_t offset = 0; decoded.size && offset < site->function_size; offset += decoded.size) {
        decoded = ops->decode(&site->code, offset, site->address).plain;
        if (decoded.flow == FLOW_JUMP &&
            offset + (size_t)decoded.distance - patch->offset - 1 < patch->displaced - 1U)
            return true;
    }
    return false;
}

extern const struct patching_ops arm64_patching;
extern const struct patching_ops arm_patching;
extern const struct patching_ops x86_patching;
