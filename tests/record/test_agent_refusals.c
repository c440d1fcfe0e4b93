/* What the recorder refuses to do to a process, on a kernel and a memory that are made up. */
#include "tests/support/unit.h"
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/text.h"
#include "record/agent/hooks.h"
#include "record/agent/sandbox.h"

static const char *made_status;

/* The link puts it in the place of sysfs_read. */
bool made_read(const char *root, char *text, size_t size, const char *path,
               ...) __asm__("__wrap_sysfs_read");

bool made_read(const char *root, char *text, size_t size, const char *path, ...)
{
    assert_true(!*root && text_ends_with(path, "/status"));
    return snprintf(text, size, "%s", made_status) > 0;
}

/* No process is its own tracer, so the filters cannot be read, as in a container. */
static enum sandbox_verdict judge(const char *status, bool is_inherited)
{
    made_status = status;
    return sandbox_judge_thread(&(struct agent){0}, getpid(), getpid(), is_inherited);
}

TEST(filters_without_a_count_are_safe_only_if_inherited)
{
    assert_int_equal(judge("Seccomp:\t0\n", false), SANDBOX_IS_SAFE);
    assert_int_equal(judge("Seccomp:\t2\nSeccomp_filters:\t1\n", false), SANDBOX_IS_SAFE);
    assert_int_equal(judge("Seccomp:\t2\n", true), SANDBOX_IS_SAFE);
    assert_int_equal(judge("Seccomp:\t2\n", false), SANDBOX_UNKNOWN);
}

TEST(a_hook_that_cannot_be_written_is_refused)
{
    static const uint32_t nops[] = {0xd503201f, 0xd503201f, 0xd503201f, 0xd503201f};
    const struct patch_site site = {{(const uint8_t *)nops, sizeof(nops)}, sizeof(nops), 0x1000, 0};
    struct agent agent = {.memory = memfd_create("memory", MFD_ALLOW_SEALING), .arch = &arch_arm64};
    struct hooks hooks = {0};

    /* The memory ends before the stubs' area. */
    vec_push(&hooks.areas, (struct stub_area){0x8000, STUB_SIZE});
    assert_true(tracee_write(agent.memory, site.address, nops, sizeof(nops)));
    assert_int_equal(fcntl(agent.memory, F_ADD_SEALS, F_SEAL_GROW), 0);

    const char *refusal =
        hooks_prepare(&hooks, &agent, 0, site, (struct agent_hook){0}, SHORTCUT_NONE);

    assert_string_equal(refusal ?: "", "its code cannot be written");
    vec_free(&hooks.all);
    vec_free(&hooks.areas);
    close(agent.memory);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(filters_without_a_count_are_safe_only_if_inherited),
        cmocka_unit_test(a_hook_that_cannot_be_written_is_refused),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
