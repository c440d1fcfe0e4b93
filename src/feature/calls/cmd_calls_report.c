#include <fnmatch.h>

#include "feature/calls/calls_report.h"
#include "view/next_command.h"

#define FIELD(name) offsetof(struct calls_report_settings, name)

const struct option_spec calls_layout_options[] = {
    {'s', "sort", OPTION_CHOICE, FIELD(order), "auto|calls|total|self|max|name",
     "the order of functions (auto: self if timed, else calls)"},
    {'E', "entries", OPTION_U64, FIELD(function_limit), "N", "print N functions (default 15)"},
    {0, "callers", OPTION_U64, FIELD(caller_limit), "N", "print N callers of each (default 3)"},
    {0, "slowest", OPTION_U64, FIELD(slow_limit), "N", "print N slow calls (default 3)"},
    {0, "max-stack", OPTION_U64, FIELD(depth_limit), "N",
     "print N calls of each stack (default 6)"},
    FORMAT_OPTION(FIELD(format), TEXT_OR_JSON),
    {0},
};

static const struct option_spec filter_options[] = {
    {'f', "function", OPTION_STRINGS, FIELD(globs), "GLOB", "only these functions; repeatable"},
    {'d', "dsos", OPTION_STRINGS, FIELD(input.filter.modules), "NAME,...",
     "only functions in these modules"},
    {0, "pid", OPTION_PIDS, FIELD(input.filter.pids), "PID,...", "only these processes"},
    {0, "comms", OPTION_STRINGS, FIELD(input.filter.comms), "NAME,...",
     "only programs with these names"},
    {0},
};

static const struct option_group options[] = {
    {input_file_options, FIELD(input)},
    {input_output_options, FIELD(input)},
    {calls_layout_options, 0},
    {filter_options, 0},
    {input_symbol_options, FIELD(input)},
    {0},
};

uint64_t calls_report_time(const struct calls_report *report,
                           const struct called_function *function, enum call_figure figure)
{
    static const uint8_t percents[] = {[CALLS_MEDIAN] = 50, [CALLS_P90] = 90, [CALLS_P99] = 99};
    const struct distribution *times = &function->times;

    if (!call_profile_has_times(report->calls, function))
        return UNKNOWN_TIME;
    if (figure <= CALLS_SELF)
        return figure == CALLS_SELF ? function->self : times->total;
    if (figure == CALLS_LEAST || figure == CALLS_MOST)
        return !times->count ? UNKNOWN_TIME : figure == CALLS_MOST ? times->most : times->least;
    return times->counts.count ? MAX(distribution_percentile(times, percents[figure]), times->least)
                               : UNKNOWN_TIME;
}

const char *calls_report_line(struct calls_report *report, const struct called_function *function)
{
    const struct source_frame *sources;
    size_t count = symbolizer_source(report->calls->replay->symbolizer, function->module,
                                     function->offset, DETAIL_LINES, &sources);

    return count && sources[count - 1].file
               ? arena_format(&report->arena, "%s:%u", sources[count - 1].file,
                              sources[count - 1].line)
               : NULL;
}

static uint64_t rank_of(const struct called_function *function, enum calls_order order)
{
    const uint64_t ranks[] = {[CALLS_BY_COUNT] = function->calls,
                              [CALLS_BY_TOTAL] = function->times.total,
                              [CALLS_BY_SELF] = function->self,
                              [CALLS_BY_MAX] = function->times.most,
                              [CALLS_BY_NAME] = 0};

    return ranks[order];
}

static int compare_functions(const void *left_slot, const void *right_slot, void *order)
{
    const struct called_function *left = *(const struct called_function *const *)left_slot;
    const struct called_function *right = *(const struct called_function *const *)right_slot;

    return COMPARE(rank_of(right, *(enum calls_order *)order),
                   rank_of(left, *(enum calls_order *)order))
               ?: strcmp(left->label, right->label);
}

/* A C++ function may be named without its parameters, and its name may hold * and []. */
static bool matches(const string_vec *globs, const struct called_function *function)
{
    const char *name = function->name;
    AUTO_FREE char *bare = memory_copy(name, strcspn(name, "("));

    return !globs->count ||
           vec_any(glob, globs,
                   short_name_matches(*glob, name, function->parameters) ||
                       fnmatch(*glob, name, 0) == 0 || fnmatch(*glob, bare, 0) == 0);
}

static void choose_functions(struct calls_report *report, enum calls_order order)
{
    AUTO_FREE called_function_vec chosen = {0};

    vec_each (function, &report->calls->functions) {
        if (function->is_chosen && matches(&report->settings->globs, function))
            vec_push(&chosen, function);
    }
    if (chosen.count)
        qsort_r(chosen.items, chosen.count, sizeof(*chosen.items), compare_functions, &order);
    vec_each (function, &chosen) {
        if ((*function)->coverage == FUNCTION_NOT_PATCHED)
            vec_push(&report->unpatched, *function);
        if ((*function)->coverage != FUNCTION_NOT_PATCHED || (*function)->calls)
            vec_push(&report->counted, *function);
    }
}

static int prepare(struct calls_report *report, const struct replay *replay, struct error *err)
{
    const struct call_profile *calls = report->calls;
    const struct filter_options *filter = &report->settings->input.filter;
    enum calls_order order =
        report->settings->order ?: (calls->is_timed ? CALLS_BY_SELF : CALLS_BY_COUNT);

    if (!calls->replay) {
        error_set(err, ENODATA, "%s is not a capture of calls", replay->path);
        return next_command_remedy(err, "`perch calls record` makes one. To read this one: ",
                                   next_command_reader(replay), replay);
    }
    if (!calls->is_timed && order > CALLS_BY_COUNT && order < CALLS_BY_NAME) {
        error_usage(err, "%s has no times to sort by", replay->path);
        return error_remedy(err, "Record with --time.");
    }
    choose_functions(report, order);
    if (((filter->pids.count || filter->comms.count) && !calls->profile->tasks.count) ||
        ((report->settings->globs.count || filter->modules.count) && !report->counted.count &&
         !report->unpatched.count)) {
        error_set(err, ENODATA, "nothing in %s passes the filters", replay->path);
        return next_command_remedy(
            err, "An inlined function has no calls. To list all that were recorded: ",
            "calls report --format json", replay);
    }
    report->start_ns =
        capture_fact_number(&replay->capture, FACT_START_NS) ?: replay_totals(replay)->first_time;

    uint64_t stop =
        capture_fact_number(&replay->capture, FACT_STOP_NS) ?: replay_totals(replay)->last_time;

    report->elapsed_ns = stop - MIN(stop, report->start_ns);
    return 0;
}

static int run(const struct invocation *call, struct error *err)
{
    const struct calls_report_settings *settings = call->settings;
    const struct program *program = call->program;
    struct input input;
    struct calls_report report = {.settings = settings, .calls = &input.call_profile};
    unsigned needs = INPUT_SHOWS_GAPS | (program->debug_reader ? INPUT_LINES : 0);
    int status = input_load(&input, program, &settings->input, needs, err)
                     ?: prepare(&report, &input.replay, err) ?: input_open_output(&input, err);

    report.out = input.out;
    if (!status)
        (settings->format == FORMAT_JSON ? calls_write_json : calls_print_text)(&report);
    vec_free(&report.counted);
    vec_free(&report.unpatched);
    arena_free(&report.arena);
    return input_finish(&input, status, err);
}

const struct command command_calls_report = {
    .name = "calls report",
    .topic = TOPIC_READ,
    .summary = "show how often each function ran, who called it and how long it took",
    .description = "Shows the calls and callers of each function in a capture of `perch calls`.\n"
                   "After --time, it adds their times, and the stacks of the slowest calls.",
    .examples = "perch calls report\n"
                "perch-host calls report --symbols build/ -f 'parse_*' --sort max",
    .options = options,
    .defaults = &(const struct calls_report_settings)CALLS_REPORT_DEFAULTS,
    .settings_size = sizeof(struct calls_report_settings),
    .run = run,
};
