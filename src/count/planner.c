#include "count/planner.h"

#include "base/text.h"
#include "count/packing.h"
#include "hardware/formula.h"

#define DRAM_READ "dram_read_bytes"
#define DRAM_WRITE "dram_write_bytes"
#define DRAM_TOTAL "dram_total_bytes"

#define NO_DRAM_COUNTER "no counter for it in this board's memory controller is known; see --board"

enum demand {
    DEMAND_NONE,     /* shown only if its events happen to be counted */
    DEMAND_IF_THERE, /* its events are added where the core has them */
    DEMAND_ALWAYS,   /* and if it cannot be had, it says why */
};

struct planner {
    struct plan *plan;
    const struct plan_request *request;
    const struct topology *topology;
    bool is_system_wide;
    string_vec words; /* of -M */
    const char *no_dram;
};

/* Counts go into one ratio only if they cover the same modes. */
static unsigned mode_of(const struct event_encoding *encoding)
{
    const struct perf_event_attr *attr = &encoding->attr;

    return (unsigned)(attr->exclude_user | attr->exclude_kernel << 1 | attr->exclude_idle << 2 |
                      attr->exclude_host << 3);
}

static bool is_named(const struct plan *plan, size_t event, int cluster, const char *name)
{
    const struct event_encoding *encoding = plan_encoding(plan, event, cluster);

    return encoding && strcmp(encoding->canonical, name) == 0;
}

/* The event's index, or the number of events if there is no match. */
static size_t find_event(const struct plan *plan, int cluster, const char *name, unsigned mode)
{
    size_t event = 0;

    while (event < plan->list.events.count &&
           !(is_named(plan, event, cluster, name) &&
             mode_of(plan_encoding(plan, event, cluster)) == mode))
        event++;
    return event;
}

static void add_known(struct plan *plan, const char *names)
{
    struct error ignored;

    event_list_parse(&plan->list, names, &ignored);
}

static void add_busy_time(struct plan *plan)
{
    struct event *event = event_list_add(&plan->list, "busy-time", EVENT_SOFTWARE,
                                         &(struct perf_event_attr){.type = PLAN_BUSY_TIME_TYPE});

    event->canonical = event->name;
    event->encodings.items[0].canonical = "task-clock";
    event->unit = "msec";
    event->scale = 1.0 / NS_PER_MS;
}

static void add_dram(struct planner *planner, const char *name)
{
    const struct board *board = &planner->topology->board;
    const char *text = strcmp(name, DRAM_READ) == 0    ? board->dram_read
                       : strcmp(name, DRAM_WRITE) == 0 ? board->dram_write
                                                       : board->dram_total;
    struct event_list *list = &planner->plan->list;
    size_t first = list->events.count;
    struct error err;

    if (text && event_list_parse(list, text, &err) < 0)
        planner->no_dram = arena_format(&list->arena, "%s. %s", err.cause, err.remedy);
    for (size_t i = first; i < list->events.count; i++) {
        struct event *event = &list->events.items[i];

        event->encodings.items[0].canonical = name;
        event->unit = "bytes";
        event->scale = board->dram_bytes_per_count;
    }
}

static void add_input(struct planner *planner, int cluster, const char *name)
{
    const struct core *core = &planner->topology->clusters[cluster].core;
    struct plan *plan = planner->plan;

    if (find_event(plan, cluster, name, 0) < plan->list.events.count)
        return;
    if (strcmp(name, DRAM_READ) == 0 || strcmp(name, DRAM_WRITE) == 0 ||
        strcmp(name, DRAM_TOTAL) == 0)
        add_dram(planner, name);
    else if (strcmp(name, "task-clock") == 0 && planner->is_system_wide)
        add_busy_time(plan);
    else if (strcmp(name, core_find_event(core, "cycles")->name) == 0)
        add_known(plan, "cycles");
    else if (strcmp(name, core_find_event(core, "instructions")->name) == 0)
        add_known(plan, "instructions");
    else
        add_known(plan, name);
}

/* Why the formula cannot work on the cluster, whatever is counted; or NULL. */
static const char *formula_obstacle(struct planner *planner, const struct cluster *cluster,
                                    const char *formula, const string_vec *names)
{
    vec_each (name, names) {
        const struct core_event *row = core_find_event(&cluster->core, *name);

        if (row && !cluster->pmu_name)
            return topology_no_pmu_reason(planner->topology);
        if (row && row->absent)
            return arena_format(&planner->plan->list.arena, "needs %s: %s", *name, row->absent);
    }
    if (strstr(formula, " " METRIC_SLOTS " ") && !(cluster->core.slots > 0))
        return "neither the PMU nor perch knows how many slots this core has";
    return NULL;
}

/* Adds the events of the first formula that can work. Returns why none can, or NULL. */
static const char *add_inputs(struct planner *planner, const struct cluster *cluster,
                              const struct metric *metric, enum demand demand)
{
    struct arena *arena = &planner->plan->list.arena;
    int index = (int)(cluster - planner->topology->clusters);
    const char *obstacle =
        metric->missing ? metric->missing
        : cluster->pmu_name
            ? arena_format(arena, "perch has no events for it on the %s", cluster->core.name)
            : topology_no_pmu_reason(planner->topology);
    AUTO_FREE string_vec names = {0};

    vec_each (formula, &metric->formulas) {
        names.count = 0;
        metric_formula_events(&cluster->core, *formula, arena, &names);
        obstacle = formula_obstacle(planner, cluster, *formula, &names);
        if (!obstacle)
            break;
    }
    /* The default events are listed even where they are unsupported, to show the reason. */
    if (!obstacle ||
        (planner->plan->is_default && demand == DEMAND_ALWAYS && metric->formulas.count == 1)) {
        vec_each (name, &names)
            add_input(planner, index, *name);
    }
    return obstacle;
}

static enum demand demand_for(const struct planner *planner, const struct metric *metric)
{
    static const char *const details[] = {"cache", "tlb", "stall", "topdown", "bandwidth"};
    int detail = planner->request->detail;
    size_t detail_count = detail < 3 ? (size_t)detail : COUNT_OF(details);

    if (vec_any(word, &planner->words, metric_matches(metric, *word)) ||
        (planner->plan->is_default && metric_matches(metric, "default")))
        return DEMAND_ALWAYS;
    if (items_find(group, details, detail_count, metric_matches(metric, *group)))
        return DEMAND_IF_THERE;
    return planner->plan->is_default && metric_matches(metric, "usual") ? DEMAND_IF_THERE
                                                                        : DEMAND_NONE;
}

/* Finds the formula's events among those that are counted in one mode. */
static bool bind_in_mode(const struct plan *plan, int cluster, const string_vec *names,
                         unsigned mode, struct plan_formula *bound)
{
    bound->inputs.count = 0;
    vec_each (name, names) {
        size_t event = find_event(plan, cluster, *name, mode);

        if (event == plan->list.events.count)
            return false;
        vec_push(&bound->inputs, event);
        /* A memory controller may have a PMU for each channel. */
        while (text_starts_with(*name, "dram_") && ++event < plan->list.events.count &&
               is_named(plan, event, cluster, *name))
            vec_push(&bound->inputs, event);
    }
    return true;
}

static bool bind_formula(struct planner *planner, const struct cluster *cluster,
                         const char *formula, struct plan_formula *bound)
{
    struct plan *plan = planner->plan;
    int index = (int)(cluster - planner->topology->clusters);
    AUTO_FREE string_vec names = {0};
    bool found = false;

    metric_formula_events(&cluster->core, formula, &plan->list.arena, &names);
    for (size_t event = 0; !found && event < plan->list.events.count; event++) {
        if (!is_named(plan, event, index, names.items[0]))
            continue;

        unsigned mode = mode_of(plan_encoding(plan, event, index));

        /* Cycles in one mode say nothing of the clock. */
        found = !(mode && strstr(formula, METRIC_CPU_SECONDS)) &&
                bind_in_mode(plan, index, &names, mode, bound);
    }
    if (found) {
        bound->reason = formula_obstacle(planner, cluster, formula, &names);
        bound->text = bound->reason ? NULL : formula;
    }
    return found;
}

/* True if the events of one of its formulas are in the list, usable or not. */
static bool bind_metric(struct planner *planner, const struct cluster *cluster,
                        struct plan_formula *bound)
{
    bool is_listed = false;

    vec_each (formula, &bound->metric->formulas)
        is_listed |= !bound->text && bind_formula(planner, cluster, *formula, bound);
    if (!bound->text)
        bound->inputs.count = 0;
    return is_listed;
}

/* Adds a row for each metric of any core, and the events of those that are asked for. */
static void demand_metrics(struct planner *planner, const struct cluster *cluster)
{
    struct plan *plan = planner->plan;

    vec_reserve(&plan->metrics, cluster->core.metrics.count);
    vec_each (metric, &cluster->core.metrics) {
        enum demand demand = demand_for(planner, metric);
        struct plan_metric *row =
            vec_find(known, &plan->metrics, strcmp(known->name, metric->name) == 0)
                ?: vec_push(&plan->metrics, (struct plan_metric){.name = metric->name});
        row->on[cluster - planner->topology->clusters] = (struct plan_formula){
            .metric = metric,
            .status = FIGURE_UNSUPPORTED,
            .reason = demand ? add_inputs(planner, cluster, metric, demand) : NULL,
        };
    }
}

/* False if the metric is not to be shown. */
static bool bind_row(struct planner *planner, struct plan_metric *row)
{
    const struct plan *plan = planner->plan;
    bool is_shown = false;

    topology_each (cluster, planner->topology) {
        struct plan_formula *bound = &row->on[cluster - planner->topology->clusters];
        bool is_listed = bound->metric && bind_metric(planner, cluster, bound);

        is_shown |= bound->text || (is_listed && !plan->is_default) ||
                    (bound->metric && demand_for(planner, bound->metric) == DEMAND_ALWAYS);
        if (!bound->text && !bound->reason && plan->modes && strcmp(row->name, "ghz") == 0) {
            bound->status = FIGURE_NOT_COUNTED;
            bound->reason = "the cycles of one mode say nothing of the clock";
        }
        if (!bound->text && !bound->reason)
            bound->reason = text_starts_with(row->name, "dram_")
                                ? planner->no_dram ?: NO_DRAM_COUNTER
                            : cluster->pmu_name ? "its events are not counted on this core"
                                                : topology_no_pmu_reason(planner->topology);
    }
    row->is_global = row->on[0].inputs.count &&
                     plan->list.events.items[row->on[0].inputs.items[0]].kind != EVENT_CORE;
    return is_shown;
}

static int refuse_metric(const struct planner *planner, const char *word, struct error *err)
{
    const struct core *core = &planner->topology->clusters[0].core;
    struct suggestion suggestion = {.typed = word};
    AUTO_FREE string_vec groups = {0};

    vec_each (metric, &core->metrics) {
        suggestion_offer(&suggestion, metric->name);
        text_split_words(metric->groups, &planner->plan->list.arena, &groups);
    }
    vec_each (group, &groups)
        suggestion_offer(&suggestion, *group);
    error_usage(err, "unknown metric or group '%s'", word);
    if (suggestion.best)
        return error_remedy(err, "Did you mean %s? `perch list metric` shows them all.",
                            suggestion.best);
    return error_remedy(err, "`perch list metric` shows the metrics and their groups.");
}

static int read_metric_words(struct planner *planner, struct error *err)
{
    vec_each (text, &planner->request->metrics) {
        for (char *rest = arena_string(&planner->plan->list.arena, *text); rest;) {
            const char *word = text_trim(strsep(&rest, ","));
            bool is_known = false;

            topology_each (cluster, planner->topology)
                is_known |= vec_any(metric, &cluster->core.metrics, metric_matches(metric, word));
            if (!is_known)
                return refuse_metric(planner, word, err);
            vec_push(&planner->words, word);
        }
    }
    return 0;
}

static int add_events(const struct planner *planner, struct error *err)
{
    const struct plan_request *request = planner->request;
    struct plan *plan = planner->plan;
    int status = event_list_parse_all(&plan->list, &request->events, &request->filters, err);

    if (status < 0)
        return status;
    if (plan->is_default) {
        add_known(plan, planner->is_system_wide ? "cpu-clock" : "task-clock");
        if (planner->is_system_wide)
            add_busy_time(plan);
        add_known(plan, "context-switches,cpu-migrations,page-faults,cycles,instructions,branches,"
                        "branch-misses");
        for (int i = 0; i < 2; i++) {
            add_known(plan, i ? "stalled-cycles-backend" : "stalled-cycles-frontend");
            if (vec_last(&plan->list.events)->unsupported)
                event_list_drop_last(&plan->list);
        }
    }
    /* On a whole CPU this clock runs when it is idle, too. */
    vec_each (event, &plan->list.events) {
        if (planner->is_system_wide && strcmp(event->canonical, "task-clock") == 0)
            event->encodings.items[0].canonical = "cpu-clock";
    }
    return 0;
}

/* An uncore PMU cannot tell the modes apart. */
static void set_modes(struct plan *plan, enum plan_modes modes)
{
    vec_each (event, &plan->list.events) {
        vec_each (encoding, &event->encodings) {
            if (event->kind == EVENT_UNCORE)
                continue;
            encoding->attr.exclude_user = modes == PLAN_ALL_KERNEL;
            encoding->attr.exclude_kernel = modes == PLAN_ALL_USER;
        }
    }
}

/* A name is a key, so the second cycles is cycles#2. */
static void number_duplicates(struct event_list *list)
{
    for (size_t i = list->events.count; i-- > 0;) {
        struct event *event = &list->events.items[i];
        unsigned number = 1;

        for (size_t earlier = 0; earlier < i; earlier++)
            number += strcmp(list->events.items[earlier].name, event->name) == 0;
        if (number > 1)
            event->name = arena_format(&list->arena, "%s#%u", event->name, number);
    }
}

int plan_build(struct plan *plan, const struct topology *topology,
               const struct plan_request *request, struct error *err)
{
    struct planner planner = {plan, request, topology,
                              .is_system_wide =
                                  request->target && request->target->kind == TARGET_CPUS};

    *plan = (struct plan){.list = {.topology = topology},
                          .modes = request->modes,
                          .is_default = !request->no_default && !request->events.count &&
                                        !request->metrics.count};

    int status = add_events(&planner, err);

    plan->own_events = plan->list.events.count;
    /* Clear the modes for now, so that metrics reuse these events and add no duplicates. */
    if (request->modes)
        set_modes(plan, PLAN_MODES_AS_TYPED);
    status = status ?: read_metric_words(&planner, err);
    if (!status) {
        topology_each (cluster, topology)
            demand_metrics(&planner, cluster);
        if (request->modes)
            set_modes(plan, request->modes);
        for (size_t i = plan->metrics.count; i-- > 0;) {
            if (!bind_row(&planner, &plan->metrics.items[i])) {
                plan_metric_free(&plan->metrics.items[i]);
                vec_remove(&plan->metrics, i);
            }
        }
        status = request->is_dry_run ? 0 : packing_arrange(plan, request, err);
        number_duplicates(&plan->list);
    }
    vec_free(&planner.words);
    return status;
}
