#include "hardware/cluster.h"

#include <stdio.h>
#include <strings.h>

#include "base/io/file.h"
#include "base/text.h"
#include "kernel/perf_event.h"
#include "kernel/sysfs.h"

#define EMULATED "this PMU does not implement it, as is usual in an emulator or a virtual machine"

/* Before Linux 5.0, sysfs lists no event past this one. Later kernels list only some. */
#define LAST_OLD_NAME 0x30

const char cluster_blocked_reason[] =
    "the PMU is blocked: its counters open but stay at zero. The boot loader, secure firmware or "
    "hypervisor must allow non-invasive debug";

/* A PMUv3 driver's list comes from the PMCEID registers, so it overrides the core's table. */
static void apply_list(struct core *core, const string_vec *listed)
{
    /* Every real core has this one. */
    bool is_emulated = !string_vec_has(listed, "l1i_cache_refill");

    vec_each (event, &core->events) {
        if (event->code >= ARM_FIRST_OPTIONAL_EVENT)
            event->is_doubtful = is_emulated || !core->is_known;
        else if (string_vec_has(listed, event->name))
            event->absent = NULL;
        else if (!event->absent && !is_emulated && core->is_known && event->code > LAST_OLD_NAME)
            event->is_doubtful = true;
        else if (!event->absent || is_emulated)
            event->absent = is_emulated ? EMULATED : "this chip's PMU does not implement it";
        /* QEMU lists the stall events, and leaves them at zero. */
        event->is_doubtful |= is_emulated && text_starts_with(event->name, "stall");
    }
}

/* Every PMU counts instructions. The cycle counter runs on when the others are blocked. */
static void mark_blocked(struct cluster *cluster)
{
    cluster->is_blocked = true;
    vec_each (event, &cluster->core.events) {
        if (event->code != ARM_CYCLES)
            event->absent = cluster_blocked_reason;
    }
}

/* True only if it was on a counter, over some work, and stayed at zero. */
static bool is_dead(const struct cluster *cluster, const char *name)
{
    const struct core_event *event = core_find_event(&cluster->core, name);
    struct perf_event_attr attr = {
        .type = cluster->pmu_type, .config = event->code, .read_format = PERF_COUNT_FORMAT};
    struct perf_count count = {0};
    AUTO_CLOSE int fd = perf_event_open_quietly(&attr, (struct perf_place){.cpu = -1}, -1);

    if (fd < 0)
        return false;
    for (volatile int work = 0; work < 1000; work++)
        continue;
    perf_event_read(fd, &count);
    return count.running && count.running == count.enabled && !count.value;
}

/* The kernel does not confirm the core's table, so try two events that cannot stay at zero. */
static void detect_by_counting(struct cluster *cluster)
{
    if (!is_dead(cluster, "l1d_cache"))
        return;
    if (is_dead(cluster, "instructions")) {
        mark_blocked(cluster);
        return;
    }

    const struct core_event *instructions = core_find_event(&cluster->core, "instructions");

    vec_each (event, &cluster->core.events) {
        if (event->code != ARM_CYCLES && event != instructions)
            event->absent = EMULATED;
    }
}

static void read_limits(struct cluster *cluster, const char *root)
{
    char format[32];
    unsigned last_bit = cluster->has_armv7_driver ? 7 : 15;
    int64_t slots;

    if (sysfs_read(root, format, sizeof(format), PMU_DIRECTORY "/%s/format/event",
                   cluster->pmu_name))
        sscanf(format, "config:0-%u", &last_bit);
    cluster->code_limit = last_bit < 63 ? (2ULL << last_bit) - 1 : UINT64_MAX;
    if (!cluster->shares_pmu &&
        sysfs_read_i64(root, &slots, PMU_DIRECTORY "/%s/caps/slots", cluster->pmu_name) &&
        slots > 0)
        cluster->core.slots = (double)slots;
}

void cluster_detect_events(struct cluster *cluster, const char *root)
{
    AUTO_FREE_WITH(arena_free) struct arena arena = {0};
    AUTO_FREE string_vec listed = {0};

    cluster->has_armv7_driver = strncasecmp(cluster->pmu_name, "armv7", strlen("armv7")) == 0;
    read_limits(cluster, root);
    sysfs_list(root, &arena, &listed, PMU_DIRECTORY "/%s/events", cluster->pmu_name);

    /*
     * The ARMv7 driver's list is fixed, and so is that of some vendors' PMUv3 drivers, which then
     * name events that no core has together. A PMU that spans two kinds of core lists the
     * events of only one.
     */
    bool is_fixed = cluster->has_armv7_driver || (string_vec_has(&listed, "l3d_cache_wb") &&
                                                  string_vec_has(&listed, "l2i_tlb_refill"));

    if (listed.count && !is_fixed && !cluster->shares_pmu) {
        cluster->lists_real_events = true;
        apply_list(&cluster->core, &listed);
        if (!string_vec_has(&listed, "inst_retired"))
            mark_blocked(cluster);
    } else {
        vec_each (event, &cluster->core.events) {
            /* An alias must not settle on a later architecture's event. */
            if (!cluster->core.is_known && cluster->has_armv7_driver && listed.count &&
                event->code < ARM_FIRST_OPTIONAL_EVENT && !string_vec_has(&listed, event->name))
                event->absent = "the kernel does not list it for this PMU";
            event->is_doubtful = !cluster->core.is_known;
        }
        if (!*root)
            detect_by_counting(cluster);
    }
    /* The kernel would drop the high bits, and count another event. */
    vec_each (event, &cluster->core.events) {
        if (!event->absent && event->code > cluster->code_limit)
            event->absent = "its number is too large for this kernel's PMU driver";
    }
}

bool cluster_lists_code(const struct cluster *cluster, const char *root, uint64_t code)
{
    AUTO_FREE_WITH(arena_free) struct arena arena = {0};
    AUTO_FREE string_vec names = {0};
    char definition[64];
    uint64_t listed;

    if (cluster->lists_real_events)
        pmu_list_events(root, cluster->pmu_name, &arena, &names);
    vec_each (name, &names) {
        sysfs_read(root, definition, sizeof(definition), PMU_DIRECTORY "/%s/events/%s",
                   cluster->pmu_name, *name);
        if (text_starts_with(definition, "event=") &&
            number_parse_u64(definition + strlen("event="), &listed) && listed == code)
            return true;
    }
    return false;
}

void cluster_use_general_counter(const struct cluster *cluster, struct perf_event_attr *cycles)
{
    cycles->type = cluster->pmu_type;
    cycles->config = ARM_CYCLES;
}

bool pmu_has_core_name(const char *name)
{
    return strcmp(name, "cpu") == 0 || text_starts_with(name, "cpu_") ||
           strncasecmp(name, "armv", strlen("armv")) == 0;
}

void pmu_list_events(const char *root, const char *pmu_name, struct arena *arena, string_vec *names)
{
    AUTO_FREE string_vec files = {0};

    sysfs_list(root, arena, &files, PMU_DIRECTORY "/%s/events", pmu_name);
    vec_each (file, &files) {
        if (!strchr(*file, '.'))
            vec_push(names, *file);
    }
}
