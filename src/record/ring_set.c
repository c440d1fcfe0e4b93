#include "record/ring_set.h"

#include <time.h>
#include <unistd.h>

#include "base/number.h"

/* docs/reference/record.md states these. */
#define SMALLEST_AUTOMATIC_RING (256 * KIB)
#define LARGEST_AUTOMATIC_RING (16 * MIB)
#define SMALLEST_STARVED_RING (32 * KIB)
#define LARGEST_TRACKING_RING (256 * KIB)

enum {
    /*
     * How late the reader may be without a loss. Rings grow for WANTED; copies shrink for NEEDED.
     */
    WANTED_SLACK_MS = 50,
    WANTED_SAMPLES = 16,
    NEEDED_SLACK_MS = 8,
    NEEDED_SAMPLES = 8,

    SMALLEST_STACK_COPY = 1024,
    LARGE_STACK_COPY = 16 * 1024,
};

static uint64_t wanted_slack(const plan_vec *plan)
{
    return plan_load(plan).bytes_per_s * WANTED_SLACK_MS / 1000;
}

static bool has_large_samples(const plan_vec *plan)
{
    return vec_any(planned, plan, planned->attr.sample_stack_user >= LARGE_STACK_COPY);
}

/* An event that samples each occurrence has no limit to its rate, and so needs the whole ring. */
static bool has_bursts(const plan_vec *plan)
{
    return vec_any(planned, plan, !planned->attr.freq && planned->attr.sample_period == 1);
}

/* Waking the reader costs more than the samples do, so a ring with room to spare fills further. */
static size_t watermark_of(size_t size, const plan_vec *plan)
{
    if (has_large_samples(plan) && has_bursts(plan))
        return size / 16;
    return wanted_slack(plan) <= size / 2 ? size / 2 : size / 4;
}

static size_t wanted_size(const plan_vec *plan)
{
    struct plan_load load = plan_load(plan);
    uint64_t wanted = MAX(2 * wanted_slack(plan), load.largest_sample * WANTED_SAMPLES);
    size_t size = SMALLEST_AUTOMATIC_RING;

    while (size < wanted && size < LARGEST_AUTOMATIC_RING)
        size *= 2;
    return size;
}

static size_t size_within(uint64_t budget, size_t size, size_t ring_count)
{
    while (size > SMALLEST_STARVED_RING && (uint64_t)size * ring_count > budget)
        size /= 2;
    return size;
}

static int open_idle_event(struct ring_set *set, int cpu, size_t watermark, struct error *err)
{
    struct perf_request request = {
        .name = "dummy (which holds a ring)", .place.cpu = cpu, .group_fd = -1};
    struct perf_event_attr *attr = &set->idle_attr;
    unsigned changes = 0;

    attr->wakeup_watermark = (uint32_t)watermark;

    int fd = perf_event_open(attr, &request, &changes, err);

    /* Before Linux 3.12, a clock that only counts does as well. */
    if (fd == -ENOENT && attr->config == PERF_COUNT_SW_DUMMY) {
        attr->config = PERF_COUNT_SW_TASK_CLOCK;
        fd = perf_event_open(attr, &request, &changes, err);
    }
    return fd;
}

/* Returns 0, -errno with `err`, or a positive errno if the kernel refuses to map a ring. */
static int add_rings(struct ring_set *set, const struct cpu_list *cpus, bool is_tracking,
                     size_t size, size_t watermark, struct error *err)
{
    cpu_list_each (cpu, cpus) {
        int fd = open_idle_event(set, cpu, watermark, err);

        /* Old kernels refuse an offline CPU. */
        if (fd == -ENODEV)
            continue;
        if (fd < 0)
            return fd;

        struct cpu_ring *added =
            vec_push(&set->rings,
                     (struct cpu_ring){
                         .cpu = cpu, .is_tracking = is_tracking, .fd = fd, .watermark = watermark});
        int status = ring_map(&added->ring, fd, size);

        if (status)
            return -status;
    }
    return 0;
}

static const char *limit_name(int refusal)
{
    if (refusal == EPERM)
        return "the limit on locked memory: raise ulimit -l or kernel.perf_event_mlock_kb";
    return "the memory that is free";
}

/* Shrinks the stack copies to suit a ring of `size`, and remarks on what has shrunk. */
static void fit_stack_copies(struct capture *capture, plan_vec *plan, size_t size,
                             const char *limit, bool was_refused)
{
    uint64_t held =
        MAX(plan_load(plan).stack_copies_per_s * NEEDED_SLACK_MS / 1000, NEEDED_SAMPLES);
    uint32_t automatic = (uint32_t)MAX(size / held, SMALLEST_STACK_COPY) & ~7U;
    uint32_t largest_copy = 0;
    bool has_shrunk = false;

    vec_each (planned, plan) {
        uint32_t *copy_size = &planned->attr.sample_stack_user;
        uint32_t allowed = planned->stack_size ? (uint32_t)size / 4 : automatic;

        has_shrunk |= *copy_size > allowed;
        *copy_size = MIN(*copy_size, allowed);
        largest_copy = MAX(largest_copy, *copy_size);
    }
    if (has_shrunk)
        capture_add_fact(capture, FACT_REMARK,
                         "each CPU's ring is %s and stack copies shrank to %s, so deep stacks may "
                         "be cut (a lower -F allows more), because of %s",
                         format_size(size).text, format_size(largest_copy).text, limit);
    else if (was_refused)
        capture_add_fact(capture, FACT_REMARK, "each CPU's ring shrank to %s, because of %s",
                         format_size(size).text, limit);
}

int ring_set_open(struct ring_set *set, const struct cpu_list *sampled,
                  const struct cpu_list *tracked, size_t ring_size,
                  const struct memory_budget *budget, plan_vec *plan, struct capture *capture,
                  struct error *err)
{
    size_t page_size = SYSTEM_PAGE_SIZE;
    size_t size = size_within(ring_size ? budget->requested_rings : budget->rings,
                              ring_size ?: wanted_size(plan), cpu_list_count(sampled));
    size_t largest_tracking =
        size_within(budget->available / 16, LARGEST_TRACKING_RING, cpu_list_count(tracked));
    int refusal = size < ring_size ? ENOMEM : 0;

    set->idle_attr = (struct perf_event_attr){
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_DUMMY,
        .disabled = 1,
        .exclude_kernel = 1,
        .watermark = 1,
        .use_clockid = 1,
        .clockid = CLOCK_MONOTONIC,
    };
    for (size = MAX(size, page_size);; size /= 2) {
        size_t tracking_size =
            MAX(refusal ? MIN(size / 2, largest_tracking) : largest_tracking, page_size);
        int status = add_rings(set, tracked, true, tracking_size, 1, err)
                         ?: add_rings(set, sampled, false, size, watermark_of(size, plan), err);

        if (status < 0)
            return status;
        if (!status)
            break;
        refusal = status;
        if (size == page_size) {
            error_os(err, refusal, "map even the smallest rings");
            return error_remedy(err, "Stop other recorders. The obstacle is %s.",
                                limit_name(refusal));
        }
        ring_set_close(set);
    }
    fit_stack_copies(capture, plan, size,
                     refusal     ? limit_name(refusal)
                     : ring_size ? "-m"
                                 : "the budget for rings: -m sets their size",
                     refusal);
    set->lets_stacks_wait = has_large_samples(plan) && !has_bursts(plan);
    return 0;
}

void ring_set_close(struct ring_set *set)
{
    vec_each (entry, &set->rings) {
        ring_unmap(&entry->ring);
        close(entry->fd);
    }
    vec_free(&set->rings);
}

const struct cpu_ring *ring_set_find(const struct ring_set *set, int cpu, bool is_tracking)
{
    return vec_find(entry, &set->rings, entry->cpu == cpu && entry->is_tracking == is_tracking);
}
