#include "cli/board/heap_recording.h"

#include <stdio.h>

#include "base/clock.h"
#include "base/number.h"
#include "capture/finding.h"
#include "record/agent/agent_recorder.h"
#include "record/heap/heap_process.h"

#define SHORTEST_POLL_NS NS_PER_MS
#define LONGEST_POLL_NS (64 * NS_PER_MS)
#define SHORTEST_UPDATE_NS (10 * NS_PER_MS)
#define LONGEST_UPDATE_NS (320 * NS_PER_MS)
#define LARGEST_SAMPLE_INTERVAL (1024 * MIB)

enum {
    UPDATES_SO_FAR = 16, /* the pause between updates is this part of the time since the start */
};

static void add_facts(void *context, struct capture *capture)
{
    const struct agent_settings *settings = &((const struct heap_recorder *)context)->base.settings;

    heap_capture_describe(capture, settings->sample_interval);
    if (settings->check)
        capture_add_fact(capture, FACT_CHECK,
                         settings->check == CHECK_MEMORY ? "memory" : "threads");
}

static int check_custom_allocators(const struct allocators *allocators, struct error *err)
{
    const struct hooked_function *missing =
        vec_find(each, &allocators->functions, each->is_custom && !each->is_found);

    if (!missing)
        return 0;
    error_set(err, ENOENT, "the program has no function %s, which --allocator names",
              missing->name);
    return error_remedy(
        err, "Give the name as `nm` prints it. A function that is inlined or stripped has none.");
}

static void scan_all(struct heap_recorder *recorder, bool is_final)
{
    heap_processes_each (process, recorder) {
        if (heap_process_saw_all_calls(process))
            heap_threads_scan(process, is_final);
        heap_process_write(process);
    }
}

static void leave(struct heap_recorder *recorder, bool scans)
{
    struct error stuck = {0};
    bool is_frozen = agent_recorder_freeze(&recorder->base, &stuck);

    if (!is_frozen)
        agent_writer_remark(&recorder->base.writer, "there is no last leak scan, since %s",
                            stuck.cause);
    else if (scans)
        scan_all(recorder, true);
    agent_recorder_leave(&recorder->base, is_frozen);
}

static int begin(void *context, const struct traced_recording *recording, struct error *err)
{
    struct heap_recorder *recorder = context;

    agent_writer_open(&recorder->base.writer, recording->source, recording->file);
    recorder->base.start_ns = clock_ns(CLOCK_MONOTONIC);

    int status = agent_recorder_begin(&recorder->base, recording->target, recording->child, err);

    if (!status && recording->target->kind != TARGET_COMMAND)
        status = check_custom_allocators(&recorder->allocators, err);
    if (status)
        leave(recorder, false);
    recorder->base.has_begun = !status;
    return status;
}

static void take_snapshot(struct heap_recorder *recorder)
{
    struct error stuck = {0};
    uint64_t live = 0, leaked = 0;
    bool is_frozen = agent_recorder_freeze(&recorder->base, &stuck);

    if (is_frozen)
        scan_all(recorder, false);
    tracer_thaw(&recorder->base.tracer);
    heap_processes_each (process, recorder) {
        live += (uint64_t)process->values[PROCESS_LIVE_BYTES];
        leaked += (uint64_t)process->values[PROCESS_LEAKED_BYTES];
    }
    if (is_frozen)
        fprintf(stderr, "perch: snapshot after %s: %s bytes live, %s leaked\n",
                format_duration(clock_ns(CLOCK_MONOTONIC) - recorder->base.start_ns).text,
                format_count(live).text, format_count(leaked).text);
    else
        warning_print("there is no snapshot, since %s", stuck.cause);
}

static int step(void *context, struct recording_loop *loop, struct error *err)
{
    struct heap_recorder *recorder = context;
    bool has_more_stops = tracer_poll(&recorder->base.tracer);
    uint64_t now = clock_ns(CLOCK_MONOTONIC);
    bool is_update_due = now >= recorder->update_due_ns;

    if (loop->signal_events & SIGNAL_USER && recorder->base.settings.check != CHECK_THREADS)
        take_snapshot(recorder);
    if (is_update_due || now >= loop->step_due_ns) {
        uint32_t most_events = 0;

        heap_processes_each (process, recorder) {
            uint32_t tail = process->base.agent.settings.tail;

            heap_process_drain(process, false);
            most_events = MAX(most_events, process->base.agent.settings.tail - tail);
            if (is_update_due)
                heap_process_write(process);
        }

        /* Each poll should find the fullest ring about a quarter full. */
        if (most_events > AGENT_RING_SIZE / 4)
            recorder->poll_ns /= 2;
        else if (most_events < AGENT_RING_SIZE / 16 && !(loop->signal_events & SIGNAL_CHILD))
            recorder->poll_ns *= 2;
        recorder->poll_ns = MIN(MAX(recorder->poll_ns, SHORTEST_POLL_NS), LONGEST_POLL_NS);
        if (is_update_due)
            recorder->update_due_ns =
                now + MIN(MAX((now - recorder->base.start_ns) / UPDATES_SO_FAR, SHORTEST_UPDATE_NS),
                          LONGEST_UPDATE_NS);
        loop->step_due_ns = MIN(now + recorder->poll_ns, recorder->update_due_ns);
    }
    observers_call(recorder->observers, step, recorder, loop);
    if (has_more_stops)
        loop->step_due_ns = now;
    agent_recorder_check_end(&recorder->base, loop);
    return agent_recorder_status(&recorder->base, err);
}

static int end(void *context, struct error *err)
{
    struct heap_recorder *recorder = context;

    leave(recorder,
          !recorder->base.writer.status && !recorder->base.writer.source->is_short_of_memory);
    observers_call(recorder->observers, end, recorder);
    return agent_recorder_status(&recorder->base, err);
}

static int record(const void *context, struct error *err)
{
    static const struct tracing_ops tracing_ops = {begin, step, end};
    const struct invocation *call = context;
    struct heap_request *request = call->settings;
    struct heap_recorder *recorder =
        &(struct heap_recorder){.base = {.client = &heap_client,
                                         .settings = {.sample_interval = request->sample_interval,
                                                      .check = request->check}},
                                .observers = request->observers};
    struct recording_style style = {.reader = request->check ? "check report" : "heap report",
                                    .context = recorder,
                                    .add_facts = add_facts,
                                    .tracing = &tracing_ops};
    int status = allocators_init(&recorder->allocators, &request->allocators, err);

    for (struct heap_observer *const *each = request->observers; each && *each; each++) {
        for (size_t i = 0; i < (*each)->function_count; i++)
            allocators_add(&recorder->allocators, (*each)->functions[i]);
    }
    status = status ?: recording_run(&request->recording.request, &style, call, err);
    if (status >= 0 && recorder->base.has_begun)
        status = check_custom_allocators(&recorder->allocators, err) ?: status;
    if (status >= 0 && recorder->base.has_begun && !recorder->has_seen_allocator) {
        status =
            error_set(err, ENOEXEC, "no malloc was found in %s or what it ran", call->operands[0]);
        error_remedy(err, NO_MALLOC_REMEDY);
    }
    request->recording.is_written = recorder->base.has_begun && status >= 0;
    for (struct heap_observer *const *each = request->observers; each && *each; each++) {
        if (request->recording.is_written && (*each)->finish)
            status = (*each)->finish(*each, status);
    }
    allocators_free(&recorder->allocators);
    agent_recorder_free(&recorder->base);
    return status;
}

int heap_recording_run(const struct invocation *call, struct error *err)
{
    const struct heap_request *request = call->settings;

    if (request->sample_interval > LARGEST_SAMPLE_INTERVAL)
        return error_usage(err, "--sample is %s at most",
                           format_size(LARGEST_SAMPLE_INTERVAL).text);
    return agent_recording_run(call, request->check, record, err);
}
