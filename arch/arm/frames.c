#include "arch/frames.h"

#include "arch/arm/instructions.h"

enum {
    THUMB = 1,
    /* The kernel puts this in uc_flags of a signal frame that has no siginfo before it. */
    PLAIN_SIGNAL_MARK = 0x5ac3c35a,
    UCONTEXT_TO_R0 = 32,
};

/* A system call's number goes to r7, then comes SVC 0: in ARM, in Thumb-2 and in Thumb. */
// clang-format off
#define SYSTEM_CALL(kind, number)                                \
    {kind, 8, {number, 0x70, 0xa0, 0xe3, 0, 0, 0, 0xef}},        \
    {kind, 6, {0x4f, 0xf0, number, 0x07, 0, 0xdf}},              \
    {kind, 4, {number, 0x27, 0, 0xdf}}
// clang-format on

static const struct landmark landmarks[] = {
    SYSTEM_CALL(LANDMARK_THREAD_START, 1),
    SYSTEM_CALL(LANDMARK_SIGNAL_RETURN, 119),
    SYSTEM_CALL(LANDMARK_SIGNAL_RETURN, 173),
    {LANDMARK_FIBRE_END, 4, {0x04, 0, 0xb0, 0xe1}}, /* MOVS r0, r4 */
    /* LDR lr, [sp, #64]; ADD sp, #72 */
    {LANDMARK_THROW, 8, {0x40, 0xe0, 0x9d, 0xe5, 0x48, 0xd0, 0x8d, 0xe2}},
    {LANDMARK_THROW, 6, {0xdd, 0xf8, 0x40, 0xe0, 0x12, 0xb0}},
    /* POP {r1-r4} */
    {LANDMARK_END_CLEANUP, 4, {0x1e, 0, 0xbd, 0xe8}},
    {LANDMARK_END_CLEANUP, 2, {0x1e, 0xbc}},
    {0},
};

static struct instruction decode(const struct code *code, size_t offset, unsigned mode)
{
    return mode == THUMB ? thumb_decode(code, offset) : arm_decode(code, offset);
}

static bool call_ends_at(const struct code *code, size_t offset, unsigned mode, unsigned size)
{
    struct instruction instruction = decode(code, offset - size, mode);

    return instruction.flow == FLOW_CALL && instruction.size == size;
}

static bool follows_call(const struct code *code, size_t offset, unsigned mode)
{
    const uint32_t move_pc_to_lr = 0x01a0e00f; /* how ARMv4 calls through a pointer */

    if (mode == THUMB)
        return call_ends_at(code, offset, mode, 4) || call_ends_at(code, offset, mode, 2);
    return offset % 4 == 0 && (call_ends_at(code, offset, mode, 4) ||
                               bit_field(code_u32(code, offset - 8), 0, 28) == move_pc_to_lr);
}

/* Most ARM words start with the condition "always", which few pairs of Thumb halves imitate. */
static int vote_for_arm(const struct code *code, size_t offset)
{
    uint32_t word = code_u32(code, offset);
    unsigned condition = word >> 28;
    unsigned group = bit_field(word, 24, 4);
    bool is_branch = group == 0xa;
    bool is_small_number = word >> 16 == 0 || word >> 16 == 0xffff;

    if (condition == 0xe)
        return group < 0xc && group != 7; /* both sets encode floating point alike */

    /* Conditional instructions come in runs, on one condition or its opposite. */
    if (condition != 0xf && (code_u32(code, offset - 4) >> 29 == condition >> 1 ||
                             code_u32(code, offset + 4) >> 29 == condition >> 1))
        return 0;
    return is_branch || is_small_number || (condition == 0xf && group >= 2 && group <= 5) ? 0 : -1;
}

static unsigned infer_mode(const struct code *code, size_t offset)
{
    enum {
        MARGIN = 5,
        FARTHEST = 256
    };
    int votes = 0;

    if (offset % 4)
        return THUMB;
    for (size_t reach = 0; reach < FARTHEST && votes > -MARGIN && votes < MARGIN; reach += 4)
        votes += vote_for_arm(code, offset + reach) + vote_for_arm(code, offset - reach - 4);
    return votes > 0 ? 0 : THUMB;
}

/* A long Thumb instruction starts with 0xe800 or more. From 0xfc00, a literal is likelier. */
static bool is_false_start(const struct code *code, size_t offset, unsigned mode)
{
    uint32_t before = code_u16(code, offset - 2), after = code_u16(code, offset + 2);
    bool is_second_half =
        before >= 0xe800 && before < 0xfc00 && code_u16(code, offset - 4) < 0xe800;
    bool is_literal = offset % 4 == 0 && (after < 0x100 || after >= 0xff00);

    return mode == THUMB && (is_second_half || is_literal);
}

const struct frame_ops arm_frames = {
    .register_count = 16,
    .stack_pointer = ARM_SP,
    .program_counter = ARM_PC,
    .link_register = ARM_LR,
    .frame_pointer = NO_REGISTER, /* compilers and instruction sets disagree */
    .preserved = 0x0ff0,
    .kernel_entry_jumps = true, /* ret_fast_syscall */
    .has_kernel_pages = true,
    .plt_header_size = 20,
    .go_injected_size = 4,
    .signal_registers_offset = SIGINFO_SIZE + UCONTEXT_TO_R0,
    .signal_mark = PLAIN_SIGNAL_MARK,
    .landmarks = landmarks,
    .follows_call = follows_call,
    .decode = decode,
    .infer_mode = infer_mode,
    .is_false_start = is_false_start,
};
