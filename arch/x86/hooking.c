#include "arch/hooking.h"

#include <linux/audit.h>

#include "arch/stepping.h"
#include "arch/x86/patching.h"

/* Functions start at multiples of 16, with NOPs or INT3s between them. */
static bool is_padded(const struct patch_site *site, size_t end)
{
    uint32_t next = code_u8(&site->code, site->function_size);

    return site->address % 16 == 0 && end <= 16 &&
           (next == 0x66 || next == 0x90 || next == 0xcc ||
            code_u16(&site->code, site->function_size) == 0x1f0f);
}

/* The jump goes at `offset`. The `prologue` bytes before that are copied to the stub too. */
static const char *write_stub_at(const struct patch_site *site, size_t offset, uint8_t prologue,
                                 struct buffer *stub, struct patch *patch)
{
    struct mover mover = mover_for(site, stub);
    size_t end = offset + X86_JUMP_SIZE;
    uint32_t distance = (uint32_t)(site->stub + STUB_CODE - (site->address + end));

    *patch = (struct patch){.offset = (uint8_t)offset, .size = X86_JUMP_SIZE, .jump = {0xe9}};
    memcpy(patch->jump + 1, &distance, sizeof(distance));
    if (site->function_size < end && !is_padded(site, end))
        return TOO_SHORT;
    x86_put_relative(&mover, X86_JUMP_THROUGH_TABLE, site->stub + STUB_FIRST);
    patch->to_thunk = site->stub + stub->size;
    x86_put_relative(&mover, X86_PUSH_THROUGH_TABLE, site->stub + STUB_SELF);
    x86_put_relative(&mover, X86_JUMP_THROUGH_TABLE, site->stub + STUB_THUNK);
    patch->prologue = prologue;
    buffer_put(stub, site->code.bytes + offset - prologue, prologue);
    patch->original = site->stub + stub->size;
    while (offset < end) {
        struct probed_instruction decoded = x86_probing.decode(&site->code, offset);

        if (!decoded.size || (decoded.flow == FLOW_CALL && offset + decoded.size < end) ||
            !x86_patching.move(&mover, offset))
            return UNMOVABLE;
        offset += decoded.size;
    }
    patch->displaced = (uint8_t)(offset - patch->offset);
    x86_put_relative(&mover, 0xe9, site->address + offset);
    return patch_is_jumped_into(&x86_patching, site, patch) ? JUMPED_INTO : NULL;
}

/* glibc's pthread_rwlock_tryrdlock loops back to just after a load, which is harmless to repeat. */
static const char *write_stub(const struct patch_site *site, struct buffer *stub,
                              struct patch *patch)
{
    const uint16_t load_through_first_argument = 0x078b; /* mov (%rdi), %eax */
    size_t offset = code_u32(&site->code, 0) == X86_ENDBR64 ? 4 : 0, start = stub->size;
    const char *refusal = write_stub_at(site, offset, 0, stub, patch);

    if (!refusal || (uint16_t)code_u32(&site->code, offset) != load_through_first_argument)
        return refusal;
    stub->size = start;
    return write_stub_at(site, offset + 2, 2, stub, patch);
}

enum {
    R15,
    R14,
    R13,
    R12,
    RBP,
    RBX,
    R11,
    R10,
    R9,
    R8,
    RAX,
    RCX,
    RDX,
    RSI,
    RDI,
    ORIG_RAX,
    RIP,
    RSP = 19
};

/* SYSCALL; a POP for each of `popped`; RET 128 */
static const uint8_t call_and_return[] = {0x0f, 0x05, 0x58, 0x5f, 0x5e, 0x5a, 0x41, 0x5a, 0x41,
                                          0x58, 0x41, 0x59, 0x59, 0x41, 0x5b, 0xc2, 0x80, 0x00};

const struct hooking_ops x86_hooking = {
    .register_count = 27,
    .program_counter = RIP,
    .stack_pointer = RSP,
    .thumb_status = NO_REGISTER,
    .original_call = ORIG_RAX,
    .original_argument = RDI,
    .call_number = RAX,
    .call_result = RAX,
    .call_arguments = {RDI, RSI, RDX, R10, R8, R9},
    .mmap_call = 9,
    .mprotect_call = 10,
    .munlock_call = 150,
    .munmap_call = 11,
    .madvise_call = 28,
    .exit_call = 60,
    .close_call = 3,
    .audit_arch = AUDIT_ARCH_X86_64,
    .agent_calls = {39, 186, 234, 14, 35, 228, 131},
    /* epoll_wait and its two kin, sigtimedwait, semtimedop, semop, io_getevents */
    .waiting_calls = {{232, 3, true},
                      {281, 3, true},
                      {441, 3, false},
                      {128, 2, false},
                      {220, 3, false},
                      {65, 0, false},
                      {208, 4, false}},
    .restart_call = 219,
    .call_and_return = {call_and_return, sizeof(call_and_return)},
    .call_size = 2,
    .popped = {RAX, RDI, RSI, RDX, R10, R8, R9, RCX, R11, RIP},
    .popped_count = 10,
    .red_zone = 128,
    .frame_bases = {6, 3},
    .frame_registers = (const uint8_t[]){RAX, RDX, RCX, RBX, RSI, RDI, RBP, RSP, R8, R9, R10, R11,
                                         R12, R13, R14, R15, RIP},
    .arguments = {5, 4, 1, 2},
    .thunk_frame_size = 160,
    .reach = 1 << 30,
    .write_stub = write_stub,
    .patching = &x86_patching,
    .stepping = &x86_stepping,
};
