#include "pmu/packing.h"

#include <unistd.h>

#include "kernel/sysfs.h"

typedef VEC(struct perf_event_attr) attr_vec;

struct packer {
    struct plan *plan;
    bool has_watchdog; /* the kernel's, which holds a counter that no trial would notice */
};

/* The kernel leaves a disabled event out of its check of a group, unless exec is to enable it. */
static struct perf_event_attr trial_attr(struct perf_event_attr attr, bool is_leader)
{
    attr.disabled = attr.enable_on_exec = is_leader;
    attr.pinned = attr.precise_ip = attr.freq = 0;
    attr.sample_period = 0;
    return attr;
}

static void try_alone(struct plan *plan, const struct event *event, struct event_encoding *encoding)
{
    struct perf_request request = {.place = {.cpu = -1}, .group_fd = -1};
    struct error err;
    int fd =
        plan_open_event(plan, event, encoding, &request, trial_attr(encoding->attr, true), &err);

    if (fd >= 0)
        close(fd);
}

static void add_attrs(const struct plan *plan, const plan_group *group, int cluster,
                      attr_vec *attrs)
{
    vec_each (member, group) {
        if (member->cluster == cluster)
            vec_push(attrs, plan_encoding(plan, member->event, cluster)->attr);
    }
}

bool packing_fits(const struct perf_event_attr *attrs, size_t count)
{
    VEC(int) fds = {0};

    for (size_t i = 0; count > 1 && i < count && fds.count == i; i++) {
        struct perf_request request = {
            .name = "", .place = {.cpu = -1}, .group_fd = i ? fds.items[0] : -1};
        struct perf_event_attr attr = trial_attr(attrs[i], i == 0);
        struct error ignored;
        unsigned changes = 0;
        int fd = perf_event_open(&attr, &request, &changes, &ignored);

        if (fd >= 0)
            vec_push(&fds, fd);
    }

    bool fits = count <= 1 || fds.count == count;

    while (fds.count)
        close(fds.items[--fds.count]);
    vec_free(&fds);
    return fits;
}

/* Beside all that never leaves the counters. */
static bool fits_cluster(const struct packer *packer, const plan_group *group, int cluster)
{
    attr_vec attrs = {0};

    add_attrs(packer->plan, group, cluster, &attrs);
    vec_each (other, &packer->plan->groups) {
        if (other != group && plan_group_is_pinned(packer->plan, other))
            add_attrs(packer->plan, other, cluster, &attrs);
    }
    if (packer->has_watchdog && attrs.count > 1) {
        struct event_list cycles = {.topology = packer->plan->list.topology};
        struct error ignored;

        event_list_parse(&cycles, "cycles", &ignored);
        vec_push(&attrs, cycles.events.items[0].encodings.items[cluster].attr);
        event_list_free(&cycles);
    }

    bool fits = packing_fits(attrs.items, attrs.count);

    vec_free(&attrs);
    return fits;
}

static bool contains(const plan_group *group, struct plan_member wanted)
{
    vec_each (member, group) {
        if (member->event == wanted.event && member->cluster == wanted.cluster)
            return true;
    }
    return false;
}

static size_t count_new(const plan_group *group, const plan_group *unit)
{
    size_t count = 0;

    vec_each (member, unit)
        count += !contains(group, *member);
    return count;
}

/* Leaves the group as it was if the unit does not fit in it. */
static bool join(const struct packer *packer, plan_group *group, const plan_group *unit)
{
    size_t count = group->count;
    unsigned touched = 0;

    vec_each (member, unit) {
        if (!contains(group, *member)) {
            vec_push(group, *member);
            touched |= 1U << member->cluster;
        }
    }
    for (int cluster = 0; cluster < CLUSTER_LIMIT; cluster++) {
        if ((touched >> cluster & 1) && !fits_cluster(packer, group, cluster)) {
            group->count = count;
            return false;
        }
    }
    return true;
}

/* Into the group to which it adds least. False if it fits in none, not even alone. */
static bool place_unit(const struct packer *packer, const plan_group *unit, size_t *index)
{
    struct plan *plan = packer->plan;

    for (size_t added = 0; added <= unit->count; added++) {
        for (*index = 0; *index < plan->groups.count; ++*index) {
            plan_group *group = &plan->groups.items[*index];

            if (count_new(group, unit) == added &&
                plan_group_is_pinned(plan, group) == plan_group_is_pinned(plan, unit) &&
                join(packer, group, unit))
                return true;
        }
    }

    plan_group fresh = {0};

    *index = plan->groups.count;
    if (!join(packer, &fresh, unit)) {
        vec_free(&fresh);
        return false;
    }
    if (fresh.count)
        vec_push(&plan->groups, fresh);
    return true;
}

static void add_usable(const struct plan *plan, size_t event, plan_group *unit)
{
    vec_each (encoding, &plan->list.events.items[event].encodings) {
        if (encoding->cluster != NO_CLUSTER && !encoding->unsupported)
            vec_push(unit, (struct plan_member){event, encoding->cluster});
    }
}

static int place_braces(const struct packer *packer, unsigned number, struct error *err)
{
    const struct event_list *list = &packer->plan->list;
    const char *leader = NULL;
    plan_group unit = {0};
    size_t index;
    int status = 0;

    for (size_t event = 0; event < list->events.count; event++) {
        if (list->events.items[event].group == number) {
            leader = leader ? leader : list->events.items[event].name;
            add_usable(packer->plan, event, &unit);
        }
    }
    if (!place_unit(packer, &unit, &index)) {
        status =
            error_usage(err, "the group of %s has more events than the PMU has counters%s", leader,
                        plan_count_unpinned(packer->plan) < packer->plan->groups.count
                            ? " beside the pinned ones"
                            : "");
        error_remedy(err, "Split it, or drop the braces and let perch group them.");
    }
    vec_free(&unit);
    return status;
}

static void add_formula(struct plan *plan, struct plan_formula *formula, int cluster,
                        plan_group *unit)
{
    vec_each (input, &formula->inputs) {
        const struct event_encoding *encoding = plan_encoding(plan, *input, cluster);

        if (formula->text && encoding->unsupported) {
            formula->text = NULL;
            formula->status = encoding->is_refused ? FIGURE_NOT_COUNTED : FIGURE_UNSUPPORTED;
            formula->reason = arena_format(&plan->list.arena, "needs %s: %s", encoding->canonical,
                                           encoding->unsupported);
        }
    }
    if (formula->text && (plan->changes & PERF_USER_ONLY) &&
        strstr(formula->text, METRIC_CPU_SECONDS)) {
        formula->text = NULL;
        formula->status = FIGURE_NOT_COUNTED;
        formula->reason = "only the cycles of user mode may be counted";
    }
    vec_each (input, &formula->inputs) {
        if (formula->text)
            vec_push(unit, (struct plan_member){*input, cluster});
    }
}

static void place_metric(const struct packer *packer, struct plan_metric *metric)
{
    size_t cluster_count = packer->plan->list.topology->cluster_count;
    plan_group unit = {0};

    for (size_t i = 0; i < cluster_count; i++)
        add_formula(packer->plan, &metric->on[i], (int)i, &unit);
    if (!place_unit(packer, &unit, &metric->group)) {
        for (size_t i = 0; i < cluster_count; i++) {
            metric->on[i].text = NULL;
            metric->on[i].reason = "it needs more counters at once than the PMU has free";
        }
    }
    vec_free(&unit);
}

/* On the clusters where no metric or braces have put it in a group. */
static void place_event(const struct packer *packer, size_t event)
{
    plan_group unit = {0};
    bool is_placed = true;
    size_t index;

    add_usable(packer->plan, event, &unit);
    vec_each (member, &unit) {
        bool found = false;

        vec_each (group, &packer->plan->groups)
            found |= contains(group, *member);
        is_placed &= found;
    }
    if (!is_placed && !place_unit(packer, &unit, &index)) {
        vec_each (member, &unit) {
            struct event_encoding *encoding = plan_encoding(packer->plan, event, member->cluster);

            encoding->unsupported = "the events that :D pins leave no counter free for it";
            encoding->is_refused = true;
        }
    }
    vec_free(&unit);
}

static bool is_pinned(const struct event *event)
{
    return event->encodings.items[0].attr.pinned;
}

/* The kernel pins a group by its leader. */
static void follow_leaders(struct event_list *list)
{
    for (size_t i = 1; i < list->events.count; i++) {
        struct event *event = &list->events.items[i];

        vec_each (encoding, &event->encodings) {
            if (event->group && event->group == event[-1].group)
                encoding->attr.pinned = is_pinned(&event[-1]);
        }
    }
}

/* What the user has tied down: braces, and single events that are pinned. */
static int place_chosen(const struct packer *packer, bool pinned, struct error *err)
{
    const struct event_list *list = &packer->plan->list;
    int status = 0;

    for (size_t i = 0; !status && i < list->events.count; i++) {
        const struct event *event = &list->events.items[i];

        if (is_pinned(event) != pinned)
            continue;
        if (event->group && (i == 0 || event[-1].group != event->group))
            status = place_braces(packer, event->group, err);
        else if (!event->group && pinned)
            place_event(packer, i);
    }
    return status;
}

int packing_arrange(struct plan *plan, struct error *err)
{
    struct packer packer = {.plan = plan};
    int64_t watchdog = 0;

    sysfs_read_i64(plan->list.topology->root, &watchdog, "/proc/sys/kernel/nmi_watchdog");
    packer.has_watchdog = watchdog > 0;
    vec_each (event, &plan->list.events) {
        vec_each (encoding, &event->encodings) {
            if (event->kind == EVENT_CORE && !encoding->unsupported)
                try_alone(plan, event, encoding);
        }
    }
    follow_leaders(&plan->list);

    int status = place_chosen(&packer, true, err) ?: place_chosen(&packer, false, err);

    if (status < 0)
        return status;
    vec_each (metric, &plan->metrics) {
        if (!metric->is_global)
            place_metric(&packer, metric);
    }
    for (size_t event = 0; event < plan->list.events.count; event++)
        place_event(&packer, event);
    return 0;
}
