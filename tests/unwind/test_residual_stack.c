/* What a kept stack holds must not depend on the stacks that were kept before it. */
#include "tests/support/unit.h"

#include "tests/support/made_process.h"
#include "unwind/residual_stack.h"

enum {
    WORDS = 400,
    ROOT_FRAME_SIZE = 512, /* its zeros are kept */
    PRIVATE = 0x12345678,
};

static uint64_t random_word(uint64_t *seed, uint64_t code, uint64_t top)
{
    const uint64_t choices[] = {0, code, top, PRIVATE + random_below(seed, 3)};

    return choices[random_below(seed, COUNT_OF(choices))];
}

static void check_random_stacks(const char *target)
{
    AUTO_FREE struct residual_stack *residual = memory_alloc(1, sizeof(*residual));
    struct made_process process;
    uint64_t words[WORDS] = {0}, seed = 1;
    uint8_t bytes[sizeof(words)];

    made_process_open(&process, target);

    const struct arch_ops *arch = process.image->arch;
    const size_t size = arch->word_size;
    const uint64_t code = made_process_address(&process, "in_outer");
    const uint64_t blank = UINT64_MAX >> (64 - 8 * size);
    uint64_t top = 0x7f000000;

    for (int round = 0; round < 2000; round++) {
        size_t count = random_below(&seed, WORDS + 1);

        /* As for another thread. The words of the last one may then point far from its stack. */
        top ^= random_below(&seed, 20) ? 0 : 0x800000;
        for (uint64_t changes = random_below(&seed, 30); changes; changes--)
            words[random_below(&seed, WORDS)] = random_word(&seed, code, top);
        for (size_t i = 0; i < count; i++)
            memcpy(bytes + i * size, &words[WORDS - count + i], size);

        struct walk_input input = {.arch = arch,
                                   .space = process.thread->space,
                                   .stack = bytes,
                                   .stack_size = count * size,
                                   .stack_start = top - count * size};
        struct frame_state frame = {0};

        frame.values[arch->frames->stack_pointer] = input.stack_start;

        struct cursor kept = residual_stack_take(residual, &input, &frame, top);

        assert_int_equal(kept.left, count * size);
        for (size_t left = count; left; left--) {
            uint64_t word = words[WORDS - left];
            bool stays = word ? word == code || word == top : left * size <= ROOT_FRAME_SIZE;

            assert_int_equal(size == 8 ? cursor_u64(&kept) : cursor_u32(&kept),
                             stays ? word : blank);
        }
    }
    made_process_close(&process);
}

TEST(only_pointers_to_code_and_to_the_stack_are_kept)
{
    check_random_stacks("aarch64");
    check_random_stacks("armv7");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_pointers_to_code_and_to_the_stack_are_kept),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
