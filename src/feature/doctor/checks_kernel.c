/* What the kernel offers and allows, whatever the PMU. */
#include <inttypes.h>
#include <sys/resource.h>
#include <unistd.h>

#include "arch/arch.h"
#include "base/io/file.h"
#include "feature/doctor/checks.h"
#include "feature/doctor/event_test.h"
#include "kernel/ring.h"
#include "kernel/sysfs.h"
#include "record/events/sampling_plan.h"
#include "symbols/running_kernel.h"

/* With a smaller ring buffer for each CPU, `record -g` has to copy less of each stack. */
#define WANTED_RING (4 * MIB)

static struct event_test clock_test(void)
{
    return (struct event_test){
        .name = "cpu-clock",
        .attr = {.type = PERF_TYPE_SOFTWARE,
                 .config = PERF_COUNT_SW_CPU_CLOCK,
                 .exclude_kernel = 1},
        .work = event_test_spin,
    };
}

void check_perf_events(struct doctor *doctor)
{
    struct event_test clock = clock_test();
    int status = event_test_open(&clock, (struct perf_place){.cpu = -1});
    bool has_setting = sysfs_kernel_setting("perf_event_paranoid", INT64_MIN) != INT64_MIN;

    doctor->may_measure = status == 0;
    if (!status || (status == -EACCES && has_setting))
        doctor_report(doctor, CHECK_PASS, "the kernel has them");
    else
        doctor_report_error(doctor, CHECK_FAIL, &clock.err);
}

void check_permissions(struct doctor *doctor)
{
    struct event_test user = clock_test(), kernel = user, wide = user;
    struct perf_place here = {.cpu = -1};
    struct perf_place anyone = {.pid = -1, .cpu = cpu_list_next(&doctor->topology.online, -1)};
    int status = event_test_open(&user, here);
    int level = (int)sysfs_kernel_setting("perf_event_paranoid", 0);

    kernel.attr.exclude_kernel = 0;
    doctor->may_measure_kernel = event_test_open(&kernel, here) == 0;
    if (status && status != -EACCES) {
        doctor_report(doctor, CHECK_SKIP, "needs perf events");
        return;
    }
    if (event_test_open(&wide, anyone) == 0) {
        doctor_report(doctor, CHECK_PASS, "the kernel and whole CPUs may be measured");
        return;
    }
    doctor_report(doctor, status ? CHECK_FAIL : CHECK_WARN, "%s (perf_event_paranoid is %d)",
                  status                       ? "nothing may be measured"
                  : doctor->may_measure_kernel ? "your own processes only: no -a"
                                               : "your own processes only, in user mode only",
                  level);
    if (geteuid() == 0 || level <= 0) {
        doctor_remedy(doctor, "%s", wide.err.remedy);
        return;
    }
    doctor_remedy(doctor, "Work as root, or have root lower the level. At 2 you may measure your "
                          "own code, at 1 the kernel too, and at 0 everything.");
    doctor_command(doctor, "sysctl kernel.perf_event_paranoid=0");
}

/* Returns whether samples came. If none did, it has reported that. */
static bool sample_clock(struct doctor *doctor, struct event_test *clock, const char *remedy)
{
    clock->attr.sample_period = NS_PER_MS;

    int status = event_test_sample(clock);

    if (!status && clock->count)
        return true;
    doctor_report(doctor, status == -ENOMEM ? CHECK_SKIP : CHECK_FAIL, "%s",
                  status ? clock->err.cause : "no sample came");
    if (status != -ENOMEM)
        doctor_remedy(doctor, "%s", remedy);
    return false;
}

void check_clock_sampling(struct doctor *doctor)
{
    struct event_test clock = clock_test();

    if (!sample_clock(doctor, &clock, "Build the kernel with CONFIG_HIGH_RES_TIMERS=y."))
        return;

    /* Read after sampling, which may have made the kernel lower it. */
    int64_t limit = sysfs_kernel_setting("perf_event_max_sample_rate", INT64_MAX);

    if (limit < DEFAULT_FREQUENCY) {
        doctor_report(doctor, CHECK_WARN, "it works, but at no more than %" PRId64 " Hz", limit);
        doctor_remedy(doctor, "The kernel lowers that limit when samples are slow. Raise it.");
        doctor_command(doctor, "sysctl kernel.perf_event_max_sample_rate=10000");
    } else {
        doctor_report(doctor, CHECK_PASS, "%" PRIu64 " samples on cpu-clock", clock.count);
    }
}

void check_stack_sampling(struct doctor *doctor)
{
    struct event_test clock = clock_test();

    clock.attr.sample_type = PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    clock.attr.sample_regs_user = arch_running_kernel()->sampled_registers;
    clock.attr.sample_stack_user = 256;
    if (event_test_open(&clock, (struct perf_place){.cpu = -1}) == -ENOSYS) {
        doctor_report(doctor, CHECK_WARN, "this kernel copies no stacks: -g uses frame pointers");
        doctor_remedy(doctor, "Build programs with -fno-omit-frame-pointer, and on 32-bit ARM "
                              "with -marm -mapcs-frame too. Or use a newer kernel.");
    } else if (sample_clock(doctor, &clock,
                            "Build with frame pointers and record with --call-graph fp.")) {
        doctor_report(doctor, CHECK_PASS, "samples carry registers and stacks, for -g");
    }
}

/* Whether a ring of that size can be mapped for each CPU at once. */
static bool rings_fit(const struct cpu_list *cpus, size_t size)
{
    AUTO_FREE VEC(struct ring) rings = {0};
    bool fits = true;

    cpu_list_each (cpu, cpus) {
        struct perf_event_attr attr = clock_test().attr;

        attr.disabled = 1;

        AUTO_CLOSE int fd = perf_event_open_quietly(&attr, (struct perf_place){.cpu = cpu}, -1);

        fits = fd >= 0 && ring_map(vec_push(&rings, (struct ring){0}), fd, size) == 0;
        if (!fits)
            break;
    }
    vec_each (ring, &rings)
        ring_unmap(ring);
    return fits;
}

void check_locked_memory(struct doctor *doctor)
{
    size_t size = WANTED_RING;
    struct rlimit limit = {0};

    while (size >= SYSTEM_PAGE_SIZE && !rings_fit(&doctor->topology.online, size))
        size /= 2;
    if (size == WANTED_RING) {
        doctor_report(doctor, CHECK_PASS, "rings of %s for each CPU", format_size(size).text);
        return;
    }
    getrlimit(RLIMIT_MEMLOCK, &limit);
    if (size < SYSTEM_PAGE_SIZE)
        doctor_report(doctor, CHECK_FAIL, "no ring may be mapped, so nothing can be sampled");
    else
        doctor_report(doctor, CHECK_WARN,
                      "rings of only %s for each CPU: -g copies less of each stack",
                      format_size(size).text);
    doctor_remedy(doctor,
                  "Raise `ulimit -l`, now %s, or the allowance for each CPU, now %" PRId64 " KiB.",
                  limit.rlim_cur == RLIM_INFINITY ? "unlimited" : format_size(limit.rlim_cur).text,
                  sysfs_kernel_setting("perf_event_mlock_kb", 0));
    doctor_command(doctor, "sysctl kernel.perf_event_mlock_kb=%zu",
                   (size_t)((WANTED_RING + SYSTEM_PAGE_SIZE) / KIB));
}

void check_kernel_symbols(struct doctor *doctor)
{
    const char *symbol;
    uint64_t address;
    int64_t restriction = sysfs_kernel_setting("kptr_restrict", 0);
    int64_t level = sysfs_kernel_setting("perf_event_paranoid", 0);
    struct error err = {0};

    if (running_kernel_anchor(&symbol, &address, &err) == 0) {
        doctor_report(doctor, CHECK_PASS, "%s gives addresses", KALLSYMS_PATH);
        return;
    }
    if (!symbol || (geteuid() == 0 ? restriction < 2 : !restriction && level <= 1)) {
        doctor_report_error(doctor, CHECK_WARN, &err);
        return;
    }
    doctor_report(doctor, CHECK_WARN,
                  "addresses are hidden, so kernel functions get no names (%s is %" PRId64 ")",
                  restriction ? "kptr_restrict" : "perf_event_paranoid",
                  restriction ? restriction : level);
    if (geteuid() == 0) {
        doctor_remedy(doctor, "Show them to root.");
        doctor_command(doctor, "sysctl kernel.kptr_restrict=1");
    } else {
        doctor_remedy(doctor, "Work as root, or have root show them to all.");
        doctor_command(doctor, "sysctl%s%s", restriction ? " kernel.kptr_restrict=0" : "",
                       level > 1 ? " kernel.perf_event_paranoid=0" : "");
    }
}
