/* Encodings: ARMv7-A Reference Manual, A8. A Thumb-2 instruction has its first half on top here. */
#include "arch/hooking.h"

#include <linux/audit.h>

#include "arch/arm/patching.h"
#include "arch/stepping.h"

static void arm_load_from_header(struct buffer *stub, unsigned target, size_t offset)
{
    buffer_put_u32(stub, 0xe51f0000 | target << 12 | (uint32_t)(stub->size + 8 - offset));
}

static const char *write_arm_stub(const struct patch_site *site, struct buffer *stub,
                                  struct patch *patch)
{
    struct mover mover = mover_for(site, stub);
    uint32_t jump = arm_branch(ARM_ALWAYS, site->address, site->stub + STUB_CODE);

    memcpy(patch->jump, &jump, sizeof(jump));
    arm_load_from_header(stub, ARM_PC, STUB_FIRST);
    patch->to_thunk = site->stub + stub->size;
    arm_load_from_header(stub, ARM_IP, STUB_SELF);
    arm_load_from_header(stub, ARM_PC, STUB_THUNK);
    patch->original = site->stub + stub->size;
    patch->displaced = 4;
    if (!arm_patching.move(&mover, 0))
        return UNMOVABLE;
    buffer_put_u32(stub, arm_branch(ARM_ALWAYS, site->stub + stub->size, site->address + 4));
    return NULL;
}

static void thumb_load_from_header(struct buffer *stub, unsigned target, size_t offset)
{
    thumb_put_wide(stub, 0xf85f0000 | target << 12 | (uint32_t)(stub->size + 4 - offset));
}

static const char *write_thumb_stub(const struct patch_site *site, struct buffer *stub,
                                    struct patch *patch)
{
    struct mover mover = mover_for(site, stub);
    uint32_t jump = rotate_right(thumb_branch(site->address - 1, site->stub + STUB_CODE), 16);
    uint32_t padding = code_u16(&site->code, 2);
    size_t offset = 0;

    memcpy(patch->jump, &jump, sizeof(jump));
    if (site->function_size < 4 && padding != 0xbf00 && padding != 0x46c0)
        return TOO_SHORT;
    thumb_load_from_header(stub, ARM_PC, STUB_FIRST);
    patch->to_thunk = site->stub + stub->size + 1;
    thumb_load_from_header(stub, ARM_IP, STUB_SELF);
    thumb_load_from_header(stub, ARM_PC, STUB_THUNK);
    patch->original = site->stub + stub->size + 1;

    /* An IT block moves as a whole. */
    while (offset < 4 || mover.state) {
        struct instruction decoded = thumb_decode(&site->code, offset);

        if (offset + decoded.size > site->code.size ||
            (decoded.flow == FLOW_CALL && offset + decoded.size < 4) || !thumb_move(&mover, offset))
            return UNMOVABLE;
        offset += decoded.size;
    }
    patch->displaced = (uint8_t)offset;
    thumb_put_wide(stub, thumb_branch(mover_position(&mover), site->address - 1 + offset));
    return patch_is_jumped_into(&arm_patching, site, patch) ? JUMPED_INTO : NULL;
}

static const char *write_stub(const struct patch_site *site, struct buffer *stub,
                              struct patch *patch)
{
    *patch = (struct patch){.size = 4};
    return (site->address & 1 ? write_thumb_stub : write_arm_stub)(site, stub, patch);
}

/* For Thumb callers, a stub may start with BX PC and a filler. */
static size_t plt_entry(const struct code *stub)
{
    return code_u16(stub, 0) == 0x4778 ? 4 : 0;
}

/* SVC 0; POP {r0-r5, r7, pc} */
static const uint32_t call_and_return[] = {0xef000000, 0xe8bd80bf};

const struct hooking_ops arm_hooking = {
    .register_count = 18,
    .program_counter = ARM_PC,
    .stack_pointer = ARM_SP,
    .thumb_status = 16,
    .original_call = NO_REGISTER,
    .original_argument = 17,
    .call_number = 7,
    .call_arguments = {0, 1, 2, 3, 4, 5},
    .mmap_call = 192,
    .mprotect_call = 125,
    .munlock_call = 151,
    .munmap_call = 91,
    .madvise_call = 220,
    .exit_call = 1,
    .close_call = 6,
    .audit_arch = AUDIT_ARCH_ARM,
    .agent_calls = {20, 224, 268, 175, 162, 263, 186},
    /* Three epoll waits; sigtimedwait and semtimedop of both widths; semop; io_getevents */
    .waiting_calls = {{252, 3, true},
                      {346, 3, true},
                      {441, 3, false},
                      {177, 2, false},
                      {421, 2, false},
                      {312, 3, false},
                      {420, 3, false},
                      {298, 0, false},
                      {245, 4, false}},
    .call_and_return = {(const uint8_t *)call_and_return, sizeof(call_and_return)},
    .call_size = 4,
    .popped = {0, 1, 2, 3, 4, 5, 7, ARM_PC},
    .popped_count = 8,
    .frame_bases = {11, 7},
    .arguments = {0, 1, 2, 3},
    .thunk_frame_size = 64,
    .reach = 7 << 20,
    .plt_entry = plt_entry,
    .write_stub = write_stub,
    .patching = &arm_patching,
    .stepping = &arm_stepping,
};
