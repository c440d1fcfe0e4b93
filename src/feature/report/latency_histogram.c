#include "feature/report/latency_histogram.h"

#include "base/text.h"
#include "view/durations.h"
#include "view/phrases.h"

enum {
    SCHEMA = 1
};

static const char *event_name(const struct probed_calls *calls,
                              const struct function_latency *latency)
{
    return calls->replay->capture.events.items[latency - calls->by_entry_event.items]->name;
}

static void print_times(const struct function_latency *latency, const char *prefix, FILE *out)
{
    const struct distribution *durations = &latency->durations;

    fprintf(out, "%s  least %s, median %s, average %s, p99 %s, most %s (thread %d at %s s)\n",
            prefix, format_duration(durations->least).text,
            format_duration(distribution_percentile(durations, 50)).text,
            format_duration(distribution_mean(durations)).text,
            format_duration(distribution_percentile(durations, 99)).text,
            format_duration(durations->most).text, latency->slowest.tid,
            format_timestamp(latency->slowest.time.start).text);
    print_duration_histogram(durations, "Calls", prefix, out);
}

static void print_unfinished(const struct function_latency *latency, const char *prefix, FILE *out)
{
    if (latency->unfinished > latency->lost_tail_calls)
        fprintf(out,
                "%s  %s unfinished: left by an exception, a longjmp or the thread's end, or still "
                "running\n",
                prefix, format_count(latency->unfinished - latency->lost_tail_calls).text);
    if (latency->lost_tail_calls)
        fprintf(out,
                "%s  %s unfinished: left by a tail call whose return was not seen. Probe the "
                "callee, or build with -fno-optimize-sibling-calls.\n",
                prefix, format_count(latency->lost_tail_calls).text);
}

void latency_histograms_print(const struct probed_calls *calls, const char *prefix, FILE *out)
{
    vec_each (latency, &calls->by_entry_event) {
        const struct distribution *durations = &latency->durations;

        if (!durations->count && !latency->unfinished)
            continue;
        text_print_line(out, "%sLatency of %s: %s, %s in all", prefix, event_name(calls, latency),
                        format_counted(durations->count, "call").text,
                        format_duration(durations->total).text);
        if (durations->count)
            print_times(latency, prefix, out);
        print_unfinished(latency, prefix, out);
        fprintf(out, "%.1s\n", prefix);
    }
    if (calls->pairer.unsound_count)
        fprintf(out, "%s%s calls are left out, because events were lost during them.\n", prefix,
                format_count(calls->pairer.unsound_count).text);
}

static void write_function(struct json *json, const char *name,
                           const struct function_latency *latency)
{
    const struct distribution *durations = &latency->durations;

    json_object(json, NULL);
    json_string(json, "event", name);
    json_u64(json, "calls", durations->count);
    json_u64(json, "unfinished", latency->unfinished);
    json_u64(json, "unfinished_tail_calls", latency->lost_tail_calls);
    json_milliseconds(json, "total_ms", durations->total);
    json_duration_figures(json, durations);
    json_duration_histogram(json, durations, "calls");
    json_end(json);
}

void latency_histograms_write_json(const struct probed_calls *calls, FILE *out)
{
    struct json json;

    json_begin_document(&json, out, SCHEMA);
    json_u64(&json, "lost", replay_totals(calls->replay)->lost);
    json_array(&json, "functions");
    vec_each (latency, &calls->by_entry_event) {
        if (latency->durations.count || latency->unfinished)
            write_function(&json, event_name(calls, latency), latency);
    }
    json_end(&json);
    json_end(&json);
}
