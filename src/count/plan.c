#include "count/plan.h"

#include <stdio.h>
#include <unistd.h>

const char *plan_text(struct plan *plan, const char *format, ...)
{
    char text[1024];

    FORMAT_ARGUMENTS(text, format);
    return intern_get(&plan->texts, intern_string(&plan->texts, text));
}

struct event_encoding *plan_encoding(const struct plan *plan, size_t event, int cluster)
{
    return vec_find(encoding, &plan->list.events.items[event].encodings,
                    encoding->cluster == cluster || encoding->cluster == NO_CLUSTER);
}

bool plan_group_is_pinned(const struct plan *plan, const plan_group *group)
{
    return group->count &&
           !vec_any(member, group,
                    !plan_encoding(plan, member->event, member->cluster)->attr.pinned);
}

size_t plan_count_unpinned(const struct plan *plan)
{
    return (size_t)vec_sum(group, &plan->groups, !plan_group_is_pinned(plan, group));
}

const struct free_counters *plan_most_held(const struct plan *plan)
{
    const struct free_counters *worst = plan->counters;

    for (size_t i = 0; i < plan->list.topology->cluster_count; i++) {
        if (free_counters_held(&plan->counters[i]) > free_counters_held(worst))
            worst = &plan->counters[i];
    }
    return worst;
}

uint64_t plan_member_bit(const plan_group *group, size_t event, int cluster)
{
    uint64_t bit = 1;

    vec_each (member, group) {
        if (member->cluster == cluster && member->event == event)
            return bit;
        bit <<= member->cluster == cluster;
    }
    return 0;
}

bool plan_takes_cycle_counter(const struct plan *plan, struct plan_member member)
{
    const struct cluster *cluster = &plan->list.topology->clusters[member.cluster];
    const struct event_encoding *encoding = plan_encoding(plan, member.event, member.cluster);

    return strcmp(encoding->canonical, core_find_event(&cluster->core, "cycles")->name) == 0 &&
           !(cluster->has_armv7_driver && encoding->attr.config == ARM_CYCLES);
}

int plan_open_event(struct plan *plan, const struct event *event, struct event_encoding *encoding,
                    struct perf_request *request, struct perf_event_attr attr, struct error *err)
{
    unsigned changes = 0;

    request->name = event->name;
    request->refused = event->needs_kernel || event->kind == EVENT_UNCORE ? PERF_USER_ONLY : 0;
    attr.read_format = PERF_COUNT_FORMAT;
    attr.sample_period = attr.freq = attr.precise_ip = 0;

    int fd = perf_event_open(&attr, request, &changes, err);

    if (fd >= 0) {
        encoding->changes |= event->kind == EVENT_UNCORE ? 0 : changes;
        plan->changes |= encoding->changes;
    } else if (fd == -EOPNOTSUPP && attr.exclude_idle) {
        encoding->unsupported = arena_string(&plan->list.arena, err->cause);
    } else if ((fd == -ENOENT || fd == -EOPNOTSUPP) && attr.type != PERF_TYPE_BREAKPOINT) {
        encoding->unsupported = "the kernel has no such event on this PMU";
    } else if (fd != -ESRCH && !(fd == -ENODEV && request->place.cpu >= 0)) {
        encoding->unsupported = arena_format(&plan->list.arena, "%s%s%s", err->cause,
                                             err->remedy[0] ? ". " : "", err->remedy);
        encoding->is_refused = true;
    }
    return fd;
}

int plan_try_event(struct plan *plan, const struct event *event, struct event_encoding *encoding)
{
    struct perf_request request = {.place = {.cpu = -1}, .group_fd = -1};
    struct perf_event_attr attr = encoding->attr;
    struct error ignored;

    attr.disabled = true;
    attr.pinned = false;

    int fd = plan_open_event(plan, event, encoding, &request, attr, &ignored);

    return fd < 0 ? fd : close(fd);
}

void plan_metric_free(struct plan_metric *metric)
{
    for (size_t i = 0; i < CLUSTER_LIMIT; i++)
        vec_free(&metric->on[i].inputs);
}

void plan_free(struct plan *plan)
{
    vec_each (metric, &plan->metrics)
        plan_metric_free(metric);
    vec_each (group, &plan->groups)
        vec_free(group);
    vec_each (bundle, &plan->bundles)
        vec_free(bundle);
    vec_free(&plan->bundles);
    vec_free(&plan->metrics);
    vec_free(&plan->groups);
    intern_free(&plan->texts);
    event_list_free(&plan->list);
}
