#include "record/events/core_group.h"

#include <sched.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "hardware/cluster.h"

typedef VEC(struct planned_event *) member_vec;

struct arrangement {
    bool is_pinned;
    bool avoids_cycle_counter;
};

static bool needs_armv7_cycle_counter(const struct planned_event *planned)
{
    const struct perf_event_attr *attr = &planned->attr;

    if (!planned->cluster || !planned->cluster->has_armv7_driver)
        return false;
    return attr->type == PERF_TYPE_HARDWARE ? (uint32_t)attr->config == PERF_COUNT_HW_CPU_CYCLES
                                            : attr->config == ARMV7_CYCLE_COUNTER;
}

/* ARMv7's driver gives cycles an event counter only if they are asked for by their event number. */
static struct perf_event_attr arranged_attr(const member_vec *members, size_t index,
                                            struct arrangement arrangement)
{
    const struct planned_event *planned = members->items[index];
    struct perf_event_attr attr = planned->attr;
    bool is_taken = arrangement.avoids_cycle_counter;

    for (size_t i = 0; i < index; i++)
        is_taken |= needs_armv7_cycle_counter(members->items[i]);
    if (is_taken && needs_armv7_cycle_counter(planned))
        cluster_use_general_counter(planned->cluster, &attr);
    attr.pinned = index == 0 && arrangement.is_pinned;
    attr.exclusive &= index == 0;
    return attr;
}

/* 1 if the group gets its counters at once, 0 if it does not, or -errno if it does not open. */
static int try_group(const member_vec *members, struct arrangement arrangement,
                     struct perf_place place)
{
    struct perf_count first, second;
    AUTO_FREE VEC(int) fds = {0};
    int status = 0;

    for (size_t i = 0; status >= 0 && i < members->count; i++) {
        struct perf_event_attr attr = arranged_attr(members, i, arrangement);

        /* The kernel's check of a group skips a disabled leader, unless exec will enable it. */
        attr.disabled = attr.enable_on_exec = i == 0;
        attr.precise_ip = attr.freq = attr.context_switch = 0;
        attr.sample_type = attr.sample_period = 0;
        attr.read_format = PERF_COUNT_FORMAT;
        if ((status = perf_event_open_quietly(&attr, place, i ? fds.items[0] : -1)) >= 0)
            vec_push(&fds, status);
    }
    if (status >= 0 && fds.count) {
        ioctl(fds.items[0], PERF_EVENT_IOC_ENABLE, 0);
        status = perf_event_read(fds.items[0], &first) && perf_event_read(fds.items[0], &second) &&
                 (arrangement.is_pinned ||
                  second.running - first.running == second.enabled - first.enabled);
    }
    while (fds.count)
        close(fds.items[--fds.count]);
    return status;
}

/* Tries on one CPU of the cluster: the present one if possible, so that no other is interrupted. */
static int try_on_cluster(const member_vec *members, struct arrangement arrangement,
                          const struct cpu_list *cpus)
{
    int cpu = sched_getcpu();
    bool is_ours = cpu_list_has(cpus, cpu);

    if (!is_ours)
        cpu = cpu_list_next(cpus, -1);

    int status = try_group(members, arrangement, (struct perf_place){is_ours ? 0 : -1, cpu, false});

    if (status == -EACCES && !is_ours)
        status = try_group(members, arrangement, (struct perf_place){0, cpu, false});
    return status;
}

/* Finds the first arrangement that works. Each disturbs other users more than the last. */
static int find_arrangement(const member_vec *members, const struct cpu_list *cpus,
                            struct arrangement *found)
{
    bool has_choice = vec_any(member, members, needs_armv7_cycle_counter(*member));
    int best = -EINVAL;

    for (int attempt = 0; best < 1 && attempt < 4; attempt += has_choice ? 1 : 2) {
        *found = (struct arrangement){attempt >= 2, attempt % 2};

        int status = try_on_cluster(members, *found, cpus);

        best = status >= 0 || best == -EINVAL ? status : best;
    }
    return best;
}

enum group_fit core_group_arrange(plan_vec *plan, const struct cluster *cluster,
                                  const struct target *target)
{
    struct cpu_list cpus = cpu_list_intersection(&cluster->cpus, &target->cpus);
    struct arrangement arrangement = {0};
    bool was_pinned = false;
    AUTO_FREE member_vec members = {0};

    vec_each (planned, plan) {
        if (planned->cluster == cluster) {
            vec_push(&members, planned);
            was_pinned |= planned->attr.pinned;
        }
    }

    int status = members.count && cpu_list_count(&cpus)
                     ? find_arrangement(&members, &cpus, &arrangement)
                     : 1;

    /* Any other failure comes again when the events are opened, and is explained then. */
    enum group_fit fit = status == 0                              ? GROUP_IS_CROWDED_OUT
                         : status == -EINVAL && members.count > 1 ? GROUP_IS_TOO_LARGE
                                                                  : GROUP_FITS;

    /*
     * Whole-CPU groups take fair turns. A thread's group gets only what those leave over, even if
     * they start later, unless it is pinned.
     */
    if (status < 0)
        arrangement = (struct arrangement){0};
    arrangement.is_pinned =
        was_pinned || (target->threads.count && (arrangement.is_pinned || members.count > 1));
    for (size_t i = members.count; fit == GROUP_FITS && i--;) {
        members.items[i]->attr = arranged_attr(&members, i, arrangement);
        members.items[i]->is_grouped = true;
    }
    return fit;
}
