/* `calls report` as text: the answer, the functions, the slowest calls, and what is missing. */

#include "base/io/file.h"
#include "base/io/table.h"
#include "base/text.h"
#include "feature/calls/calls_report.h"
#include "view/next_command.h"
#include "view/phrases.h"

static const char *time_of(struct calls_report *report, uint64_t nanoseconds)
{
    return nanoseconds == UNKNOWN_TIME
               ? "-"
               : arena_string(&report->arena, format_duration(nanoseconds).text);
}

/* The short name, and the address too if that does not tell it from another function. */
static const char *name_of(struct calls_report *report, const struct called_function *function)
{
    const char *name = stack_table_label(report->calls->profile->stacks, function->module,
                                         function->name, function->parameters);

    return function->has_twin ? arena_format(&report->arena, "%s%s", name,
                                             function->label + strlen(function->name))
                              : name;
}

/* A line of source tells namesakes apart better than their addresses alone. */
static const char *label_of(struct calls_report *report, const struct called_function *function)
{
    const char *name = name_of(report, function);
    const char *line = function->has_twin ? calls_report_line(report, function) : NULL;

    return line ? arena_format(&report->arena, "%s at %s", name, path_name(line)) : name;
}

static void print_answer(struct calls_report *report)
{
    const struct call_profile *calls = report->calls;
    const struct task *first = calls->profile->tasks.items;
    const struct called_function *most_called = NULL, *busiest = NULL;
    AUTO_FREE_WITH(map_free) struct map pids = {0};
    AUTO_FREE struct buffer answer = {0};
    uint64_t total = 0, called = 0;

    vec_each (slot, &report->counted) {
        const struct called_function *function = *slot;

        total += function->calls;
        called += function->calls > 0;
        most_called =
            function->calls > (most_called ? most_called->calls : 0) ? function : most_called;
        busiest = function->self > (busiest ? busiest->self : 0) ? function : busiest;
    }
    vec_each (task, &calls->profile->tasks)
        map_put(&pids, (uint32_t)task->pid);
    buffer_print(&answer, "%s of %s", format_counted(total, "call").text,
                 format_counted(called, "function").text);
    if (pids.count == 1)
        buffer_print(&answer, " in %s (pid %d)", first->comm, first->pid);
    else if (pids.count)
        buffer_print(&answer, " in %zu processes", pids.count);
    fprintf(report->out, "%s over %s.\n", buffer_text(&answer),
            time_of(report, report->elapsed_ns));
    answer.size = 0;
    if (busiest)
        text_add_sentence(&answer, "The most time is in %s: %s of its own, in %s.",
                          name_of(report, busiest), time_of(report, busiest->self),
                          format_counted(busiest->calls, "call").text);
    if (most_called && most_called->edge_count) {
        const struct call_edge *edge = &calls->edges.items[most_called->first_edge];

        text_add_sentence(&answer, "The most called is %s: %s, %s from %s.",
                          name_of(report, most_called),
                          format_counted(most_called->calls, "time").text,
                          most_called->edge_count == 1 ? "all" : format_count(edge->calls).text,
                          name_of(report, &calls->functions.items[edge->caller]));
    }
    if (answer.size)
        text_print_wrapped(report->out, buffer_text(&answer), 0);
}

/* The first and the last column. */
static void add_caller(struct table *table, uint64_t calls, const char *name)
{
    table_text(table, format_count(calls).text);
    table_colour(table, COLOUR_DIM);
    for (size_t i = 2; i < table->columns.count; i++)
        table_text(table, "");
    table_cell(table, "  from %s", name);
    table_colour(table, COLOUR_DIM);
}

static void add_function(struct calls_report *report, struct table *table,
                         const struct called_function *function)
{
    const struct call_profile *calls = report->calls;
    size_t shown = (size_t)MIN(function->edge_count, report->settings->caller_limit);
    uint64_t rest = function->calls;

    table_cell(table, "%s%s", function->coverage == FUNCTION_NOT_PATCHED ? ">= " : "",
               format_count(function->calls).text);
    if (!calls->is_timed)
        table_cell(table, "%.1f%%",
                   100 * share_of(function->calls, calls->profile->series.items->weight));
    for (enum call_figure figure = 0; calls->is_timed && figure < CALL_FIGURE_COUNT; figure++) {
        if (figure != CALLS_P90)
            table_text(table, time_of(report, calls_report_time(report, function, figure)));
    }
    if (!shown || function->edge_count > 1)
        table_text(table, label_of(report, function));
    for (size_t i = 0; i < shown; i++) {
        const struct call_edge *edge = &calls->edges.items[function->first_edge + i];
        const char *caller = name_of(report, &calls->functions.items[edge->caller]);

        if (function->edge_count == 1)
            table_cell(table, "%s, from %s", label_of(report, function), caller);
        else
            add_caller(table, edge->calls, caller);
        rest -= edge->calls;
    }
    if (shown && rest)
        add_caller(table, rest, format_counted(function->edge_count - shown, "other").text);
}

/* Those that never ran are shown only to someone who asks for them by name. */
static void print_functions(struct calls_report *report)
{
    AUTO_FREE_WITH(table_free) struct table table = {0};
    uint64_t listed = 0, idle = 0, limit = report->settings->function_limit;

    table_columns(&table, report->calls->is_timed
                              ? ">Calls|>Total|>Self|>Least|>Median|>99%|>Most|<Function"
                              : ">Calls|>Share|<Function");
    vec_each (function, &report->counted) {
        if (!(*function)->calls && !(*function)->times.count && !report->settings->globs.count)
            idle++;
        else if (listed++ < limit)
            add_function(report, &table, *function);
    }
    fputc('\n', report->out);
    if (table_row_count(&table))
        table_print(&table, report->out);
    if (listed > limit)
        fprintf(report->out, "and %s: -E N shows N\n",
                format_counted(listed - limit, "more function").text);
    if (idle)
        fprintf(report->out, "%s never ran.\n", format_counted(idle, "function").text);
}

struct outlier {
    const struct slow_call *call;
    uint64_t median;
    uint64_t excess;
};

static int compare_outliers(const void *left_item, const void *right_item)
{
    const struct outlier *left = left_item, *right = right_item;

    return COMPARE(right->excess, left->excess)
               ?: COMPARE(right->call->duration, left->call->duration)
               ?: COMPARE(left->call, right->call);
}

static void print_outlier(struct calls_report *report, const struct outlier *outlier)
{
    const struct slow_call *call = outlier->call;
    const struct profile *profile = report->calls->profile;
    const struct task *task = &profile->tasks.items[call->task];

    fprintf(report->out, "  %s (median %s), %s into the run, in %s:%d\n",
            time_of(report, call->duration), time_of(report, outlier->median),
            time_of(report, call->start - MIN(call->start, report->start_ns)), task->comm,
            task->tid);
    print_calls(profile->stacks, call->stack, MAX(report->settings->depth_limit, 1), report->out);
}

/* By length alone, main and the calls around the whole run would always come first. */
static void print_slowest(struct calls_report *report)
{
    AUTO_FREE VEC(struct outlier) outliers = {0};

    vec_each (slot, &report->counted) {
        const struct called_function *function = *slot;
        uint64_t median = calls_report_time(report, function, CALLS_MEDIAN);

        for (size_t i = 0; i < function->slow_count && (!i || report->settings->globs.count); i++) {
            const struct slow_call *call =
                &report->calls->slow_calls.items[function->first_slow + i];

            vec_push(&outliers,
                     (struct outlier){call, median, call->duration - MIN(call->duration, median)});
        }
    }
    vec_sort(&outliers, compare_outliers);
    outliers.count = (size_t)MIN(outliers.count, report->settings->slow_limit);
    if (outliers.count)
        print_title("Slowest calls, beside what is usual for their functions", COLOUR_BOLD,
                    report->out);
    vec_each (outlier, &outliers)
        print_outlier(report, outlier);
}

static void print_reasons(struct calls_report *report, const char *title,
                          const called_function_vec *functions, enum call_coverage coverage)
{
    AUTO_FREE_WITH(table_free) struct table table = {.indent = "  "};
    uint64_t listed = 0, limit = report->settings->function_limit;

    table_columns(&table, "<|<");
    vec_each (function, functions) {
        if ((*function)->coverage == coverage && listed++ < limit) {
            table_text(&table, label_of(report, *function));
            table_text(&table, (*function)->reason);
        }
    }
    if (listed)
        print_title(title, COLOUR_BOLD, report->out);
    table_print(&table, report->out);
    if (listed > limit)
        fprintf(report->out, "  and %s: -E N shows N\n",
                format_counted(listed - limit, "more function").text);
}

static void print_limits(struct calls_report *report)
{
    const struct replay *replay = report->calls->replay;
    AUTO_FREE struct buffer notes = {0};
    uint64_t untimed = 0;

    vec_each (function, &report->counted) {
        if ((*function)->coverage == FUNCTION_PATCHED)
            untimed += (*function)->calls - MIN((*function)->calls, (*function)->times.count);
    }
    if (report->calls->is_timed)
        text_add_sentence(
            &notes, "The hooks' own cost, %s a call, is taken off.",
            time_of(report, capture_fact_number(&replay->capture, FACT_CALLS_HOOK_NS)));
    if (report->calls->is_timed && untimed)
        text_add_sentence(&notes, "The times lack %s whose end was not seen.",
                          format_counted(untimed, "call").text);
    print_notes(&notes, replay, report->calls->unpatched_remark, report->out);
}

static void print_next_step(const struct calls_report *report)
{
    const struct replay *replay = report->calls->replay;
    const struct called_function *const *top = vec_find(slot, &report->counted, (*slot)->calls);

    if (!top)
        return;
    if (!(*top)->is_named)
        next_command_print(report->out,
                           "Next, for names, add --symbols DIR to: ", "perch-host calls report",
                           replay, "");
    else if (report->calls->is_timed)
        next_command_print(report->out,
                           "Next, for Perfetto: ", "perch-host export --format trace -o trace.json",
                           replay, "");
    else
        next_command_print(report->out, "Next, for KCachegrind: ",
                           "perch-host export --format callgrind -o calls.out", replay, "");
}

void calls_print_text(struct calls_report *report)
{
    print_answer(report);
    print_functions(report);
    print_slowest(report);
    print_reasons(report, "Not patched, so their calls are unknown", &report->unpatched,
                  FUNCTION_NOT_PATCHED);
    print_reasons(report, "Counted, but not timed", &report->counted, FUNCTION_NOT_TIMED);
    print_limits(report);
    print_next_step(report);
}
