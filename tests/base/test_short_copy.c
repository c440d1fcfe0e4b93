/* The x86-64 programs' memcpy and memmove, against the C library's. */
#include "tests/support/unit.h"

#include <string.h>

#define __real_memcpy memcpy
#define __real_memmove memmove
#include "arch/x86/short_copy.c" // NOLINT(bugprone-suspicious-include)

enum {
    LONGEST = LONGEST_SHORT_COPY + 2 * BLOCK,
    MIDDLE = 2 * LONGEST,
};

static void assert_copies(void *(*copy)(char *, const char *, size_t), size_t to, size_t size)
{
    char ours[2 * MIDDLE], wanted[2 * MIDDLE];

    for (size_t i = 0; i < sizeof(ours); i++)
        ours[i] = wanted[i] = (char)(i % 251);
    memmove(wanted + to, wanted + MIDDLE, size);
    assert_ptr_equal(copy(ours + to, ours + MIDDLE, size), ours + to);
    assert_memory_equal(ours, wanted, sizeof(ours));
}

TEST(every_size_is_copied_whole_and_no_further)
{
    for (size_t size = 0; size <= LONGEST; size++)
        assert_copies(__wrap_memcpy, size % BLOCK, size);
}

TEST(a_move_may_overlap_either_way)
{
    for (size_t size = 0; size <= 5 * BLOCK; size++) {
        for (size_t to = MIDDLE - 2 * BLOCK; to <= MIDDLE + 2 * BLOCK; to++)
            assert_copies(__wrap_memmove, to, size);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_size_is_copied_whole_and_no_further),
        cmocka_unit_test(a_move_may_overlap_either_way),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
