#include "count/packing.h"

/* IPC and L2 MPKI. */
#define MAIN_METRICS 2

/* With fewer counters, any further figure would take its time from the main metrics. */
#define ROOM_FOR_MORE 4

typedef VEC(struct perf_event_attr) attr_vec;

struct packer {
    struct plan *plan;
    bool waits_for_counters; /* keep groups that fit only once other users of the PMU have left */
    bool ignores_others;     /* as if no other user held a counter */
    bool refuses_new_groups; /* so a bundle must fit in a group that exists */
    size_t first_main;       /* these bundles go into each new group that has room for them */
    size_t end_main;
};

/* What some events need of one cluster's PMU. */
struct counter_need {
    attr_vec attrs;
    size_t cycles;   /* how many would take the cycle counter */
    bool is_unusual; /* one has further terms, such as `long`, which can cost a second counter */
};

static void add_need(const struct plan *plan, const plan_group *group, int cluster,
                     struct counter_need *need)
{
    vec_each (member, group) {
        if (member->cluster != cluster)
            continue;
        vec_push(&need->attrs, plan_encoding(plan, member->event, cluster)->attr);
        need->cycles += plan_takes_cycle_counter(plan, *member);
        need->is_unusual |= vec_last(&need->attrs)->config1 != 0;
    }
}

/* Only the kernel knows which x86 event fits which counter, so the held ones get stand-ins. */
static bool is_accepted(const struct free_counters *counters, struct counter_room room,
                        attr_vec *attrs)
{
    for (size_t held = room.general; held < counters->all.general; held++)
        vec_push(attrs, counters->filler);
    if (counters->all.has_cycle_counter && !room.has_cycle_counter &&
        !counters->needs_cycle_counter)
        vec_push(attrs, counters->cycles);
    return free_counters_accept(attrs->items, attrs->count);
}

/* Whether the group fits on the cluster's PMU beside the pinned groups and other users. */
static bool fits_cluster(const struct packer *packer, const plan_group *group, int cluster)
{
    const struct plan *plan = packer->plan;
    const struct free_counters *counters = &plan->counters[cluster];
    struct counter_room room = packer->ignores_others ? counters->all : counters->free;
    struct counter_need need = {0};
    bool fits;

    add_need(plan, group, cluster, &need);
    vec_each (other, &plan->groups) {
        if (other != group && plan_group_is_pinned(plan, other))
            add_need(plan, other, cluster, &need);
    }
    if (counters->needs_cycle_counter && need.cycles > room.has_cycle_counter)
        fits = false;
    else if (counters->all.general && plan->list.topology->clusters[cluster].core.is_arm &&
             !need.is_unusual)
        fits = need.attrs.count <= room.general + (need.cycles && room.has_cycle_counter);
    else
        fits = is_accepted(counters, room, &need.attrs);
    vec_free(&need.attrs);
    return fits;
}

static bool contains(const plan_group *group, struct plan_member wanted)
{
    return plan_member_bit(group, wanted.event, wanted.cluster) != 0;
}

static bool fits_now(const struct packer *packer, const plan_group *group)
{
    bool fits = true;

    for (size_t i = 0;
         packer->plan->has_other_users && i < packer->plan->list.topology->cluster_count; i++)
        fits &= fits_cluster(packer, group, (int)i);
    return fits;
}

/* Adds the bundle to the group. False, with the group unchanged, if it does not fit. */
static bool join(const struct packer *packer, plan_group *group, const plan_group *bundle)
{
    size_t count = group->count;
    unsigned touched = 0;

    vec_each (member, bundle) {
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

/* A metric whose events are in every group is counted throughout, despite multiplexing. */
static void add_main_metrics(const struct packer *packer, plan_group *group)
{
    const struct plan *plan = packer->plan;

    for (size_t i = packer->first_main; i < packer->end_main; i++) {
        if (!plan_group_is_pinned(plan, group) &&
            !plan_group_is_pinned(plan, &plan->bundles.items[i]))
            join(packer, group, &plan->bundles.items[i]);
    }
}

/* Puts the bundle in the group to which it adds least. False if not even a new group will do. */
static bool join_best_group(const struct packer *packer, const plan_group *bundle)
{
    struct plan *plan = packer->plan;

    for (size_t added = 0; added <= bundle->count; added++) {
        vec_each (group, &plan->groups) {
            if (vec_sum(member, bundle, !contains(group, *member)) == added &&
                plan_group_is_pinned(plan, group) == plan_group_is_pinned(plan, bundle) &&
                fits_now(packer, group) && join(packer, group, bundle))
                return true;
        }
    }

    plan_group fresh = {0};

    if (!bundle->count)
        return true;
    if (!join(packer, &fresh, bundle) || packer->refuses_new_groups) {
        vec_free(&fresh);
        return false;
    }
    if (plan->is_default)
        add_main_metrics(packer, &fresh);
    vec_push(&plan->groups, fresh);
    return true;
}

enum placement {
    PLACED,
    CROWDED_OUT, /* by other users of the PMU */
    TOO_LARGE
};

/* If other users leave no room, the bundle waits in a group of its own, so as to block no other. */
static enum placement place_waiting(struct packer *packer, const plan_group *bundle, bool waits)
{
    plan_group own = {0};

    packer->ignores_others = true;

    bool fits = join(packer, &own, bundle);

    if (fits && waits && !packer->refuses_new_groups) {
        vec_push(&packer->plan->groups, own);
        return PLACED;
    }
    vec_free(&own);
    return fits ? CROWDED_OUT : TOO_LARGE;
}

/* Takes ownership of the bundle. */
static enum placement place_bundle(struct packer *packer, plan_group *bundle, bool waits)
{
    struct plan *plan = packer->plan;
    enum placement placement = PLACED;

    /* The kernel serves pinned events before most others. */
    packer->ignores_others = plan_group_is_pinned(plan, bundle);
    if (!join_best_group(packer, bundle))
        placement = place_waiting(packer, bundle, waits);
    packer->ignores_others = false;
    if (placement == PLACED && bundle->count)
        vec_push(&plan->bundles, *bundle);
    else
        vec_free(bundle);
    return placement;
}

static const char *crowding_reason(struct plan *plan)
{
    const struct free_counters *worst = plan_most_held(plan);

    if (worst->free.general == worst->all.general)
        return "another user of the PMU holds the cycle counter, and this kernel counts cycles on "
               "no other: stop other profilers, and the watchdog (sysctl kernel.nmi_watchdog=0)";
    return plan_text(plan, "other users of the PMU hold %zu of its %zu counters: stop them",
                     free_counters_held(worst), worst->all.general + 1);
}

static void add_usable(const struct plan *plan, size_t event, plan_group *bundle)
{
    vec_each (encoding, &plan->list.events.items[event].encodings) {
        if (encoding->cluster != NO_CLUSTER && !encoding->unsupported)
            vec_push(bundle, (struct plan_member){event, encoding->cluster});
    }
}

static int place_braces(struct packer *packer, unsigned number, struct error *err)
{
    const struct event_list *list = &packer->plan->list;
    const char *leader = NULL;
    plan_group bundle = {0};

    for (size_t event = 0; event < list->events.count; event++) {
        if (list->events.items[event].group == number) {
            leader = leader ?: list->events.items[event].name;
            add_usable(packer->plan, event, &bundle);
        }
    }
    if (place_bundle(packer, &bundle, true) != TOO_LARGE)
        return 0;

    bool has_pinned = plan_count_unpinned(packer->plan) < packer->plan->groups.count;

    error_usage(err, "the group of %s has more events than the PMU has counters%s", leader,
                has_pinned ? " beside the pinned ones" : "");
    return error_remedy(err, "Split it, or drop the braces and let perch group them.");
}

static void add_formula(struct plan *plan, struct plan_formula *formula, int cluster,
                        plan_group *bundle)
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
            vec_push(bundle, (struct plan_member){*input, cluster});
    }
}

/* An estimate from separately multiplexed events is better than no IPC at all. */
static enum placement place_apart(struct packer *packer, const struct plan_metric *metric)
{
    enum placement placement = PLACED;

    for (size_t i = 0; i < packer->plan->list.topology->cluster_count; i++) {
        vec_each (input, &metric->on[i].inputs) {
            plan_group bundle = {0};

            if (placement != PLACED || !metric->on[i].text)
                continue;
            add_usable(packer->plan, *input, &bundle);
            placement = place_bundle(packer, &bundle, false);
        }
    }
    return placement;
}

static void place_metric(struct packer *packer, struct plan_metric *metric)
{
    size_t cluster_count = packer->plan->list.topology->cluster_count;
    plan_group bundle = {0};

    for (size_t i = 0; i < cluster_count; i++)
        add_formula(packer->plan, &metric->on[i], (int)i, &bundle);

    enum placement placement = place_bundle(packer, &bundle, packer->waits_for_counters);

    if (placement == CROWDED_OUT && metric->is_main && !packer->plan->groups.count)
        placement = place_apart(packer, metric);
    for (size_t i = 0; placement != PLACED && i < cluster_count; i++) {
        struct plan_formula *formula = &metric->on[i];

        if (!formula->text)
            continue;
        formula->text = NULL;
        formula->status = placement == TOO_LARGE ? FIGURE_UNSUPPORTED : FIGURE_NOT_COUNTED;
        formula->reason = placement == TOO_LARGE
                              ? "it needs more counters at once than the PMU has free"
                              : crowding_reason(packer->plan);
    }
}

static bool is_placed(const struct plan *plan, struct plan_member member)
{
    return vec_any(group, &plan->groups, contains(group, member));
}

/* Places the event, unless metrics or braces have put it in a group on every cluster. */
static void place_event(struct packer *packer, size_t event)
{
    struct plan *plan = packer->plan;
    plan_group bundle = {0};
    enum placement placement = PLACED;

    add_usable(plan, event, &bundle);
    if (!vec_any(member, &bundle, !is_placed(plan, *member)))
        vec_push(&plan->bundles, bundle);
    else
        placement = place_bundle(packer, &bundle, packer->waits_for_counters);
    vec_each (encoding, &plan->list.events.items[event].encodings) {
        if (placement == PLACED || encoding->unsupported)
            continue;
        encoding->unsupported = placement == TOO_LARGE
                                    ? "the events that :D pins leave no counter free for it"
                                    : crowding_reason(plan);
        encoding->is_refused = true;
    }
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

/* Places the {groups} that the user gave, and single events that are pinned. */
static int place_fixed(struct packer *packer, bool pinned, struct error *err)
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

/*
 * ARMv7's driver puts `cycles` only on the cycle counter. Moves it to a general counter if the
 * cycle counter is taken, or if the event is pinned and so may be in a metric's group too.
 */
static void spread_cycles(struct plan *plan, int index, bool spares_cycle_counter)
{
    const struct cluster *cluster = &plan->list.topology->clusters[index];
    const struct free_counters *counters = &plan->counters[index];
    bool is_taken = (counters->all.has_cycle_counter && !counters->free.has_cycle_counter) ||
                    (spares_cycle_counter && counters->free.general > 1);

    for (size_t event = 0; cluster->has_armv7_driver && event < plan->list.events.count; event++) {
        struct event_encoding *encoding = plan_encoding(plan, event, index);

        if (!encoding || !plan_takes_cycle_counter(plan, (struct plan_member){event, index}))
            continue;
        if (is_taken || encoding->attr.pinned)
            cluster_use_general_counter(cluster, &encoding->attr);
        is_taken |= !encoding->attr.pinned;
    }
}

static void probe_pmus(const struct packer *packer, const struct plan_request *request)
{
    struct plan *plan = packer->plan;
    const struct topology *topology = plan->list.topology;
    struct cpu_list cpus = request->target ? target_likely_cpus(request->target) : topology->online;
    bool needs_counters = false;

    vec_each (event, &plan->list.events) {
        vec_each (encoding, &event->encodings) {
            if (event->kind == EVENT_CORE && !encoding->unsupported)
                plan_try_event(plan, event, encoding);
            needs_counters |= event->kind == EVENT_CORE && !encoding->unsupported;
        }
    }
    if (needs_counters)
        free_counters_find(topology, &cpus, plan->counters);
    for (size_t i = 0; i < topology->cluster_count; i++) {
        plan->has_other_users |= free_counters_held(&plan->counters[i]) > 0;
        spread_cycles(plan, (int)i, request->is_beside_sampler);
        /* Users that fill the PMU may be multiplexed, and then full-sized groups get turns too. */
        if (packer->waits_for_counters && !plan->counters[i].free.general)
            plan->counters[i].free = plan->counters[i].all;
    }
}

static bool has_room_for_more(const struct plan *plan)
{
    return !items_find(counters, plan->counters, plan->list.topology->cluster_count,
                       free_counters_held(counters) &&
                           counters->free.general + counters->free.has_cycle_counter <
                               ROOM_FOR_MORE);
}

static void place_metrics(struct packer *packer)
{
    struct plan *plan = packer->plan;

    packer->first_main = packer->end_main = plan->bundles.count;
    vec_each (metric, &plan->metrics) {
        metric->is_main = metric - plan->metrics.items < MAIN_METRICS && plan->is_default;
        packer->refuses_new_groups =
            plan->is_default && !metric->is_main && plan->groups.count && !has_room_for_more(plan);
        if (!metric->is_global)
            place_metric(packer, metric);
        if (metric - plan->metrics.items < MAIN_METRICS)
            packer->end_main = plan->bundles.count;
    }
}

int packing_arrange(struct plan *plan, const struct plan_request *request, struct error *err)
{
    enum target_kind kind = request->target ? request->target->kind : TARGET_COMMAND;
    /* Per-CPU events are multiplexed with other users' events; per-thread ones would only wait. */
    bool is_per_cpu = kind == TARGET_CPUS || kind == TARGET_CGROUP;
    struct packer packer = {.plan = plan,
                            .waits_for_counters = is_per_cpu || request->is_beside_sampler};

    follow_leaders(&plan->list);
    probe_pmus(&packer, request);

    int status = place_fixed(&packer, true, err) ?: place_fixed(&packer, false, err);

    if (status < 0)
        return status;
    place_metrics(&packer);
    for (size_t event = 0; event < plan->list.events.count; event++)
        place_event(&packer, event);
    /* Counters that would stand idle count the main metrics for more of the time. */
    vec_each (group, &plan->groups)
        add_main_metrics(&packer, group);
    return 0;
}
