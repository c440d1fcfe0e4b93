/* `calls report --format json`. */
#include "feature/calls/calls_report.h"
#include "view/capture_quality.h"
#include "view/durations.h"
#include "view/phrases.h"

enum {
    SCHEMA = 1
};

static void write_slow_call(struct json *json, const struct calls_report *report,
                            const struct slow_call *call)
{
    const struct profile *profile = report->calls->profile;
    const struct task *task = &profile->tasks.items[call->task];
    AUTO_FREE frame_vec frames = {0};

    json_object(json, NULL);
    json_milliseconds(json, "duration_ms", call->duration);
    json_milliseconds(json, "start_ms", call->start - MIN(call->start, report->start_ns));
    json_u64(json, "start_ns", call->start);
    json_thread(json, task->comm, task->pid, task->tid);
    stack_table_expand(profile->stacks, call->stack, &frames);
    json_stack(json, "lines", profile->stacks, &frames, 0);
    json_end(json);
}

/* Leaves the object open. */
static void begin_function(struct json *json, struct calls_report *report,
                           const struct called_function *function)
{
    json_object(json, NULL);
    json_string(json, "name", function->name);
    json_string(json, "label", function->label);
    json_string(json, "module", function->module->name);
    json_u64(json, "offset", function->offset);
    json_string(json, "line", calls_report_line(report, function));
    json_string(json, "reason", function->reason);
}

static void write_function(struct json *json, struct calls_report *report,
                           const struct called_function *function)
{
    static const char *const keys[CALL_FIGURE_COUNT] = {"total_ms", "self_ms", "min_ms", "p50_ms",
                                                        "p90_ms",   "p99_ms",  "max_ms"};
    const struct call_profile *calls = report->calls;

    begin_function(json, report, function);
    json_u64(json, "calls", function->calls);
    json_object(json, "callers");
    for (size_t i = 0; i < function->edge_count; i++) {
        const struct call_edge *edge = &calls->edges.items[function->first_edge + i];

        json_u64(json, calls->functions.items[edge->caller].label, edge->calls);
    }
    json_end(json);
    if (calls->is_timed) {
        json_u64(json, "timed_calls",
                 call_profile_has_times(calls, function) ? function->times.count : 0);
        for (enum call_figure figure = 0; figure < CALL_FIGURE_COUNT; figure++) {
            uint64_t time = calls_report_time(report, function, figure);

            json_known_milliseconds(json, keys[figure], time != UNKNOWN_TIME, time);
        }
        json_array(json, "slowest");
        for (size_t i = 0; i < function->slow_count; i++)
            write_slow_call(json, report, &calls->slow_calls.items[function->first_slow + i]);
        json_end(json);
    }
    json_end(json);
}

void calls_write_json(struct calls_report *report)
{
    const struct call_profile *calls = report->calls;
    const struct replay *replay = calls->replay;
    struct json json;

    json_begin_document(&json, report->out, SCHEMA);
    json_double(&json, "elapsed_s", (double)report->elapsed_ns / NS_PER_S);
    json_bool(&json, "truncated",
              replay_totals(replay)->is_truncated ||
                  capture_fact(&replay->capture, FACT_REACHED_SIZE_LIMIT));
    json_u64(&json, "calls", calls->profile->series.items[SERIES_CALLS].weight);
    json_bool(&json, "timed", calls->is_timed);
    if (calls->is_timed) {
        json_u64(&json, "hook_ns", capture_fact_number(&replay->capture, FACT_CALLS_HOOK_NS));
        json_bool(&json, "timeline_is_cut",
                  capture_fact(&replay->capture, FACT_CALLS_TIMELINE_CUT));
        quality_write_stacks(&json, &replay->quality, &replay->capture.modules);
    }
    json_strings(&json, "gaps", &calls->gaps);
    quality_write_remarks(&json, &replay->capture);
    json_array(&json, "functions");
    vec_each (function, &report->counted)
        write_function(&json, report, *function);
    json_end(&json);
    json_array(&json, "unpatched");
    vec_each (function, &report->unpatched) {
        begin_function(&json, report, *function);
        json_end(&json);
    }
    json_end(&json);
    json_end(&json);
}
