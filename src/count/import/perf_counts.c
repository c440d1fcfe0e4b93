#include "count/import/perf_counts.h"

#include <fnmatch.h>
#include <math.h>
#include <strings.h>

#include "base/intern.h"
#include "base/text.h"
#include "count/import/local_number.h"
#include "count/import/perf_clusters.h"
#include "count/import/perf_event_name.h"

/* Runs whose counts differ by more than this did different work. */
#define SAME_WORK_TOLERANCE 0.1

enum {
    NAMED_LIMIT = 8 /* unknown events that a note lists */
};

/* An event's rows in one run. */
struct row_sum {
    struct figure figure;
    const struct perf_row *row; /* the first */
    size_t count;               /* of rows with a value */
};

/* What a name in the file stands for. */
struct event_identity {
    const char *name;  /* in its usual spelling; NULL if it is unknown */
    const char *title; /* the core's own name for it, if that is another; or NULL */
    const char *absent;
    bool is_user_only;
    bool is_clock;
    struct figure *time; /* if it is one of the result's times */
};

struct collector {
    struct stat_result *result;
    perf_cluster_vec clusters;
    struct number_style style;
    struct intern names; /* as written */
    VEC(struct event_identity) identities;
    struct buffer unknown;
    size_t unknown_count;
    double cpus_utilized;
    double interval_span_s;
    size_t repeats;
    bool is_system_wide;
};

static struct event_identity interpret(struct collector *collector, const char *text)
{
    struct stat_result *result = collector->result;
    struct perf_event_name name = perf_event_name_split(text, &result->arena);
    const struct core_event *event =
        perf_event_name_find(&name, perf_clusters_core(&collector->clusters, name.pmu));
    struct event_identity identity = {.is_clock = name.is_clock,
                                      .time =
                                          strcmp(name.event, PERF_ELAPSED) == 0  ? &result->elapsed
                                          : strcmp(name.event, PERF_USER) == 0   ? &result->user
                                          : strcmp(name.event, PERF_SYSTEM) == 0 ? &result->system
                                                                                 : NULL};

    if (identity.time || identity.is_clock)
        identity.name = name.event;
    else if (*name.pmu && event)
        identity.name =
            arena_format(&result->arena, "%s/%s/%s", name.pmu, name.event, name.modifiers);
    else if (event || name.is_software)
        identity.name = arena_format(&result->arena, "%s%s%s", name.event,
                                     *name.modifiers ? ":" : "", name.modifiers);
    if (event && !strstr(identity.name, event->name))
        identity.title = arena_string(&result->arena, event->name);
    if (event && event->absent)
        identity.absent = arena_string(&result->arena, event->absent);
    identity.is_user_only = name.mode == MODE_USER && !identity.is_clock;
    if (!identity.name && ++collector->unknown_count <= NAMED_LIMIT)
        buffer_print(&collector->unknown, "%s%s", collector->unknown.size ? ", " : "", text);
    return identity;
}

static struct event_identity identity_of(struct collector *collector, const struct perf_row *row)
{
    uint32_t id = intern_string(&collector->names, row->name);

    if (id == collector->identities.count)
        vec_push(&collector->identities, interpret(collector, row->name));
    return collector->identities.items[id];
}

/* Clocks come out in milliseconds, and times in seconds. */
static int read_value(struct collector *collector, const struct perf_row *row, double *value,
                      struct error *err)
{
    struct event_identity identity = identity_of(collector, row);
    bool is_seconds = strcasecmp(row->unit, "seconds") == 0;
    bool is_msec = strcasecmp(row->unit, "msec") == 0;
    enum number_kind kind = is_seconds || row->form == PERF_FORM_JSON       ? NUMBER_DECIMAL
                            : is_msec || (identity.is_clock && !*row->unit) ? NUMBER_AMOUNT
                                                                            : NUMBER_COUNT;
    enum number_fault fault = local_number_read(row->number, kind, &collector->style, value);
    const char *mark = strrchr(row->number, '.') ?: strrchr(row->number, ',');

    if (fault) {
        error_set(err, EINVAL, "line %zu: '%s' for %s %s", row->line, row->number, row->name,
                  fault == NUMBER_AMBIGUOUS
                      ? "is ambiguous: its mark may separate thousands or decimals"
                      : "is not a number that perf prints");
        return error_remedy(err, "Write it in plain digits, or run perf with LC_ALL=C.");
    }
    /* Without a unit, old versions give milliseconds and new ones whole nanoseconds. */
    if (identity.is_clock && !is_msec &&
        (*row->unit || row->form == PERF_FORM_JSON ||
         (*value == floor(*value) && (!mark || strlen(mark + 1) == 3))))
        *value /= NS_PER_MS;
    if (identity.time && !is_seconds)
        *value /= is_msec ? 1000 : NS_PER_S;
    return 0;
}

static struct figure start_figure(const struct event_identity *identity, const struct perf_row *row)
{
    return (struct figure){.name = identity->name,
                           .unit = identity->time       ? "s"
                                   : identity->is_clock ? "msec"
                                                        : "",
                           .title = identity->title,
                           .status = row->number ? FIGURE_NOT_COUNTED : row->status,
                           .value = NAN,
                           .reason = row->status == FIGURE_UNSUPPORTED
                                         ? "perf says that it is not supported"
                                         : "perf did not count it",
                           .is_user_only = identity->is_user_only};
}

static void add_to_sum(struct row_sum *sum, const struct perf_row *row, double value)
{
    struct figure *figure = &sum->figure;

    sum->count++;
    figure_set_value(figure, value + (sum->count > 1 ? figure->value : 0),
                     figure->share + (row->share - figure->share) / (double)sum->count);
    figure->stated_spread = row->spread;
    figure->has_stated_spread = sum->count == 1 && isfinite(row->spread);
}

/* The time that its intervals cover: a paste may start with any. NAN with fewer than three. */
static double interval_span(const struct perf_run *run)
{
    double first = NAN, second = NAN, last = NAN;

    vec_each (row, &run->rows) {
        first = fmin(first, row->interval_s);
        last = fmax(last, row->interval_s);
        second = row->interval_s > first ? fmin(second, row->interval_s) : second;
    }
    /* The last interval is cut short, so it tells nothing of their length. */
    if (second == last)
        return NAN;
    return first < 1.5 * (second - first) ? last : last - first + (second - first);
}

typedef VEC(struct row_sum) sum_vec;

/* Adds up rows of one name. A name that repeats in one place and interval is another event. */
static int sum_rows(struct collector *collector, const struct perf_run *run, sum_vec *sums,
                    struct error *err)
{
    AUTO_FREE_WITH(intern_free) struct intern keys = {0}, names = {0};
    AUTO_FREE_WITH(arena_free) struct arena scratch = {0};
    AUTO_FREE_WITH(map_free) struct map seen = {0};
    double last_interval_s = NAN, value;
    int status = 0;

    vec_each (row, &run->rows) {
        struct event_identity identity = identity_of(collector, row);

        /* After intervals comes their total. */
        if (status || !identity.name ||
            (isnan(row->interval_s) && !isnan(last_interval_s) && !identity.time))
            continue;
        last_interval_s = fmax(last_interval_s, row->interval_s);
        arena_reset(&scratch);

        const char *key =
            arena_format(&scratch, "%s %s %a", identity.name, row->place, row->interval_s);
        uint64_t number = ++map_put(&seen, intern_string(&keys, key))->number;
        const char *name = number > 1
                               ? arena_format(&scratch, "%s#%u", identity.name, (unsigned)number)
                               : identity.name;
        uint32_t id = intern_string(&names, name);

        if (id >= sums->count) {
            identity.name = arena_string(&collector->result->arena, name);
            vec_push(sums, (struct row_sum){start_figure(&identity, row), row, 0});
        }
        if (id >= FIGURE_LIMIT)
            status = error_set(err, EFBIG, "it has more than the limit of %d events", FIGURE_LIMIT);
        else if (row->number && !(status = read_value(collector, row, &value, err)))
            add_to_sum(&sums->items[id], row, value);
        if (strcmp(name, "task-clock") == 0 && !*row->place)
            collector->cpus_utilized = row->cpus_utilized;
    }
    return status;
}

static int refuse_runs(size_t line, const char *why, struct error *err)
{
    error_set(err, EINVAL, "it holds more than one result: the one at line %zu %s", line, why);
    return error_remedy(err, "Keep one result in each file; `perch diff` compares two.");
}

/* Cycles, instructions and time tell different work apart. Other counts scatter too much. */
static bool contradicts(const struct figure *earlier, const struct figure *later)
{
    const char *name = later->title ?: later->name;
    bool tells = strstr(name, "cpu_cycles") || strstr(name, "inst_re") ||
                 text_starts_with(name, "cycles") || text_starts_with(name, "instructions") ||
                 strcmp(later->unit, "s") == 0;

    return tells && figure_has_value(earlier) && !strchr(later->name, '/') &&
           fabs(later->value - earlier->value) >
               SAME_WORK_TOLERANCE * fmax(later->value, earlier->value);
}

static int add_sum(struct collector *collector, const struct row_sum *sum, struct error *err)
{
    figure_vec *events = &collector->result->total.events;
    struct event_identity identity = identity_of(collector, sum->row);
    struct figure figure = sum->figure;
    struct figure *total = identity.time ?: (struct figure *)figure_find(events, figure.name);
    const struct figure *first =
        strchr(figure.name, '#') ? figure_find(events, identity.name) : NULL;
    bool is_compared = !identity.time || identity.time == &collector->result->elapsed;

    if (sum->count && identity.absent) {
        const char *doubt =
            figure.value > 0 ? ", yet perf counted it: is that the right core?" : "";

        figure_set_missing(&figure, FIGURE_UNSUPPORTED,
                           arena_format(&collector->result->arena, "%s%s", identity.absent, doubt));
    }
    /* Without headings or times, a second run shows only as a second set of counts. */
    if (figure_has_value(&figure) && is_compared &&
        (contradicts(total, &figure) ||
         (first && figure.share + first->share == 2 && contradicts(first, &figure))))
        return refuse_runs(sum->row->line, "has other counts", err);
    if (!total)
        total = vec_push(events, figure);
    else if (identity.time)
        figure.name = total->name;
    if (figure_has_value(&figure))
        figure_add_run(total, &figure);
    return events->count > FIGURE_LIMIT
               ? error_set(err, EFBIG, "it has more than the limit of %d events", FIGURE_LIMIT)
               : 0;
}

static int add_run(struct collector *collector, const struct perf_run *run, struct error *err)
{
    struct stat_result *result = collector->result;
    AUTO_FREE sum_vec sums = {0};
    int status = sum_rows(collector, run, &sums, err);

    if (!status && sums.count && result->runs && strcmp(run->target, result->target) != 0)
        status = refuse_runs(run->line, "is of another command", err);
    vec_each (sum, &sums)
        status = status ?: add_sum(collector, sum, err);
    if (sums.count) {
        result->target = arena_string(&result->arena, run->target);
        collector->repeats = run->repeats;
        collector->interval_span_s = interval_span(run);
        result->runs++;
    }
    return status;
}

static void learn_style(struct collector *collector, const struct perf_paste *paste)
{
    struct error ignored;
    double value;

    vec_each (run, &paste->runs) {
        vec_each (row, &run->rows) {
            if (row->number && identity_of(collector, row).name)
                read_value(collector, row, &value, &ignored);
            collector->is_system_wide |=
                text_starts_with(row->place, "CPU") || fnmatch("[SN][0-9]*", row->place, 0) == 0;
        }
    }
}

/* An ARM PMU counts zero for an event that it lacks: any in an emulator, or an absent L3's. */
static void doubt_zeros(figure_vec *events, struct arena *arena)
{
    bool has_counted = false;

    for (int pass = 0; pass < 2; pass++) {
        vec_each (event, events) {
            const char *name = event->title ?: event->name;

            if (!perf_event_name_split(event->name, arena).is_on_core || !figure_has_value(event))
                continue;
            has_counted |= event->value > 0 && !strstr(name, "cycles") &&
                           !strstr(name, "inst_re") && !strstr(name, "instructions");
            if (pass && event->value == 0 &&
                (!has_counted || strstr(name, "l3d_") || strstr(name, "stall")))
                figure_set_missing(event, FIGURE_UNSUPPORTED,
                                   "it stayed at zero, as an event does that the PMU lacks");
        }
    }
}

static int finish(struct collector *collector, struct error *err)
{
    struct stat_result *result = collector->result;
    size_t unlisted = collector->unknown_count - MIN(collector->unknown_count, NAMED_LIMIT);
    const char *unknown = unlisted ? arena_format(&result->arena, "%s and %zu more",
                                                  buffer_text(&collector->unknown), unlisted)
                                   : buffer_text(&collector->unknown);

    if (!result->total.events.count && !figure_has_value(&result->elapsed)) {
        error_set(err, EINVAL,
                  "it is not a result of perch stat, nor does it hold counts of perf stat%s%s",
                  *unknown ? " that perch knows: " : "", unknown);
        if (*unknown)
            error_remedy(err, "Name the core with --core, such as --core cortex-a53.");
        return -EINVAL;
    }
    if (*unknown)
        result_add_warning(result, "Left out, as perch knows no such event on the %s: %s.",
                           perf_clusters_core(&collector->clusters, "")->name, unknown);
    if (result->runs > 1)
        result_add_warning(result,
                           "%zu runs were merged: each count is the mean of those that have it.",
                           result->runs);
    else if (collector->repeats)
        result->runs = collector->repeats;
    if (!figure_has_value(&result->elapsed) && collector->interval_span_s > 0)
        figure_set_value(&result->elapsed, collector->interval_span_s, 1);
    if (!*result->target &&
        (collector->is_system_wide || (figure_find(&result->total.events, "cpu-clock") &&
                                       !figure_find(&result->total.events, "task-clock"))))
        result->target = PERF_WHOLE_SYSTEM;
    perf_clusters_divide(&collector->clusters, result);
    doubt_zeros(&result->total.events, &result->arena);
    vec_each (part, &result->parts)
        doubt_zeros(&part->figures.events, &result->arena);
    return 0;
}

int perf_counts_collect(struct stat_result *result, const struct perf_paste *paste,
                        const char *core, double *cpus_utilized, struct error *err)
{
    struct collector collector = {.result = result, .cpus_utilized = NAN};
    int status = perf_clusters_open(&collector.clusters, paste, core, result, err);

    if (!status)
        learn_style(&collector, paste);
    vec_each (run, &paste->runs)
        status = status ?: add_run(&collector, run, err);
    status = status ?: finish(&collector, err);
    *cpus_utilized = collector.cpus_utilized;
    perf_clusters_close(&collector.clusters);
    intern_free(&collector.names);
    vec_free(&collector.identities);
    buffer_free(&collector.unknown);
    return status;
}
