#include "event/uncore.h"

#include <fnmatch.h>

#include "base/text.h"
#include "event/terms.h"
#include "kernel/sysfs.h"

static int add_uncore(struct event_list *list, const char *name, const char *pmu_name,
                      const char *text, struct error *err)
{
    const char *root = list->topology->root;
    int64_t type = 0;

    sysfs_read_i64(root, &type, PMU_DIRECTORY "/%s/type", pmu_name);

    struct event *event =
        event_list_add(list, name, EVENT_UNCORE, &(struct perf_event_attr){.type = (uint32_t)type});
    struct event_encoding *encoding = event->encodings.items;
    struct terms terms = {list, pmu_name, event, &encoding->attr};
    int status = 0;

    /* One without a cpumask, such as msr, follows tasks as software events do. */
    if (!sysfs_read_cpus(root, &encoding->cpus, PMU_DIRECTORY "/%s/cpumask", pmu_name))
        event->kind = EVENT_SOFTWARE;
    for (char *rest = arena_string(&list->arena, text); rest && !status;) {
        const char *term = text_trim(strsep(&rest, ","));

        status = *term ? terms_apply(&terms, term, err) : 0;
    }
    return status;
}

int uncore_add_named(struct event_list *list, const char *name, struct error *err)
{
    AUTO_FREE string_vec pmus = {0};
    int status = 0;

    sysfs_list(list->topology->root, &list->arena, &pmus, PMU_DIRECTORY);
    vec_each (pmu, &pmus) {
        if (!status && terms_has_event(list->topology->root, *pmu, name))
            status =
                add_uncore(list, arena_format(&list->arena, "%s/%s/", *pmu, name), *pmu, name, err);
    }
    return status;
}

struct cpu_list uncore_read_cpus(const char *root, uint32_t type)
{
    struct cpu_list cpus = {0};
    AUTO_FREE_WITH(arena_free) struct arena arena = {0};
    AUTO_FREE string_vec pmus = {0};
    int64_t listed;

    sysfs_list(root, &arena, &pmus, PMU_DIRECTORY);
    vec_each (pmu, &pmus) {
        if (sysfs_read_i64(root, &listed, PMU_DIRECTORY "/%s/type", *pmu) && listed == type)
            sysfs_read_cpus(root, &cpus, PMU_DIRECTORY "/%s/cpumask", *pmu);
    }
    return cpus;
}

/* imx8_ddr means imx8_ddr0 and imx8_ddr1, and arm_dsu means arm_dsu_0. */
static bool is_numbered(const char *pmu_name, const char *stem)
{
    return text_starts_with(pmu_name, stem) &&
           !pmu_name[strlen(stem) + strspn(pmu_name + strlen(stem), "_0123456789")];
}

int uncore_add_terms(struct event_list *list, const char *name, const char *pmu_name,
                     const char *text, struct error *err)
{
    struct suggestion suggestion = {.typed = pmu_name};
    size_t count = list->events.count;
    AUTO_FREE string_vec pmus = {0};
    int status = 0;

    if (sysfs_exists(list->topology->root, PMU_DIRECTORY "/%s/type", pmu_name))
        return add_uncore(list, name, pmu_name, text, err);
    sysfs_list(list->topology->root, &list->arena, &pmus, PMU_DIRECTORY);
    vec_each (pmu, &pmus) {
        suggestion_offer(&suggestion, *pmu);
        if (!status && (is_numbered(*pmu, pmu_name) || fnmatch(pmu_name, *pmu, 0) == 0))
            status =
                add_uncore(list, arena_format(&list->arena, "%s/%s/", *pmu, text), *pmu, text, err);
    }
    if (list->events.count > count)
        return status;
    error_usage(err, "this kernel has no PMU named '%s'", pmu_name);
    if (suggestion.best)
        return error_remedy(err, "Did you mean %s?", suggestion.best);
    return error_remedy(err, "Is its driver built and loaded? `perch list pmu` shows the PMUs.");
}
