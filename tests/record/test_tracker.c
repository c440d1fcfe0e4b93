#include "tests/support/unit.h"

#include <sys/resource.h>

#include "record/processes/tracker.h"

TEST(the_kernel_has_its_usual_path_when_kallsyms_cannot_be_opened)
{
    struct capture capture = {0};
    struct machine machine = {.modules = &capture.modules};
    struct tracker tracker = {.capture = &capture, .machine = &machine};
    struct rlimit limit;

    assert_int_equal(getrlimit(RLIMIT_NOFILE, &limit), 0);
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, limit.rlim_max}), 0);
    tracker_add_kernel(&tracker, true);
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &limit), 0);

    assert_non_null(capture_fact(&capture, FACT_KERNEL_NAMES_HIDDEN));
    assert_string_equal(address_space_from(&machine.kernel, 0)->module->anchor_symbol, "_text");
    tracker_close(&tracker);
    machine_free(&machine);
    capture_free(&capture);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_kernel_has_its_usual_path_when_kallsyms_cannot_be_opened),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
