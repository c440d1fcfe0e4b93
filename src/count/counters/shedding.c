#include "count/counters/shedding.h"

#include <sys/ioctl.h>

/* The kernel rotates groups once a tick, and HZ is at least 100. */
#define TURN_NS (10 * NS_PER_MS)
#define ROUND_NS (80 * NS_PER_MS)
#define REGROW_DELAY_NS (2 * NS_PER_S)

/* So small a group is more likely waiting for its turn, and has little left to shed. */
#define SMALL_GROUP 3

/* One kernel group. */
struct kernel_group {
    struct counters *counters;
    struct counter *leader;
    size_t size;
    uint64_t all;
    struct counter *cycles; /* the member that needs the cycle counter, or NULL */
};

static struct kernel_group group_of(struct counters *counters, struct counter *leader)
{
    const struct plan *plan = counters->plan;
    const struct counter *end = counters->items.items + counters->items.count;
    struct kernel_group group = {.counters = counters, .leader = leader};

    for (struct counter *member = leader; member < end && member->leader == leader->leader;
         member++) {
        group.size++;
        group.all |= member->bit;
        if (plan->counters[member->cluster].needs_cycle_counter &&
            plan_takes_cycle_counter(plan, (struct plan_member){member->event, member->cluster}))
            group.cycles = member;
    }
    return group;
}

static size_t count_bits(uint64_t bits)
{
    return (size_t)__builtin_popcountll(bits);
}

/* The bundle's member bits, or 0 unless the group has the whole bundle. */
static uint64_t bits_of_bundle(const struct kernel_group *group, const plan_group *bundle)
{
    const plan_group *members = &group->counters->plan->groups.items[group->leader->group];
    uint64_t bits = 0;

    vec_each (member, bundle) {
        uint64_t bit = plan_member_bit(members, member->event, member->cluster);

        if (member->cluster != group->leader->cluster)
            continue;
        if (!bit)
            return 0;
        bits |= bit;
    }
    return bits;
}

/* The members to keep: this round's bundle, then the most important bundles that fit. */
static uint64_t choose_members(const struct kernel_group *group)
{
    const struct shedding *shedding = &group->leader->shedding;
    size_t limit = group->size - shedding->level / 2;
    const struct counter *cycles = group->cycles;
    uint64_t barred = cycles && shedding->level % 2 && cycles->spare_fd < 0 ? cycles->bit : 0;
    uint64_t kept = group->leader->bit;
    AUTO_FREE VEC(uint64_t) bundles = {0};

    vec_each (bundle, &group->counters->plan->bundles) {
        uint64_t bits = bits_of_bundle(group, bundle);

        if (bits && !(bits & barred))
            vec_push(&bundles, bits);
    }
    for (size_t i = 0; bundles.count && i <= bundles.count; i++) {
        uint64_t more = kept | bundles.items[i ? i - 1 : shedding->round % bundles.count];

        kept = count_bits(more) <= limit ? more : kept;
    }
    return shedding->level ? kept : group->all;
}

static void switch_members(const struct kernel_group *group, uint64_t bits, int request)
{
    for (size_t i = 0; i < group->size; i++) {
        if (group->leader[i].bit & bits)
            ioctl(group->leader[i].fd, request, 0);
    }
}

/* Off before on, so that the group is never too large. */
static void reshape(const struct kernel_group *group)
{
    struct shedding *shedding = &group->leader->shedding;
    struct counter *cycles = group->cycles;
    uint64_t shed = group->all & ~choose_members(group);
    bool swaps = cycles && cycles->spare_fd >= 0 && cycles->uses_spare != shedding->level % 2;
    uint64_t was_off = shedding->shed | (swaps ? cycles->bit : 0);

    switch_members(group, (shed | was_off) & ~shedding->shed, PERF_EVENT_IOC_DISABLE);
    if (swaps) {
        int fd = cycles->fd;

        cycles->fd = cycles->spare_fd;
        cycles->spare_fd = fd;
        cycles->uses_spare = !cycles->uses_spare;
    }
    switch_members(group, was_off & ~shed, PERF_EVENT_IOC_ENABLE);
    shedding->shed = shed;
}

/* Each failed try loses counts, so a large group sheds a third at once. False if none can go. */
static bool shrink(const struct kernel_group *group)
{
    struct shedding *shedding = &group->leader->shedding;
    size_t kept = group->size - count_bits(shedding->shed);

    if (shedding->level % 2 == 0 && group->cycles && !(shedding->shed & group->cycles->bit))
        shedding->level++;
    else if (kept > 1)
        shedding->level = 2 * (unsigned)(group->size - kept + MAX(kept / 3, 1));
    else
        return false;
    return true;
}

static uint64_t running_of_all(const struct counters *counters, const struct counter *leader)
{
    uint64_t running = 0;

    for (size_t i = leader->first_clock; i < counters->items.count; i++) {
        const struct counter *other = &counters->items.items[i];

        if (other->first_clock != leader->first_clock)
            break;
        if (other->leader == i && other->event != CPU_TIME_CLOCK &&
            !plan_group_is_pinned(counters->plan, &counters->plan->groups.items[other->group]))
            running += other->now.count.running;
    }
    return running;
}

/* True if the next reading should come soon. */
static bool adapt(struct counters *counters, struct counter *leader)
{
    struct plan *plan = counters->plan;
    struct shedding *shedding = &leader->shedding;
    struct kernel_group group = group_of(counters, leader);
    size_t turns = plan->groups.count * plan->list.topology->cluster_count;
    uint64_t eligible = leader->now.eligible - shedding->eligible;
    uint64_t all_running = running_of_all(counters, leader);
    bool has_run = leader->now.count.running > shedding->running;
    bool is_small = group.size - count_bits(shedding->shed) <= SMALL_GROUP;

    if (eligible < TURN_NS * (turns + 1) * (is_small && !has_run ? 2 : 1))
        return false;

    /* A group may also miss its turns because every child ends within its first tick. */
    bool has_gaps = all_running - shedding->running_of_all < eligible - eligible / (2 * turns);
    bool wants_quick_read = has_gaps && !shedding->had_gaps;

    if (!has_run && has_gaps) {
        plan->has_other_users = true;
        shedding->regrow_at = leader->now.eligible + REGROW_DELAY_NS;
        if (shrink(&group))
            wants_quick_read = true;
    } else if (has_run && shedding->level && leader->now.eligible >= shedding->regrow_at) {
        shedding->level -= group.cycles ? 1 : 2;
        wants_quick_read = true;
    } else if (shedding->level && eligible < ROUND_NS) {
        return false;
    } else {
        shedding->round += shedding->level > 0;
    }
    if (shedding->level || shedding->shed || (group.cycles && group.cycles->uses_spare))
        reshape(&group);
    shedding->had_gaps = has_gaps;
    shedding->eligible = leader->now.eligible;
    shedding->running = leader->now.count.running;
    shedding->running_of_all = all_running;
    return wants_quick_read;
}

bool counters_shed(struct counters *counters)
{
    const struct plan *plan = counters->plan;
    bool wants_quick_read = false;

    counters_each_open (counter, counters) {
        if (counter == counter_leader(counters, counter) &&
            counter_kind(counters, counter) == EVENT_CORE &&
            !plan_group_is_pinned(plan, &plan->groups.items[counter->group]))
            wants_quick_read |= adapt(counters, counter);
    }
    return wants_quick_read;
}
