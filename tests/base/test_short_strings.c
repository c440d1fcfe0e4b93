#include "tests/support/unit.h"

#include <string.h>

#include "base/host/short_strings.c" // NOLINT(bugprone-suspicious-include)

void *__real_memcpy(void *to, const void *from, size_t size)
{
    return memcpy(to, from, size);
}

void *__real_memmove(void *to, const void *from, size_t size)
{
    return memmove(to, from, size);
}

void *__real_memset(void *to, int byte, size_t size)
{
    return memset(to, byte, size);
}

TEST(each_size_gives_what_the_c_library_gives)
{
    uint8_t source[2 * LONGEST_SHORT_SIZE], ours[sizeof(source)], theirs[sizeof(source)];
    uint64_t seed = 0;

    for (size_t size = 0; size < LONGEST_SHORT_SIZE + 20; size++) {
        size_t to = random_below(&seed, 20), from = random_below(&seed, 20);

        for (size_t i = 0; i < sizeof(source); i++) {
            source[i] = (uint8_t)random_below(&seed, 256);
            ours[i] = theirs[i] = (uint8_t)i;
        }
        assert_ptr_equal(__wrap_memcpy(ours + to, source + from, size), ours + to);
        memcpy(theirs + to, source + from, size);
        assert_memory_equal(ours, theirs, sizeof(ours));
        assert_ptr_equal(__wrap_memmove(ours + to, ours + from, size), ours + to);
        memmove(theirs + to, theirs + from, size);
        assert_memory_equal(ours, theirs, sizeof(ours));
        assert_ptr_equal(__wrap_memset(ours + from, 0xa5, size), ours + from);
        memset(theirs + from, 0xa5, size);
        assert_memory_equal(ours, theirs, sizeof(ours));

        size_t changed = random_below(&seed, size + 1);

        ours[changed] = 0x80;
        theirs[changed] = 0x7f;
        assert_int_equal(__wrap_memcmp(ours, theirs, changed), 0);
        assert_true(__wrap_memcmp(ours, theirs, size + 1) > 0);
        assert_true(__wrap_memcmp(theirs, ours, size + 1) < 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_size_gives_what_the_c_library_gives)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
