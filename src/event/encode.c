#include "event/encode.h"

#include <inttypes.h>
#include <strings.h>

#include "base/text.h"
#include "event/generic.h"
#include "event/terms.h"
#include "event/uncore.h"
#include "hardware/core_files.h"
#include "kernel/sysfs.h"

#define DOUBT "it stayed at zero, and nothing shows that this PMU implements it"

static const struct cluster *cluster_of(const struct event_list *list,
                                        const struct event_encoding *encoding)
{
    return &list->topology->clusters[encoding->cluster];
}

/* With an empty encoding for each cluster. */
static struct event *add_core_event(struct event_list *list, const char *name)
{
    struct event *event = event_list_add(list, name, EVENT_CORE, &(struct perf_event_attr){0});

    event->encodings.count = 0;
    topology_each (cluster, list->topology) {
        vec_push(&event->encodings, (struct event_encoding){
                                        .cluster = (int)(cluster - list->topology->clusters),
                                        .cpus = cluster->cpus,
                                        .attr = {.type = cluster->pmu_type},
                                        .canonical = event->name,
                                    });
    }
    return event;
}

static void use_generic(const struct event_list *list, struct event_encoding *encoding,
                        uint32_t type, uint64_t config)
{
    uint64_t pmu = list->topology->pmu_count > 1 ? cluster_of(list, encoding)->pmu_type : 0;

    encoding->attr.type = type;
    encoding->attr.config = config | pmu << PERF_PMU_TYPE_SHIFT;
}

/* On ARM, only the PMU's own type and event number select one of several PMUs on every kernel. */
static void use_row(const struct event_list *list, struct event_encoding *encoding,
                    const struct core_event *row)
{
    const struct cluster *cluster = cluster_of(list, encoding);

    encoding->canonical = row->name;
    encoding->unsupported = row->absent;
    encoding->doubt = row->is_doubtful ? DOUBT : NULL;
    encoding->attr.config = row->code;
    if (!cluster->core.is_arm || row->code != ARM_CYCLES)
        return;
    /* Other tools know the generic event, and on ARMv7 number 11 would take an event counter. */
    if (list->topology->pmu_count == 1)
        use_generic(list, encoding, PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES);
    else if (cluster->has_armv7_driver)
        encoding->attr.config = ARMV7_CYCLE_COUNTER;
}

/* Names the code that is in the encoding, and checks it against the core. */
static void use_code(struct event_list *list, struct event_encoding *encoding)
{
    const struct cluster *cluster = cluster_of(list, encoding);
    uint64_t code = encoding->attr.config;

    if (cluster->has_armv7_driver && code == ARMV7_CYCLE_COUNTER)
        code = ARM_CYCLES;

    const struct core_event *row = core_find_code(&cluster->core, code);

    if (row && !(row->absent && code >= ARM_FIRST_OPTIONAL_EVENT))
        use_row(list, encoding, row);
    else if (cluster->core.is_arm && code > cluster->code_limit)
        encoding->unsupported = arena_format(
            &list->arena, "this PMU's event numbers end at %#" PRIx64, cluster->code_limit);
    else if (cluster->core.is_arm && !cluster_lists_code(cluster, list->topology->root, code))
        encoding->doubt = DOUBT;
}

static bool parse_raw(const char *name, uint64_t *code)
{
    const char *digits = name + (strncasecmp(name, "r0x", 3) == 0 ? 3 : 1);
    size_t length = name[0] == 'r' || name[0] == 'R' ? strspn(digits, "0123456789abcdefABCDEF") : 0;

    if (!length || length > 16 || digits[length])
        return false;
    *code = strtoull(digits, NULL, 16);
    return true;
}

/* False if the name means nothing to this cluster's core. */
static bool use_name(struct event_list *list, struct event_encoding *encoding, const char *name)
{
    const struct core *core = &cluster_of(list, encoding)->core;
    struct generic_event generic;
    bool is_generic =
        generic_event_find(name, &list->arena, &generic) && generic.type != PERF_TYPE_SOFTWARE;
    const struct core_event *row = core_find_event(core, is_generic ? generic.name : name);
    uint64_t code;

    if (row && !row->by_kernel) {
        use_row(list, encoding, row);
    } else if (is_generic) {
        encoding->canonical = generic.name;
        use_generic(list, encoding, generic.type, generic.config);
        if (core->is_arm)
            encoding->unsupported = core->lacking;
    } else if (parse_raw(name, &code)) {
        encoding->attr.config = code;
        use_code(list, encoding);
    } else {
        return false;
    }
    return true;
}

/* These terms suit any event, and do not change what it counts. */
static bool is_generic_term(const char *term)
{
    return text_starts_with(term, "name=") || text_starts_with(term, "period=") ||
           text_starts_with(term, "freq=");
}

/* The core's table comes before sysfs, which on ARMv7 lists events that the core lacks. */
static int use_terms(struct event_list *list, struct event *event, struct event_encoding *encoding,
                     const char *text, struct error *err)
{
    const char *pmu_name = cluster_of(list, encoding)->pmu_name;
    struct terms terms = {list, pmu_name, event, &encoding->attr};
    const char *typed = event->name, *named = NULL;
    bool by_code = false;

    for (char *rest = arena_string(&list->arena, text); rest;) {
        const char *term = text_trim(strsep(&rest, ","));

        if (*term && use_name(list, encoding, term)) {
            if (named) {
                error_usage(err, "%s and %s are two events, not terms of one", named, term);
                return error_remedy(err, "Give each its own PMU/EVENT/, with a comma between.");
            }
            named = term;
        }
        if (!*term || named == term || !pmu_name)
            continue;

        int status = terms_apply(&terms, term, err);

        if (status < 0)
            return status;
        by_code |= !is_generic_term(term);
    }
    if (by_code && encoding->attr.type == cluster_of(list, encoding)->pmu_type) {
        encoding->canonical = typed;
        use_code(list, encoding);
    }
    return 0;
}

/* Whatever this board calls its PMUs, these mean them all. */
static bool means_every_core(const struct topology *topology, const char *name)
{
    return strcmp(name, "armv8_pmuv3") == 0 ||
           (!topology_has_core_pmu(topology, name) &&
            (strcmp(name, "cpu") == 0 || strcmp(name, "armv8_pmuv3_0") == 0));
}

static void mark_unknown_name(struct event_list *list, struct event_encoding *encoding)
{
    encoding->unsupported = arena_format(&list->arena, "the %s has no event of this name",
                                         cluster_of(list, encoding)->core.name);
}

/* A name that no PMU here knows is only unsupported if another core has it, and else a typo. */
static int check_unknown_name(struct event_list *list, const char *name, struct error *err)
{
    struct suggestion suggestion = {.typed = name};
    AUTO_FREE string_vec names = {0};

    generic_event_names(PERF_TYPE_HARDWARE, &list->arena, &names);
    generic_event_names(PERF_TYPE_SOFTWARE, &list->arena, &names);
    generic_event_names(PERF_TYPE_HW_CACHE, &list->arena, &names);
    topology_each (cluster, list->topology) {
        vec_each (row, &cluster->core.events)
            vec_push(&names, row->name);
        if (cluster->pmu_name)
            pmu_list_events(list->topology->root, cluster->pmu_name, &list->arena, &names);
    }
    core_list_event_names(&list->arena, &names);
    vec_each (known, &names) {
        if (strcasecmp(*known, name) == 0)
            return 0;
        suggestion_offer(&suggestion, *known);
    }
    error_usage(err, "unknown event '%s'", name);
    if (core_find_metric(&list->topology->clusters[0].core, name))
        return error_remedy(err, "That is a metric: use -M %s", name);
    if (suggestion.best)
        return error_remedy(err, "Did you mean %s? `perch list` shows them all.", suggestion.best);
    return error_remedy(err, "`perch list` shows the events of this board.");
}

static void add_software(struct event_list *list, const char *name,
                         const struct generic_event *generic)
{
    struct perf_event_attr attr = {.type = generic->type, .config = generic->config};
    struct event *event = event_list_add(list, name, EVENT_SOFTWARE, &attr);

    event->encodings.items[0].canonical = generic->name;
    event->needs_kernel = attr.config == PERF_COUNT_SW_CONTEXT_SWITCHES ||
                          attr.config == PERF_COUNT_SW_CPU_MIGRATIONS ||
                          attr.config == PERF_COUNT_SW_CGROUP_SWITCHES;
    if (attr.config == PERF_COUNT_SW_TASK_CLOCK || attr.config == PERF_COUNT_SW_CPU_CLOCK) {
        event->unit = "msec";
        event->scale = 1.0 / NS_PER_MS;
    }
}

int encode_name(struct event_list *list, const char *name, struct error *err)
{
    struct generic_event generic;
    size_t count = list->events.count;
    bool is_known = false;

    if (generic_event_find(name, &list->arena, &generic) && generic.type == PERF_TYPE_SOFTWARE) {
        add_software(list, name, &generic);
        return 0;
    }
    if (strcasecmp(name, "duration_time") == 0) {
        event_list_add(list, name, EVENT_SOFTWARE,
                       &(struct perf_event_attr){.type = EVENT_DURATION_TYPE})
            ->unit = "ns";
        return 0;
    }

    struct event *event = add_core_event(list, name);

    vec_each (encoding, &event->encodings) {
        if (use_name(list, encoding, name) ||
            (terms_has_event(list->topology->root, cluster_of(list, encoding)->pmu_name, name) &&
             use_terms(list, event, encoding, name, err) == 0))
            is_known = true;
        else
            mark_unknown_name(list, encoding);
    }
    if (is_known)
        return 0;
    event_list_drop_last(list);

    int status = uncore_add_named(list, name, err);

    if (status < 0 || list->events.count > count)
        return status;
    event = add_core_event(list, name);
    vec_each (encoding, &event->encodings)
        mark_unknown_name(list, encoding);
    return check_unknown_name(list, name, err);
}

static int add_core_terms(struct event_list *list, const char *name, const char *pmu_name,
                          const char *text, struct error *err)
{
    bool is_exact = !means_every_core(list->topology, pmu_name);
    struct event *event = add_core_event(list, name);
    bool is_known = false;

    if (is_exact && !topology_has_core_pmu(list->topology, pmu_name)) {
        vec_each (encoding, &event->encodings)
            encoding->unsupported = "no online CPU has a PMU of this name; cpu/EVENT/ means any";
        return 0;
    }
    for (size_t i = 0; i < event->encodings.count;) {
        struct event_encoding *encoding = &event->encodings.items[i];
        const char *own_name = cluster_of(list, encoding)->pmu_name;

        if (is_exact && (!own_name || strcmp(own_name, pmu_name) != 0)) {
            vec_remove(&event->encodings, i);
            continue;
        }

        int status = use_terms(list, event, encoding, text, err);

        if (status == -ENOENT)
            mark_unknown_name(list, encoding);
        else if (status < 0)
            return status;
        is_known |= status == 0;
        i++;
    }
    if (is_known)
        return 0;
    return strpbrk(text, ",=") ? -EINVAL : check_unknown_name(list, text, err);
}

static bool is_event_name(struct event_list *list, const char *name)
{
    struct generic_event generic;
    uint64_t code;
    bool found = generic_event_find(name, &list->arena, &generic) || parse_raw(name, &code);

    topology_each (cluster, list->topology)
        found |= core_find_event(&cluster->core, name) != NULL;
    return found && !sysfs_exists(list->topology->root, PMU_DIRECTORY "/%s", name);
}

/* cycles/period=100000/ */
static int add_name_with_terms(struct event_list *list, const char *name, const char *event_name,
                               const char *text, struct error *err)
{
    int status = encode_name(list, event_name, err);

    if (status < 0)
        return status;

    struct event *event = vec_last(&list->events);

    event->name = arena_string(&list->arena, name);
    vec_each (encoding, &event->encodings) {
        struct terms terms = {list, event_name, event, &encoding->attr};

        for (char *rest = arena_string(&list->arena, text); rest && !status;) {
            const char *term = text_trim(strsep(&rest, ","));

            status = is_generic_term(term)
                         ? terms_apply(&terms, term, err)
                         : error_usage(err, "%s takes the terms period=, freq= and name=, not '%s'",
                                       event_name, term);
        }
    }
    return status;
}

int encode_pmu_terms(struct event_list *list, const char *text, struct error *err)
{
    char *rest = arena_string(&list->arena, text);
    const char *pmu_name = strsep(&rest, "/");
    const char *terms = strsep(&rest, "/");

    if (!*pmu_name || !rest || *rest || !terms[strspn(terms, " ,")])
        return error_usage(err, "'%s' is not of the form PMU/EVENT/ or PMU/TERM=VALUE,.../", text);
    if (is_event_name(list, pmu_name))
        return add_name_with_terms(list, text, pmu_name, terms, err);
    if (topology_has_core_pmu(list->topology, pmu_name) || pmu_has_core_name(pmu_name))
        return add_core_terms(list, text, pmu_name, terms, err);
    return uncore_add_terms(list, text, pmu_name, terms, err);
}
