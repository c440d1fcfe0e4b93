/* Encodings: Arm Architecture Reference Manual for A-profile, C6. */
#include "arch/hooking.h"

#include <linux/audit.h>

#include "arch/arm64/patching.h"
#include "arch/stepping.h"

#define TO_AUTHENTICATE 0x80 /* turns PACIASP or PACIBSP into AUTIASP or AUTIBSP */
#define BR_X17 0xd61f0220

static void load_from_header(struct buffer *stub, unsigned target, size_t offset)
{
    buffer_put_u32(stub,
                   0x58000000 | bit_field((uint32_t)(offset - stub->size), 2, 19) << 5 | target);
}

static const char *write_stub(const struct patch_site *site, struct buffer *stub,
                              struct patch *patch)
{
    struct mover mover = mover_for(site, stub);
    uint32_t first = code_u32(&site->code, 0);
    bool signs = first == PACIASP || first == PACIBSP;
    uint8_t offset = signs || (first & BTI_MASK) == BTI ? 4 : 0;
    uint32_t jump = arm64_branch(site->address + offset, site->stub + STUB_CODE);

    *patch = (struct patch){.offset = offset, .size = 4, .displaced = 4};
    memcpy(patch->jump, &jump, sizeof(jump));
    if (site->function_size < offset + 4U)
        return TOO_SHORT;
    if (signs)
        buffer_put_u32(stub, first | TO_AUTHENTICATE);
    load_from_header(stub, 17, STUB_FIRST);
    buffer_put_u32(stub, BR_X17);
    patch->to_thunk = site->stub + stub->size;
    load_from_header(stub, 16, STUB_SELF);
    load_from_header(stub, 17, STUB_THUNK);
    buffer_put_u32(stub, BR_X17);
    patch->original = site->stub + stub->size;
    if (signs)
        buffer_put_u32(stub, first);
    if (!arm64_patching.move(&mover, offset))
        return UNMOVABLE;
    buffer_put_u32(stub, arm64_branch(site->stub + stub->size, site->address + offset + 4));
    return NULL;
}

/* SVC 0; LDP from the stack into x0 to x5, x8 and x16; RET x16 */
static const uint32_t call_and_return[] = {0xd4000001, 0xa8c107e0, 0xa8c10fe2,
                                           0xa8c117e4, 0xa8c143e8, 0xd65f0200};

const struct hooking_ops arm64_hooking = {
    .register_count = 34,
    .program_counter = 32,
    .stack_pointer = 31,
    .thumb_status = NO_REGISTER,
    .original_call = NO_REGISTER,
    .original_argument = NO_REGISTER,
    .call_number = 8,
    .call_arguments = {0, 1, 2, 3, 4, 5},
    .mmap_call = 222,
    .mprotect_call = 226,
    .munlock_call = 229,
    .munmap_call = 215,
    .madvise_call = 233,
    .exit_call = 93,
    .close_call = 57,
    .audit_arch = AUDIT_ARCH_AARCH64,
    .agent_calls = {172, 178, 131, 135, 101, 113, 132},
    /* epoll_pwait, epoll_pwait2, sigtimedwait, semtimedop, semop, io_getevents */
    .waiting_calls = {{22, 3, true},
                      {441, 3, false},
                      {137, 2, false},
                      {192, 3, false},
                      {193, 0, false},
                      {4, 4, false}},
    .restart_call = 128,
    .call_and_return = {(const uint8_t *)call_and_return, sizeof(call_and_return)},
    .call_size = 4,
    .popped = {0, 1, 2, 3, 4, 5, 8, 32},
    .popped_count = 8,
    .frame_bases = {29, 19},
    .arguments = {0, 1, 2, 3},
    .thunk_frame_size = 272,
    .reach = 60 << 20,
    .write_stub = write_stub,
    .patching = &arm64_patching,
    .stepping = &arm64_stepping,
};
