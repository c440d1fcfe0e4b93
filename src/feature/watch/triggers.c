#include "feature/watch/triggers.h"

#include <math.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "system/sys_tables.h"

#define BYTES_UNIT "B"

/* A figure that needs no PMU. */
struct gauge {
    const char *name;
    const char *unit;
    double (*read)(struct triggers *triggers);
};

/* Reads the table at most once for each test, and only if a gauge asks. */
static struct sys_table *fresh(struct triggers *triggers, struct sys_table *table)
{
    if (table->uptime_ns != triggers->now_ns)
        sys_table_update(table, &triggers->files, triggers->now_ns);
    return table;
}

static double figure_of(const struct sys_table *table, const struct sys_row *row, const char *key)
{
    return row->cells[sys_table_find_column(table->spec, key)].figure;
}

static double busy_share(const struct sys_table *cpus, const struct sys_row *row)
{
    return 1 - figure_of(cpus, row, "idle") - figure_of(cpus, row, "iowait") -
           figure_of(cpus, row, "steal");
}

static double read_cpu(struct triggers *triggers)
{
    if (triggers->watched->selectors.count)
        return triggers->watched->cpu_share;

    const struct sys_table *cpus = fresh(triggers, &triggers->cpus);

    return busy_share(cpus, cpus->sum);
}

static double read_core(struct triggers *triggers)
{
    const struct sys_table *cpus = fresh(triggers, &triggers->cpus);
    double busiest = NAN;

    vec_each (row, &cpus->rows)
        busiest = fmax(busiest, busy_share(cpus, *row));
    return busiest;
}

static double read_rss(struct triggers *triggers)
{
    return triggers->watched->rss_bytes ? (double)triggers->watched->rss_bytes : NAN;
}

static double read_memory(struct triggers *triggers)
{
    const struct sys_table *memory = fresh(triggers, &triggers->memory);

    return figure_of(memory, memory->sum, "used_bytes");
}

static double read_available(struct triggers *triggers)
{
    const struct sys_table *memory = fresh(triggers, &triggers->memory);

    return figure_of(memory, memory->sum, "size_bytes") - read_memory(triggers);
}

static double read_temperature(struct triggers *triggers)
{
    const struct sys_table *thermal = fresh(triggers, &triggers->thermal);

    return figure_of(thermal, thermal->sum, "temperature_celsius");
}

static const struct gauge gauges[] = {
    {"cpu", "%", read_cpu},
    {"core", "%", read_core},
    {"rss", BYTES_UNIT, read_rss},
    {"memory", BYTES_UNIT, read_memory},
    {"available", BYTES_UNIT, read_available},
    {"temperature", "", read_temperature},
};

static int parse_limit(struct trigger *trigger, struct error *err)
{
    const struct condition *condition = &trigger->condition;
    bool is_size = strcmp(trigger->unit, BYTES_UNIT) == 0 || strcmp(trigger->unit, "B/s") == 0;
    bool is_share = strcmp(trigger->unit, "%") == 0;
    uint64_t bytes;

    if (is_size && !condition->is_percent && number_parse_size(condition->amount, &bytes)) {
        trigger->limit = (double)bytes;
        if (trigger->gauge && bytes < 4 * KIB)
            return error_usage(err, "'%s' needs a unit, as in %s>200M or %s>80%%", condition->text,
                               condition->name, condition->name);
        return 0;
    }
    if (!number_parse_double(condition->amount, &trigger->limit))
        return error_usage(err, "'%s' in '%s' is not an amount", condition->amount,
                           condition->text);
    if (condition->is_percent && trigger->gauge && is_size)
        trigger->limit *= (double)sysconf(_SC_PHYS_PAGES) * (double)SYSTEM_PAGE_SIZE;
    else if (condition->is_percent && !is_share)
        return error_usage(err, "%s is not a percentage: leave the %% out", condition->name);
    else if (!condition->is_percent && is_share && !trigger->gauge)
        return error_usage(err, "%s is a percentage: write it with %%, as in %s>5%%",
                           condition->name, condition->name);
    if (condition->is_percent || is_share)
        trigger->limit /= 100;
    return 0;
}

/* Sets the remedy, but keeps a "Did you mean" at its start. */
static void offer_names(struct error *err)
{
    AUTO_FREE char *guess = string_copy(err->remedy);
    char *question = strchr(guess, '?');

    error_remedy(err,
                 "%.*s--when takes cpu, core, rss, memory, available, temperature, or a name from "
                 "`perch list metric`. && joins conditions, and each --when fires by itself.",
                 question ? (int)(question - guess) + 2 : 0, guess);
}

/* Tries the metric on perch itself, so that one that the board cannot count fails at the start. */
static int choose_metric(struct triggers *triggers, struct trigger *trigger, struct error *err)
{
    const char *name = trigger->condition.name;
    AUTO_FREE_WITH(target_close)
    struct target self = {.kind = TARGET_THREADS, .cpus = triggers->topology->online};
    struct meter *meter = NULL;

    vec_push(&self.threads, (struct target_thread){.pid = getpid(), .tid = getpid()});

    int status = meter_open(triggers->topology, &self, name, &meter, err);
    const struct figure *figure = status ? NULL : figure_find(&meter_read(meter)->metrics, name);

    if (figure && figure->status == FIGURE_UNSUPPORTED)
        status = error_set(err, ENOTSUP, "%s cannot be measured here: %s", name, figure->reason);
    else if (figure)
        trigger->unit = arena_string(&triggers->arena, figure->unit);
    else if (!status)
        status = error_usage(err, "'%s' is not the name of one metric", name);
    if (status && (err->is_usage || !err->remedy[0]))
        offer_names(err);
    buffer_print(&triggers->metric_names, "%s%s", triggers->metric_names.size ? "," : "", name);
    meter_close(meter);
    return status;
}

static int choose_gauge(struct triggers *triggers, struct trigger *trigger, struct error *err)
{
    const struct gauge *gauge =
        array_find(each, gauges, strcmp(each->name, trigger->condition.name) == 0);

    if (!gauge)
        return choose_metric(triggers, trigger, err);
    trigger->gauge = gauge;
    trigger->unit = gauge->unit;
    if (triggers->watched->selectors.count && (gauge->read == read_rss || gauge->read == read_cpu))
        return 0;
    if (gauge->read == read_rss)
        return error_usage(err, "rss needs -p; for the whole system there is memory");
    if (isnan(gauge->read(triggers)))
        return error_set(err, ENOTSUP, "this kernel does not show the %s", gauge->name);
    return 0;
}

/* A watch that can never fire would look like a healthy device. */
static int check_reach(struct triggers *triggers, const struct trigger *trigger, struct error *err)
{
    if (!trigger->gauge || strcmp(trigger->unit, "%") != 0)
        return 0;

    bool is_of_process = trigger->gauge->read == read_cpu && triggers->watched->selectors.count;
    size_t cores = is_of_process ? (size_t)sysconf(_SC_NPROCESSORS_CONF) : 1;
    double nearest = trigger->condition.is_above ? (double)cores : 0;

    if (condition_holds(&trigger->condition, nearest, trigger->limit))
        return 0;
    return error_usage(err, "'%s' can never hold: here %s is from 0 to %zu00%%",
                       trigger->condition.text, trigger->condition.name, cores);
}

static int add_trigger(struct triggers *triggers, const char *text, struct error *err)
{
    char *rest = text_lower(arena_string(&triggers->arena, text));
    int status = 0;

    while (!status && rest) {
        struct trigger *trigger = vec_push(&triggers->list, (struct trigger){0});
        const char *part = strsep(&rest, "&");

        rest += rest && *rest == '&';
        trigger->needs_next = rest != NULL;
        status = condition_parse(part, &triggers->arena, &trigger->condition, err);
        status = status ?: choose_gauge(triggers, trigger, err);
        status = status ?: parse_limit(trigger, err) ?: check_reach(triggers, trigger, err);
    }
    return status;
}

int triggers_open(struct triggers *triggers, const string_vec *texts,
                  const struct topology *topology, const struct watch_target *watched,
                  struct error *err)
{
    int status = 0;

    *triggers = (struct triggers){
        .topology = topology,
        .watched = watched,
        .now_ns = clock_ns(CLOCK_MONOTONIC),
        .cpus.spec = &sys_cpus,
        .memory.spec = &sys_memory,
        .thermal.spec = &sys_thermal,
        .files.root = sysfs_root(),
    };
    for (size_t i = 0; !status && i < texts->count; i++)
        status = add_trigger(triggers, texts->items[i], err);
    return status;
}

static void detach(struct triggers *triggers)
{
    meter_close(triggers->meter);
    triggers->meter = NULL;
    target_close(&triggers->target);
}

void triggers_close(struct triggers *triggers)
{
    detach(triggers);
    vec_free(&triggers->list);
    buffer_free(&triggers->metric_names);
    sys_table_free(&triggers->cpus);
    sys_table_free(&triggers->memory);
    sys_table_free(&triggers->thermal);
    procfs_free(&triggers->files);
    arena_free(&triggers->arena);
}

int triggers_attach(struct triggers *triggers, struct error *err)
{
    detach(triggers);
    if (!triggers->metric_names.size || watch_target_is_absent(triggers->watched))
        return 0;
    return watch_target_resolve(triggers->watched, &triggers->target, err)
               ?: meter_open(triggers->topology, &triggers->target,
                             buffer_text(&triggers->metric_names), &triggers->meter, err);
}

static double read_value(struct triggers *triggers, const struct trigger *trigger,
                         const struct figures *figures)
{
    if (trigger->gauge)
        return trigger->gauge->read(triggers);

    const struct figure *figure =
        figures ? figure_find(&figures->metrics, trigger->condition.name) : NULL;

    return figure_has_value(figure) ? figure->value : NAN;
}

static struct number_text format_value(const char *unit, double value)
{
    return strcmp(unit, BYTES_UNIT) == 0 ? format_size((uint64_t)value)
                                         : metric_format(unit, value);
}

bool triggers_test(struct triggers *triggers, struct buffer *reason)
{
    const struct figures *figures = triggers->meter ? meter_read(triggers->meter) : NULL;
    bool has_fired = false, all_hold = true;

    triggers->now_ns = clock_ns(CLOCK_MONOTONIC);

    /* Every gauge is read, so that the next figure is of the next interval alone. */
    reason->size = 0;
    vec_each (trigger, &triggers->list) {
        double value = read_value(triggers, trigger, figures);

        if (has_fired)
            continue;
        all_hold &= condition_holds(&trigger->condition, value, trigger->limit);
        if (all_hold)
            buffer_print(reason, "%s%s is %s (%s)", reason->size ? " and " : "",
                         trigger->condition.name, format_value(trigger->unit, value).text,
                         trigger->condition.text);
        if (trigger->needs_next)
            continue;
        has_fired = all_hold;
        all_hold = true;
        if (!has_fired)
            reason->size = 0;
    }
    return has_fired;
}
