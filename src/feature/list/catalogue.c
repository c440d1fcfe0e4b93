#include "feature/list/catalogue.h"

#include <inttypes.h>

#include "base/text.h"
#include "count/planner.h"
#include "event/generic.h"
#include "event/terms.h"
#include "kernel/sysfs.h"
#include "kernel/tracing/tracefs.h"

const char *const catalogue_kind_words[CATALOGUE_KIND_COUNT] = {"hw",  "sw",         "cache",
                                                                "pmu", "tracepoint", "metric"};

/* The kernel that runs here cannot speak for a copy of another board's /sys. */
static bool may_ask_kernel(const struct catalogue *catalogue)
{
    return !*catalogue->topology->root;
}

static bool is_same(const struct catalogue_entry *left, const struct catalogue_entry *right)
{
    return left->kind == right->kind && strcmp(left->name, right->name) == 0 &&
           strcmp(left->code, right->code) == 0 && strcmp(left->note, right->note) == 0 &&
           strcmp(left->missing, right->missing) == 0;
}

/* Copies the entry's texts, and merges it with the last entry if only the cluster differs. */
static void add_entry(struct catalogue *catalogue, struct catalogue_entry entry)
{
    const char **texts[] = {&entry.name,    &entry.alias,  &entry.code, &entry.same_as,
                            &entry.meaning, &entry.groups, &entry.note, &entry.missing};

    for (size_t i = 0; i < COUNT_OF(texts); i++)
        *texts[i] = *texts[i] ? arena_string(&catalogue->arena, *texts[i]) : "";
    if (catalogue->entries.count && is_same(vec_last(&catalogue->entries), &entry))
        vec_last(&catalogue->entries)->clusters |= entry.clusters;
    else
        vec_push(&catalogue->entries, entry);
}

/* Lack of permission says nothing about the board. */
static const char *find_missing(const struct catalogue *catalogue, struct plan *plan,
                                const struct event *event, struct event_encoding *encoding)
{
    if (encoding->unsupported || !may_ask_kernel(catalogue))
        return encoding->unsupported;
    return plan_try_event(plan, event, encoding) == -EACCES ? NULL : encoding->unsupported;
}

static void describe_on_core(struct catalogue *catalogue, const struct event_encoding *encoding,
                             struct catalogue_entry *entry)
{
    const struct core *core = &catalogue->topology->clusters[encoding->cluster].core;
    const struct core_event *row = core_find_event(core, encoding->canonical);

    entry->clusters = 1U << encoding->cluster;
    entry->meaning = row ? row->meaning : NULL;
    if (entry->kind == CATALOGUE_PMU && row && row->other_name &&
        core_find_event(core, row->other_name) == row)
        entry->alias = row->other_name;
    if (entry->missing)
        return;
    if (row ? !row->by_kernel : entry->kind == CATALOGUE_PMU)
        entry->code = arena_format(&catalogue->arena, "r%02" PRIx64,
                                   row ? row->code : (uint64_t)encoding->attr.config);
    if (row && strcmp(row->name, entry->name) != 0)
        entry->same_as = row->name;
    if (encoding->doubt)
        entry->note = "this PMU may not implement it";
}

static void add_event(struct catalogue *catalogue, enum catalogue_kind kind, const char *name)
{
    AUTO_FREE_WITH(plan_free) struct plan plan = {.list = {.topology = catalogue->topology}};
    struct generic_event generic = {0};
    struct error ignored;

    if (kind != CATALOGUE_PMU)
        generic_event_find(name, &catalogue->arena, &generic);
    event_list_parse(&plan.list, name, &ignored);
    vec_each (event, &plan.list.events) {
        vec_each (encoding, &event->encodings) {
            struct catalogue_entry entry = {
                .kind = kind,
                .name = name,
                .alias = generic.alias,
                .meaning = generic.meaning,
                .missing = find_missing(catalogue, &plan, event, encoding),
            };

            if (encoding->cluster != NO_CLUSTER)
                describe_on_core(catalogue, encoding, &entry);
            add_entry(catalogue, entry);
        }
    }
}

static void add_generic(struct catalogue *catalogue, enum catalogue_kind kind, uint32_t type)
{
    AUTO_FREE string_vec names = {0};

    generic_event_names(type, &catalogue->arena, &names);
    vec_each (name, &names)
        add_event(catalogue, kind, *name);
}

/* The cores' tables, then whatever else the kernel names. */
static void add_core_events(struct catalogue *catalogue)
{
    struct generic_event generic;
    AUTO_FREE string_vec names = {0};

    topology_each (cluster, catalogue->topology) {
        vec_each (row, &cluster->core.events) {
            /* Skip an absent event whose name is also another event's alias. */
            if (core_find_event(&cluster->core, row->name) == row)
                vec_push(&names, row->name);
        }
    }
    topology_each (cluster, catalogue->topology) {
        if (cluster->pmu_name)
            pmu_list_events(catalogue->topology->root, cluster->pmu_name, &catalogue->arena,
                            &names);
    }
    vec_each (name, &names) {
        bool is_repeat = text_is_one_of(*name, names.items, (size_t)(name - names.items));

        if (!is_repeat && !generic_event_find(*name, &catalogue->arena, &generic))
            add_event(catalogue, CATALOGUE_PMU, *name);
    }
}

static void add_uncore_events(struct catalogue *catalogue, const char *pmu)
{
    const char *root = catalogue->topology->root;
    bool is_shared = sysfs_exists(root, PMU_DIRECTORY "/%s/cpumask", pmu);
    AUTO_FREE string_vec names = {0};
    char terms[256], unit[64];

    pmu_list_events(root, pmu, &catalogue->arena, &names);
    vec_each (name, &names) {
        sysfs_read(root, terms, sizeof(terms), PMU_DIRECTORY "/%s/events/%s", pmu, *name);
        sysfs_read(root, unit, sizeof(unit), PMU_DIRECTORY "/%s/events/%s.unit", pmu, *name);
        add_entry(catalogue,
                  (struct catalogue_entry){
                      .kind = CATALOGUE_PMU,
                      .name = arena_format(&catalogue->arena, "%s/%s/", pmu, *name),
                      .code = terms,
                      .meaning = *unit ? arena_format(&catalogue->arena, "in %s", unit) : NULL,
                      .note = is_shared ? "counts for the whole board" : NULL,
                  });
    }
}

static void add_pmus(struct catalogue *catalogue)
{
    AUTO_FREE string_vec pmus = {0};

    add_core_events(catalogue);
    sysfs_list(catalogue->topology->root, &catalogue->arena, &pmus, PMU_DIRECTORY);
    vec_each (pmu, &pmus) {
        if (!topology_has_core_pmu(catalogue->topology, *pmu))
            add_uncore_events(catalogue, *pmu);
    }
}

static int add_tracepoints(struct catalogue *catalogue, struct error *err)
{
    AUTO_FREE string_vec names = {0};
    int status = tracefs_list("*:*", &catalogue->arena, &names, err);

    vec_each (name, &names)
        add_entry(catalogue, (struct catalogue_entry){.kind = CATALOGUE_TRACEPOINT, .name = *name});
    return status;
}

static void add_metric(struct catalogue *catalogue, const struct plan_metric *row, size_t cluster)
{
    const struct plan_formula *formula = &row->on[cluster];
    const struct metric *metric = formula->metric;
    bool is_there = formula->text || formula->status == FIGURE_NOT_COUNTED;

    if (!metric)
        return;
    add_entry(catalogue,
              (struct catalogue_entry){
                  .kind = CATALOGUE_METRIC,
                  .name = row->name,
                  .code = formula->text,
                  .meaning = metric->title,
                  .groups = metric->groups,
                  .note = is_there ? core_metric_note(&catalogue->topology->clusters[cluster].core,
                                                      metric)
                                   : NULL,
                  .missing = is_there ? NULL : formula->reason,
                  .clusters = row->is_global ? 0 : 1U << cluster,
              });
}

static int add_metrics(struct catalogue *catalogue, struct error *err)
{
    const char *all = "all";
    struct plan_request request = {.metrics = {&all, 1, 1},
                                   .is_dry_run = !may_ask_kernel(catalogue)};
    AUTO_FREE_WITH(plan_free) struct plan plan;
    int status = plan_build(&plan, catalogue->topology, &request, err);

    vec_each (row, &plan.metrics) {
        for (size_t i = 0; i < (row->is_global ? 1 : catalogue->topology->cluster_count); i++)
            add_metric(catalogue, row, i);
    }
    return status;
}

int catalogue_add(struct catalogue *catalogue, enum catalogue_kind kind, struct error *err)
{
    static const uint32_t generic_types[] = {PERF_TYPE_HARDWARE, PERF_TYPE_SOFTWARE,
                                             PERF_TYPE_HW_CACHE};

    if (kind == CATALOGUE_TRACEPOINT)
        return add_tracepoints(catalogue, err);
    if (kind == CATALOGUE_METRIC)
        return add_metrics(catalogue, err);
    if (kind == CATALOGUE_PMU)
        add_pmus(catalogue);
    else
        add_generic(catalogue, kind, generic_types[kind]);
    return 0;
}

void catalogue_free(struct catalogue *catalogue)
{
    vec_free(&catalogue->entries);
    arena_free(&catalogue->arena);
}
