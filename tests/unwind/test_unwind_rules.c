/* Stacks that are built by hand, for the functions of tests/support/frames_*.S. */
#include "tests/support/unit.h"

#include "tests/support/made_process.h"
#include "unwind/unwinder.h"

#define STACK 0x7f000000
#define AT(label) made_process_address(&process, label)
#define COMPLETE " (complete)"

/* By the kernel's index. */
enum {
    ARM64_FP = 29,
    ARM64_LR,
    ARM64_SP,
    ARM64_PC,
    ARM_R7 = 7,
    ARM_SP = 13,
    ARM_LR,
    ARM_PC,
    X86_SP = 7,
    X86_IP,
};

typedef uint64_t registers[33];

static struct made_process process;
static struct unwinder *unwinder; /* one for each test, so it remembers the last stack */

/* `wanted` has the functions, leaf first. A question mark follows a guess. */
static void assert_unwinds(const registers values, const void *stack, size_t size,
                           const char *wanted)
{
    static const char *const ends[STACK_END_COUNT] = {[STACK_COMPLETE] = COMPLETE,
                                                      [STACK_COPY_ENDED] = " (copy ended)",
                                                      [STACK_NO_MAPPING] = " (no mapping)",
                                                      [STACK_BAD_FRAME] = " (bad frame)"};
    const struct capture_event *event = process.capture.events.items[0];
    struct buffer sampled = {0}, names = {0};

    for (uint64_t mask = event->attr.sample_regs_user; mask; mask &= mask - 1)
        buffer_put_u64(&sampled, values[__builtin_ctzll(mask)]);

    struct record sample = {
        .type = PERF_RECORD_SAMPLE,
        .misc = PERF_RECORD_MISC_USER,
        .event = event,
        .sample = {.ip = values[ARM64_PC] ?: values[ARM_PC] ?: values[X86_IP],
                   .registers_abi = process.image->arch->word_size / 4,
                   .registers = sampled.bytes,
                   .stack = stack,
                   .stack_size = size},
    };
    struct call_stack found = unwinder_unwind(unwinder, process.thread, &sample);

    for (const struct call_frame *frame = found.frames; frame < found.frames + found.depth; frame++)
        buffer_print(
            &names, "%s%s%s", names.size ? " " : "",
            made_process_symbol(&process, frame->address - frame->is_return_address).raw_name
                ?: "-",
            frame->is_guess ? "?" : "");
    buffer_put_text(&names, ends[found.end] ?: " (another end)");
    assert_string_equal(buffer_text(&names), wanted);
    buffer_free(&names);
    buffer_free(&sampled);
}

TEST(cfi_leads_through_frames_with_and_without_a_frame_pointer)
{
    /* outer has moved its stack pointer down, as for alloca, so only x29 finds its frame. */
    const uint64_t stack[14] = {[1] = AT("in_outer"), [11] = AT("in_start")};
    const registers values = {[ARM64_PC] = AT("leaf"),
                              [ARM64_LR] = AT("in_no_frame_pointer"),
                              [ARM64_SP] = STACK,
                              [ARM64_FP] = STACK + 80};

    assert_unwinds(values, stack, sizeof(stack), "leaf no_frame_pointer outer _start" COMPLETE);
    assert_unwinds(values, stack, 88, "leaf no_frame_pointer outer (copy ended)");
}

TEST(frames_of_the_last_stack_are_shared_only_while_the_same_words_lead_to_them)
{
    /* outer has called itself. The frame pointer that the inner one saved leads to the other. */
    uint64_t stack[24] = {
        [1] = AT("in_outer"), [10] = STACK + 160, AT("in_outer"), [21] = AT("in_start")};
    registers values = {[ARM64_PC] = AT("leaf"),
                        [ARM64_LR] = AT("in_no_frame_pointer"),
                        [ARM64_SP] = STACK,
                        [ARM64_FP] = STACK + 80};
    const char *twice = "leaf no_frame_pointer outer outer _start" COMPLETE;

    assert_unwinds(values, stack, sizeof(stack), twice);
    assert_unwinds(values, stack, sizeof(stack), twice);
    assert_unwinds(values, stack, 160, "leaf no_frame_pointer outer outer (copy ended)");

    /* Each change leaves the old return addresses where they were. */
    values[ARM64_FP] = STACK + 160;
    assert_unwinds(values, stack, sizeof(stack), "leaf no_frame_pointer outer _start" COMPLETE);
    values[ARM64_FP] = STACK + 80;
    assert_unwinds(values, stack, sizeof(stack), twice);
    stack[10] = STACK + 112, stack[14] = STACK + 160, stack[15] = AT("in_outer");
    assert_unwinds(values, stack, sizeof(stack),
                   "leaf no_frame_pointer outer outer outer _start" COMPLETE);

    stack[11] = AT("in_start");
    assert_unwinds(values, stack, sizeof(stack), "leaf no_frame_pointer outer _start" COMPLETE);
}

TEST(instructions_overrule_a_table_that_ignores_the_epilogue)
{
    const uint64_t stack[8] = {[1] = AT("in_start")};
    const registers values = {[ARM64_PC] = AT("after_epilogue"),
                              [ARM64_LR] = AT("in_outer"),
                              [ARM64_SP] = STACK,
                              [ARM64_FP] = STACK};

    assert_unwinds(values, stack, sizeof(stack), "no_frame_pointer outer _start" COMPLETE);
}

TEST(a_return_address_that_stays_in_another_register_is_no_root)
{
    const uint64_t stack[4] = {[1] = AT("in_start")};
    const registers values = {[ARM64_PC] = AT("returns_through_x15"),
                              [15] = AT("in_outer"),
                              [ARM64_SP] = STACK,
                              [ARM64_FP] = STACK};

    assert_unwinds(values, stack, sizeof(stack), "returns_through_x15 outer _start" COMPLETE);
}

TEST(a_function_without_a_table_is_passed_by_a_marked_guess)
{
    const uint64_t stack[6] = {AT("in_outer"), [3] = AT("in_start")};
    const registers values = {[ARM64_PC] = AT("leaf"),
                              [ARM64_LR] = AT("in_no_table"),
                              [ARM64_SP] = STACK,
                              [ARM64_FP] = STACK + 16};

    assert_unwinds(values, stack, sizeof(stack), "leaf no_table outer? _start" COMPLETE);
}

TEST(a_signal_frame_gives_back_the_interrupted_registers)
{
    /* In struct rt_sigframe, x0 follows 128 bytes of siginfo and 184 of ucontext. */
    enum {
        X0 = (128 + 184) / 8,
        BELOW = 100
    };
    const uint64_t stack[BELOW + 4] = {[X0 + ARM64_FP] = STACK + 8 * BELOW,
                                       AT("in_outer"),
                                       STACK + 8 * BELOW,
                                       AT("leaf"),
                                       [BELOW + 1] = AT("in_start")};
    const registers values = {
        [ARM64_PC] = AT("leaf"), [ARM64_LR] = AT("signal_return"), [ARM64_SP] = STACK};

    assert_unwinds(values, stack, sizeof(stack), "leaf signal_return leaf outer _start" COMPLETE);
}

TEST(a_frame_pointer_that_points_down_ends_the_stack)
{
    const uint64_t stack[4] = {[1] = AT("in_start")};
    const registers values = {[ARM64_PC] = AT("leaf"),
                              [ARM64_LR] = AT("in_outer"),
                              [ARM64_SP] = STACK,
                              [ARM64_FP] = STACK - 4096};

    assert_unwinds(values, stack, sizeof(stack), "leaf outer (bad frame)");
}

TEST(exidx_leads_from_thumb_code_through_arm_code)
{
    const uint32_t stack[22] = {[17] = (uint32_t)AT("in_outer"), [21] = (uint32_t)AT("in_start")};
    const registers values = {[ARM_PC] = AT("leaf") & ~1U,
                              [ARM_LR] = AT("in_thumb") | 1,
                              [ARM_SP] = STACK,
                              [ARM_R7] = STACK + 64};

    assert_unwinds(values, stack, sizeof(stack), "leaf thumb outer _start" COMPLETE);
}

TEST(a_sample_in_a_prologue_is_unwound_although_exidx_is_wrong_there)
{
    const uint32_t stack[4] = {[1] = (uint32_t)AT("in_start"), [3] = (uint32_t)AT("in_thumb") | 1};
    const registers values = {
        [ARM_PC] = AT("in_prologue"), [ARM_LR] = AT("in_start"), [ARM_SP] = STACK};

    assert_unwinds(values, stack, sizeof(stack), "outer _start" COMPLETE);
}

TEST(a_conditional_pop_counts_only_where_its_branch_is_taken)
{
    const uint32_t stack[8] = {[4] = (uint32_t)AT("in_start")};
    const registers values = {
        [ARM_PC] = AT("pops_if_short"), [ARM_LR] = AT("in_outer"), [ARM_SP] = STACK + 4};
    const registers later = {
        [ARM_PC] = AT("after_push"), [ARM_LR] = AT("in_outer"), [ARM_SP] = STACK};

    assert_unwinds(values, stack + 1, sizeof(stack) - 4, "pops_if_short outer? _start" COMPLETE);
    assert_unwinds(later, stack, sizeof(stack), "pops_if_short outer? _start" COMPLETE);
}

TEST(on_x86_the_call_pushes_the_return_address)
{
    const uint64_t stack[] = {AT("in_outer"), 0, AT("in_start")};
    const registers values = {[X86_IP] = AT("leaf"), [X86_SP] = STACK};

    assert_unwinds(values, stack, sizeof(stack), "leaf outer _start" COMPLETE);
}

TEST(a_scan_does_not_take_the_return_of_the_next_function)
{
    /* The saved rbx looks like a return address. */
    const uint64_t stack[] = {AT("in_never_returns"), AT("in_outer"), AT("in_start")};
    const registers values = {[X86_IP] = AT("leaf"), [X86_SP] = STACK};

    assert_unwinds(values, stack, sizeof(stack), "leaf never_returns _start?" COMPLETE);
}

TEST(code_that_was_read_backwards_once_gives_the_same_prologue_again)
{
    const uint64_t small[6] = {STACK + 16, AT("in_outer"), [3] = AT("in_start")};
    const uint64_t large[8] = {STACK + 32, AT("in_no_frame_pointer"), [5] = AT("in_start")};
    registers values = {
        [ARM64_PC] = AT("leaf"), [ARM64_LR] = AT("late_in_loop"), [ARM64_SP] = STACK};

    assert_unwinds(values, small, sizeof(small), "leaf long_loop outer? _start" COMPLETE);
    values[ARM64_LR] = AT("early_in_loop");
    assert_unwinds(values, small, sizeof(small), "leaf long_loop outer? _start" COMPLETE);
    values[ARM64_LR] = AT("in_next_loop");
    assert_unwinds(values, large, sizeof(large),
                   "leaf long_loop no_frame_pointer? _start" COMPLETE);
}

static int open_process(void **target)
{
    made_process_open(&process, *target);
    unwinder = unwinder_create(process.symbolizer, &process.capture);
    return 0;
}

static int close_process(void **target)
{
    (void)target;
    unwinder_destroy(unwinder);
    made_process_close(&process);
    return 0;
}

#define ON(target, test) \
    cmocka_unit_test_prestate_setup_teardown(test, open_process, close_process, target)

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON("aarch64", cfi_leads_through_frames_with_and_without_a_frame_pointer),
        ON("aarch64", frames_of_the_last_stack_are_shared_only_while_the_same_words_lead_to_them),
        ON("aarch64", instructions_overrule_a_table_that_ignores_the_epilogue),
        ON("aarch64", a_return_address_that_stays_in_another_register_is_no_root),
        ON("aarch64", a_function_without_a_table_is_passed_by_a_marked_guess),
        ON("aarch64", a_signal_frame_gives_back_the_interrupted_registers),
        ON("aarch64", a_frame_pointer_that_points_down_ends_the_stack),
        ON("aarch64", code_that_was_read_backwards_once_gives_the_same_prologue_again),
        ON("armv7", exidx_leads_from_thumb_code_through_arm_code),
        ON("armv7", a_sample_in_a_prologue_is_unwound_although_exidx_is_wrong_there),
        ON("armv7", a_conditional_pop_counts_only_where_its_branch_is_taken),
        ON("x86_64", on_x86_the_call_pushes_the_return_address),
        ON("x86_64", a_scan_does_not_take_the_return_of_the_next_function),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
