/* Tracepoints, probes and watchpoints. A check removes the probe that it adds. */
#include <linux/hw_breakpoint.h>
#include <unistd.h>

#include "arch/arch.h"
#include "arch/known_loop.h"
#include "feature/doctor/checks.h"
#include "feature/doctor/event_test.h"
#include "kernel/sysfs.h"
#include "kernel/tracing/probes.h"

/* `status` and `err` are from tracefs_describe. */
static void explain_no_tracepoint(struct doctor *doctor, int status, const struct error *err)
{
    struct error ignored;

    doctor_report_error(doctor, CHECK_WARN, err);
    if (status == -EACCES) {
        doctor_remedy(doctor, "Work as root, or have root open it to your group.");
        doctor_command(doctor, "mount -o remount,mode=750,gid=%u /sys/kernel/tracing", getegid());
    } else if (tracefs_find(&ignored) == -ENOENT) {
        doctor_remedy(doctor, "Tracepoints and `perch sched` need it.");
        doctor_command(doctor, "mount -t tracefs tracefs /sys/kernel/tracing");
    } else if (!err->remedy[0]) {
        doctor_remedy(doctor, "Build it with CONFIG_ENABLE_DEFAULT_TRACERS=y.");
    }
}

static void count_hits(struct doctor *doctor, struct event_test *test)
{
    int status = event_test_count(test);

    if (status || (test->changes & PERF_USER_ONLY))
        doctor_report_error(doctor, CHECK_WARN, &test->err);
    else if (!test->count)
        doctor_report(doctor, CHECK_FAIL, "%s opens, but was never hit", test->name);
    else
        doctor_report(doctor, CHECK_PASS, "%s was hit", test->name);
}

/* Counts the hits of the tracepoint `name`. If there is none, it fails and reports nothing. */
static int try_tracepoint(struct doctor *doctor, const char *name, struct event_test *test)
{
    struct tracepoint tracepoint;
    int status = tracefs_describe(name, &doctor->arena, &tracepoint, &test->err);

    if (status)
        return status;
    test->attr = (struct perf_event_attr){.type = PERF_TYPE_TRACEPOINT, .config = tracepoint.id};
    if (doctor->may_measure_kernel)
        count_hits(doctor, test);
    else
        doctor_report(doctor, CHECK_SKIP, "needs permission to measure the kernel");
    return 0;
}

void check_tracefs(struct doctor *doctor)
{
    struct event_test sleep = {.name = "sched:sched_switch", .work = event_test_sleep};
    int status = try_tracepoint(doctor, sleep.name, &sleep);

    if (status)
        explain_no_tracepoint(doctor, status, &sleep.err);
}

void check_system_calls(struct doctor *doctor)
{
    struct event_test sleep = {.name = "raw_syscalls:sys_enter", .work = event_test_sleep};

    if (!tracefs_folder()) {
        doctor_report(doctor, CHECK_SKIP, "needs tracefs");
    } else if (try_tracepoint(doctor, sleep.name, &sleep) != 0) {
        doctor_report(doctor, CHECK_WARN, "they have no tracepoints, which `perch lock` needs");
        doctor_remedy(doctor, "Use a newer kernel. Until then, `perch record --off-cpu` shows "
                              "where threads wait.");
    }
}

/* Before Linux 4.17 there are no probe PMUs, so this adds the test's probe through tracefs. */
static void try_probe_in_tracefs(struct doctor *doctor, bool is_user, struct event_test *test)
{
    const char *target = (const char *)(uintptr_t)test->attr.config1;
    AUTO_FREE_WITH(probe_group_close) struct probe_group group = {0};
    struct probe probe = {
        .group = group.name,
        .name = doctor->id,
        .is_user = is_user,
        .place =
            is_user ? arena_format(&doctor->arena, "%s:%#llx", target, test->attr.config2) : target,
        .arguments = "",
    };

    if (probe_group_open(&group, &test->err) != 0 || probes_add(&probe, &test->err) != 0 ||
        try_tracepoint(doctor, arena_format(&doctor->arena, "%s:%s", group.name, probe.name),
                       test) != 0)
        doctor_report_error(doctor, CHECK_WARN, &test->err);
}

static void try_probe(struct doctor *doctor, bool is_user, struct event_test *test)
{
    int64_t type;

    if (sysfs_read_i64("", &type, PMU_DIRECTORY "/%s/type", is_user ? "uprobe" : "kprobe")) {
        test->attr.type = (uint32_t)type;
        if (event_test_open(test, (struct perf_place){.cpu = -1}) != -EACCES || geteuid() == 0) {
            count_hits(doctor, test);
            return;
        }
        doctor_report(doctor, CHECK_WARN, "the kernel has them, but only for root");
        doctor_remedy(doctor, "Run `perch probe` as root.");
        return;
    }

    int status = tracefs_find(&test->err);

    if (status == -ENOSYS) {
        doctor_report(doctor, CHECK_WARN, "this kernel has none");
        doctor_remedy(doctor, "Build it with tracefs, and %s.",
                      is_user ? "CONFIG_UPROBE_EVENTS=y"
                              : "CONFIG_KPROBES=y and CONFIG_KPROBE_EVENTS=y");
    } else if (status) {
        doctor_report(doctor, CHECK_SKIP, "needs tracefs");
    } else {
        try_probe_in_tracefs(doctor, is_user, test);
    }
}

void check_kprobes(struct doctor *doctor)
{
    struct event_test sleep = {.name = "a probe on schedule",
                               .attr.config1 = (uintptr_t) "schedule",
                               .work = event_test_sleep};

    try_probe(doctor, false, &sleep);
}

void check_uprobes(struct doctor *doctor)
{
    /* The linker puts the ELF header at the start of the segment that holds the code. */
    extern const char __ehdr_start; /* NOLINT(bugprone-reserved-identifier) */
    struct event_test call = {
        .name = "a probe in perch itself",
        .attr.config1 = (uintptr_t) "/proc/self/exe",
        .attr.config2 = (uintptr_t)known_loop - (uintptr_t)&__ehdr_start,
        .passes = 1,
    };

    if (arch_native() != arch_running_kernel()) {
        doctor_report(doctor, CHECK_SKIP, "a 64-bit kernel cannot probe this 32-bit program");
        doctor_remedy(doctor, "`perch calls` counts and times its functions.");
        return;
    }
    try_probe(doctor, true, &call);
    if (!arch_native()->mode_bits || vec_last(&doctor->results)->status != CHECK_PASS)
        return;

    /* The probed loop is A32 code, and most programs on such a board are not. */
    doctor->results.count--;
    doctor_report(doctor, CHECK_WARN, "one in A32 code was hit, but the kernel cannot probe Thumb");
    doctor_remedy(doctor, "Most 32-bit programs are Thumb code. `perch calls` counts and times "
                          "their functions.");
}

/* Never hits the watchpoint: an ARMv7 kernel that cannot step over the access would loop on it. */
void check_watchpoints(struct doctor *doctor)
{
    static uint32_t untouched;
    struct event_test watch = {
        .name = "in perch itself",
        .attr = {.type = PERF_TYPE_BREAKPOINT,
                 .bp_type = HW_BREAKPOINT_RW,
                 .bp_addr = (uintptr_t)&untouched,
                 .bp_len = sizeof(untouched),
                 .exclude_kernel = 1},
    };
    int status = event_test_open(&watch, (struct perf_place){.cpu = -1});

    if (!status) {
        doctor_report(doctor, CHECK_PASS, "one can be set, for -e mem:ADDRESS");
    } else if (status == -ENOENT) {
        doctor_report(doctor, CHECK_WARN, "this kernel has none");
        doctor_remedy(doctor, "%s", watch.err.remedy);
    } else {
        doctor_report_error(doctor, CHECK_WARN, &watch.err);
    }
}
