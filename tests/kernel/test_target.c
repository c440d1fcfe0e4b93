#include "tests/support/unit.h"

#include "kernel/target.h"

TEST(a_process_is_described_once_when_a_thread_was_added_later)
{
    struct target_thread threads[] = {
        {.pid = 10, .tid = 10, .comm = "one", .whole_process = true},
        {.pid = 20, .tid = 20, .comm = "two", .whole_process = true},
        {.pid = 10, .tid = 30, .comm = "worker", .whole_process = true},
    };
    struct target target = {.kind = TARGET_THREADS, .threads = {threads, 3, 3}};
    struct buffer text = {0};

    target_describe(&target, &text);
    assert_string_equal(buffer_text(&text), "process 10 (one), process 20 (two)");
    buffer_free(&text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_process_is_described_once_when_a_thread_was_added_later),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
