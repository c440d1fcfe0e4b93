#include "view/text/report_advice.h"

#include "base/text.h"
#include "profile/hints.h"
#include "view/capture_quality.h"
#include "view/next_command.h"
#include "view/phrases.h"

/* Unnamed code below this share gets no remark. */
#define NOTABLE_SHARE 0.05

static void print_comment(const char *lines, FILE *out)
{
    text_print_prefixed(out, "# ", lines);
}

static struct number_text series_share(const struct report *report, uint64_t weight)
{
    return format_share(report_share(report, report->options.histogram.series, weight));
}

static void print_hint(const struct report *report, const struct hint *hint, FILE *out)
{
    fprintf(out, "#\n# Hint: %s goes to %s.\n", series_share(report, hint->weight).text,
            hint->activity);
    print_comment(hint->meaning, out);
    if (!report_series(report)->has_stacks)
        print_comment("Record with -g to see who calls it.", out);
    for (size_t i = 0; i < hint->caller_count; i++)
        fprintf(out, "#   %7s from %s\n", series_share(report, hint->callers[i].weight).text,
                stack_function_label(report->profile->stacks, hint->callers[i].function));
}

/* Names the highest entry among those with the worst rating, if that is a bad one. */
static void print_worst(const struct report *report, size_t index, FILE *out)
{
    const struct metric *metric = report->metrics.metrics.items[index].metric;
    const struct sort_order *order = &report->options.histogram.order;
    struct rating worst = {NULL, RATING_FAIR};
    AUTO_FREE struct buffer line = {0};
    double value;

    vec_each (entry, &report->histogram.ranked) {
        if (report_metric(report, *entry, index, &value) != METRIC_HAS_VALUE ||
            metric_rate(metric, value).level <= worst.level)
            continue;
        worst = metric_rate(metric, value);
        line.size = 0;
        buffer_print(&line, "  %s (%s) in ", metric_format(metric->unit, value).text, worst.word);
        entry_append_label(&report->histogram, *entry, order->keys[order->count - 1], &line);
    }
    print_comment(buffer_text(&line), out);
}

static void print_metrics(const struct report *report, FILE *out)
{
    const struct entry_metrics *metrics = &report->metrics;
    double value;

    if (metrics->took_turns)
        print_comment("The events took turns on the counters, so their totals are too low, and no\n"
                      "ratio is given. Record fewer at a time.",
                      out);
    if (!metrics->metrics.count)
        return;
    fputs("#\n", out);
    for (size_t i = 0; i < metrics->metrics.count; i++) {
        const struct metric *metric = metrics->metrics.items[i].metric;

        fprintf(out, "# %s: %s", metric->name, metric->title);
        if (report_metric(report, NULL, i, &value) == METRIC_HAS_VALUE)
            fprintf(out, ", %s overall", metric_format(metric->unit, value).text);
        fputc('\n', out);
        print_worst(report, i, out);
    }
    fprintf(out, "# A ratio is left out (-) where one of its events has under %d samples.\n",
            METRIC_LEAST_SAMPLES);
}

static bool lacks_throttled_metric(const struct report *report)
{
    double value;

    for (size_t i = 0; report->profile->paused.count && i < report->metrics.metrics.count; i++) {
        vec_each (entry, &report->histogram.ranked) {
            if (report_metric(report, *entry, i, &value) == METRIC_THROTTLED)
                return true;
        }
    }
    return false;
}

void report_print_throttling(const struct report *report, FILE *out)
{
    bool lacks_metric = lacks_throttled_metric(report), has_printed = false;

    vec_each (series, &report->profile->series) {
        if (!profile_series_is_throttled(report->profile, series) &&
            !(lacks_metric && series->throttles))
            continue;
        fprintf(out, "%s# The kernel paused %s %s, for %s: its total is too low.\n",
                has_printed ? "" : "#\n", series->name,
                format_counted(series->throttles, "time").text,
                format_duration(series->paused_ns).text);
        has_printed = true;
    }
    if (has_printed && report->metrics.metrics.count)
        print_comment("The ratios that this would spoil are left out (-).", out);
    if (has_printed)
        print_comment("It was sampled too often: lower -F, or raise -c.", out);
}

/* Prints how much code has no name, and the remedy. False if there is too little to mention. */
static bool print_unnamed(const struct report *report, const struct replay *replay, FILE *out)
{
    const struct histogram *histogram = &report->histogram;
    const struct module_table *modules = &report->capture->modules;
    uint32_t series = histogram->options.series, worst = 0;
    AUTO_FREE uint64_t *by_module = memory_alloc(modules->modules.count + 1, sizeof(*by_module));
    uint64_t unnamed = 0;

    vec_each (entry, &histogram->entries) {
        const struct function *function = entry_function(histogram, *entry);
        uint64_t weight = function->is_named ? 0 : (*entry)->self[series].weight;

        unnamed += weight;
        by_module[function->module->id] += weight;
        worst = by_module[function->module->id] > by_module[worst] ? function->module->id : worst;
    }
    if (share_of(unnamed, histogram->totals[series].weight) < NOTABLE_SHARE)
        return false;

    struct module *module = modules->modules.items[worst];
    const char *remedy = quality_naming_remedy(
        report->capture, module, symbolizer_files(report->profile->stacks->symbolizer, module));

    fprintf(out, "#\n# %s is in code without names, %s in %s.\n",
            series_share(report, unnamed).text, series_share(report, by_module[worst]).text,
            module->name);
    if (remedy)
        text_print_line(out, "# %s", remedy);
    next_command_print(out, "# To see what each module lacks:\n#   ", "perch-host info", replay,
                       "");
    return true;
}

/* The entry with the most weight among those that `annotate` can show, or NULL. */
static const struct entry *find_hottest_code(const struct histogram *histogram)
{
    uint32_t series = histogram->options.series;
    const struct entry *hottest = NULL;

    vec_each (slot, &histogram->entries) {
        const struct entry *entry = *slot;

        if (next_command_can_annotate(entry_function(histogram, entry)) &&
            !entry->frame->is_inlined &&
            entry->self[series].weight > (hottest ? hottest->self[series].weight : 0))
            hottest = entry;
    }
    return hottest;
}

static void print_next_step(const struct report *report, const struct replay *replay, FILE *out)
{
    const struct entry *hottest = find_hottest_code(&report->histogram);
    const struct series *series = report_series(report);
    AUTO_FREE struct buffer rest = {0};

    if (print_unnamed(report, replay, out))
        return;
    if (series->has_only_callers) {
        next_command_print(out, "#\n# To see each function's figures:\n#   ",
                           "perch-host calls report", replay, "");
    } else if (series->is_wait_time) {
        next_command_add_filters(&rest, replay);
        buffer_print(&rest, " --%s -o %s.svg", series->name, series->name);
        next_command_print(out, "#\n# To see all the stacks at once:\n#   ",
                           "perch-host flamegraph", replay, buffer_text(&rest));
    } else if (hottest) {
        next_command_print_annotate(out, "#\n# To see the hottest lines and instructions",
                                    ":\n#   ", replay, report->profile, series,
                                    entry_function(&report->histogram, hottest)->module,
                                    stack_frame_label(report->profile->stacks, hottest->frame));
    }
}

void report_print_advice(const struct report *report, const struct replay *replay, FILE *out)
{
    const struct histogram_options *options = &report->options.histogram;
    AUTO_FREE hint_vec hints = {0};

    fputc('\n', out);
    if (report->options.is_side_by_side)
        print_comment("Each column of shares adds up over one event; -e EVENT shows one alone.",
                      out);
    else if (options->ranks_by_total)
        print_comment("Children counts a function with all that it calls; Self, its own code.",
                      out);
    else
        fprintf(out, "# Overhead is the share of %s in each entry's own code.\n",
                report_series(report)->name);
    print_metrics(report, out);
    report_print_throttling(report, out);
    hints_find(report->profile, options->series, &hints);
    vec_each (hint, &hints)
        print_hint(report, hint, out);
    if (replay && sort_order_has(&options->order, SORT_SYMBOL))
        print_next_step(report, replay, out);
}
