/* Whether each cluster's PMU is there, counts correctly, and raises overflow interrupts. */
#include <inttypes.h>
#include <math.h>

#include "arch/known_loop.h"
#include "event/event.h"
#include "feature/doctor/checks.h"
#include "feature/doctor/event_test.h"
#include "kernel/sysfs.h"
#include "record/events/pmu_check.h"

#define COUNT_TOLERANCE 0.01
#define WALK_BYTES MIB /* far more than any L1 cache holds */

enum {
    LOOP_PASSES = 1000000,
    COUNT_ATTEMPTS = 5,
    LINE_BYTES = 64
};

static const char blocked_remedy[] =
    "Secure firmware must allow non-invasive debug. On an i.MX5 or i.MX6, add secure-reg-access to "
    "the device tree's pmu node. A virtual machine's host must let it count.";

/* `name` is a core event. False, with the reason in the test's error, if this cluster lacks it. */
static bool prepare(const struct doctor *doctor, const char *name, struct event_test *test)
{
    AUTO_FREE_WITH(event_list_free) struct event_list list = {.topology = &doctor->topology};
    size_t cluster = (size_t)(doctor->cluster - doctor->topology.clusters);

    test->name = name;
    if (event_list_parse(&list, name, &test->err) != 0)
        return false;

    const struct event_encoding *encoding = &list.events.items[0].encodings.items[cluster];

    test->attr = encoding->attr;
    test->attr.exclude_kernel = test->attr.exclude_hv = 1;
    if (encoding->unsupported)
        error_set(&test->err, ENOENT, "%s: %s", name, encoding->unsupported);
    return !encoding->unsupported;
}

void check_pmu(struct doctor *doctor)
{
    const struct cluster *cluster = doctor->cluster;

    if (cluster->pmu_name) {
        doctor_report(doctor, CHECK_PASS, "the kernel drives it as %s", cluster->pmu_name);
        return;
    }
    doctor_report(doctor, CHECK_FAIL,
                  "the kernel found none: only software events count, and sampling uses the clock");
    doctor_remedy(doctor, "%s", topology_no_pmu_remedy(&doctor->topology));
}

/* The lowest of a few counts: on a core that cannot leave the kernel out, interrupts add to it. */
static int count_least(struct event_test *test)
{
    uint64_t least = UINT64_MAX;

    for (int i = 0; i < COUNT_ATTEMPTS; i++) {
        int status = event_test_count(test);

        if (status)
            return status;
        least = MIN(least, test->count);
    }
    test->count = least;
    return 0;
}

/* Another user may hold ARMv7's cycle counter; stat then counts cycles on a general one. */
static int count_cycles(const struct doctor *doctor, struct event_test *cycles)
{
    int status = event_test_count(cycles);

    if (status != -EBUSY || !doctor->cluster->has_armv7_driver)
        return status;
    cluster_use_general_counter(doctor->cluster, &cycles->attr);
    return event_test_count(cycles);
}

void check_counting(struct doctor *doctor)
{
    uint64_t expected = (uint64_t)LOOP_PASSES * KNOWN_LOOP_INSTRUCTIONS;
    struct event_test loop = {.passes = LOOP_PASSES}, cycles = loop;

    if (doctor->cluster->is_blocked) {
        doctor_report(doctor, CHECK_FAIL, "the PMU is blocked: its counters open but stay at zero");
        doctor_remedy(doctor, "%s", blocked_remedy);
    } else if (!prepare(doctor, "instructions", &loop) || count_least(&loop) < 0) {
        doctor_report_error(doctor, CHECK_FAIL, &loop.err);
    } else if (!prepare(doctor, "cycles", &cycles) || count_cycles(doctor, &cycles) < 0) {
        doctor_report_error(doctor, CHECK_FAIL, &cycles.err);
    } else if (!loop.count || !cycles.count) {
        doctor_report(doctor, CHECK_FAIL, "the PMU is blocked: %s opens but stays at zero",
                      loop.count ? cycles.name : loop.name);
        doctor_remedy(doctor, "%s", blocked_remedy);
    } else {
        bool is_accurate = fabs(share_of(loop.count, expected) - 1) <= COUNT_TOLERANCE;

        doctor_report(doctor, is_accurate ? CHECK_PASS : CHECK_WARN,
                      "a loop of %s instructions counted as %s%s", format_count(expected).text,
                      format_count(loop.count).text,
                      loop.changes & PERF_ALL_MODES ? ", with the kernel's" : "");
        if (!is_accurate)
            doctor_remedy(doctor, "Take IPC and figures per instruction as approximate: this "
                                  "core, or the hypervisor under it, does not count exactly.");
    }
}

static void walk_memory(void)
{
    AUTO_FREE uint8_t *memory = memory_alloc(1, WALK_BYTES);
    volatile uint8_t *bytes = memory;

    /* Steps by a large odd number of cache lines, to defeat the prefetcher. */
    for (size_t i = 0; i < 4 * WALK_BYTES / LINE_BYTES; i++)
        bytes[i * 4099 * LINE_BYTES % WALK_BYTES]++;
}

void check_cache_events(struct doctor *doctor)
{
    struct event_test walk = {.work = walk_memory};

    if (!prepare(doctor, "L1-dcache-load-misses", &walk) || event_test_count(&walk) < 0) {
        doctor_report(doctor, CHECK_WARN, "%s", walk.err.cause);
    } else if (!walk.count) {
        doctor_report(doctor, CHECK_WARN, "%s opens but stays at zero", walk.name);
    } else {
        doctor_report(doctor, CHECK_PASS, "%s L1 misses in a walk through %s",
                      format_count(walk.count).text, format_size(WALK_BYTES).text);
        return;
    }
    doctor_remedy(doctor, "Cache metrics will be missing. `perch list cache` shows what there is.");
}

void check_counters(struct doctor *doctor)
{
    struct event_test group = {.passes = LOOP_PASSES / 100};
    bool has_watchdog = sysfs_kernel_setting("nmi_watchdog", 0);

    /* Prefer branch-misses: some PMUs count instructions on a fixed counter. */
    if ((!prepare(doctor, "branch-misses", &group) && !prepare(doctor, "instructions", &group)) ||
        event_test_count_copies(&group) < 0) {
        doctor_report(doctor, CHECK_SKIP, "%s", group.err.cause);
        return;
    }
    doctor_report(doctor,
                  group.count >= 4 ? CHECK_PASS
                  : group.count    ? CHECK_WARN
                                   : CHECK_FAIL,
                  "%" PRIu64 " general counters are free", group.count);
    if (group.count >= 4)
        return;
    doctor_remedy(doctor, "More events than that take turns, and are estimated. %s",
                  has_watchdog ? "The watchdog holds one."
                               : "Stop other profilers, or use `stat --no-multiplex`.");
    if (has_watchdog)
        doctor_command(doctor, "sysctl kernel.nmi_watchdog=0");
}

void check_overflow_interrupt(struct doctor *doctor)
{
    switch (pmu_check(&doctor->cluster->cpus)) {
    case PMU_SAMPLES:
        doctor_report(doctor, CHECK_PASS, "samples come on cycles");
        break;
    case PMU_NO_INTERRUPT:
        doctor_report(doctor, CHECK_FAIL, "cycles are counted, but no sample comes");
        doctor_remedy(doctor, "Correct `interrupts` in the device tree's pmu node, and with an "
                              "interrupt for each core `interrupt-affinity` too. Until then, "
                              "`perch record` samples on the clock.");
        break;
    case PMU_UNTESTED:
    case PMU_BLOCKED:
        doctor_report(doctor, CHECK_SKIP, "needs a cycle counter that counts, and a ring");
        break;
    }
}
