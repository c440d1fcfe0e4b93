#include "record/events/pmu_check.h"

#include <sched.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"
#include "kernel/perf_event.h"
#include "kernel/ring.h"
#include "kernel/thread.h"

enum {
    TEST_PERIOD = 100000,
    SPINS_PER_LOOK = 20000
};

/* Generous, since a hypervisor can hold an interrupt back. Only a broken board waits this long. */
#define PATIENCE_NS (300 * NS_PER_MS)

static bool sample_arrives(int fd, struct ring *ring)
{
    uint64_t deadline = clock_ns(CLOCK_THREAD_CPUTIME_ID) + PATIENCE_NS;
    struct perf_event_header header;
    struct perf_count count;

    do {
        for (volatile int spin = 0; spin < SPINS_PER_LOOK; spin++)
            continue;
        ring_refresh(ring);
        if (ring_peek(ring, &header))
            return true;
    } while (clock_ns(CLOCK_THREAD_CPUTIME_ID) < deadline && perf_event_read(fd, &count));
    return false;
}

static enum pmu_health check_here(int cpu)
{
    struct perf_event_attr attr = {
        .type = PERF_TYPE_HARDWARE,
        .config = PERF_COUNT_HW_CPU_CYCLES,
        .sample_period = TEST_PERIOD,
        .read_format = PERF_COUNT_FORMAT,
        .pinned = 1, /* so a read fails at once if it has no counter */
    };
    enum pmu_health health = PMU_UNTESTED;
    struct perf_count count;
    struct ring ring = {0};
    int fd = perf_event_open_quietly(&attr, (struct perf_place){.cpu = cpu}, -1);

    if (fd < 0)
        return fd == -EOPNOTSUPP ? PMU_NO_INTERRUPT : PMU_UNTESTED;
    if (ring_map(&ring, fd, SYSTEM_PAGE_SIZE) == 0) {
        if (sample_arrives(fd, &ring))
            health = PMU_SAMPLES;
        else if (perf_event_read(fd, &count) && count.running)
            health = count.value ? PMU_NO_INTERRUPT : PMU_BLOCKED;
    }
    ring_unmap(&ring);
    close(fd);
    return health;
}

enum pmu_health pmu_check(const struct cpu_list *cpus)
{
    int cpu = sched_getcpu();
    struct cpu_list original, only = {0};

    /* Stay put if we can: a real-time thread may own another CPU. */
    if (!cpu_list_has(cpus, cpu))
        cpu = cpu_list_next(cpus, -1);
    cpu_list_add(&only, cpu);
    if (cpu < 0 || !thread_get_cpus(0, &original) || !thread_set_cpus(&only))
        return PMU_UNTESTED;

    enum pmu_health health = check_here(cpu);

    thread_set_cpus(&original);
    return health;
}
