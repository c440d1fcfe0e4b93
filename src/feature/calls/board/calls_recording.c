#include "feature/calls/board/calls_recording.h"

#include "base/clock.h"
#include "feature/calls/board/call_process.h"
#include "record/agent/agent_recorder.h"

#define SHORTEST_PAUSE_NS (250 * NS_PER_MS)
#define LONGEST_PAUSE_NS (10 * NS_PER_S)
#define HEARTBEAT_NS (100 * NS_PER_MS)

enum {
    UPDATES_SO_FAR = 8, /* the pause between updates is this part of the time since the start */
};

static void add_facts(void *context, struct capture *capture)
{
    const struct call_recorder *recorder = context;
    AUTO_FREE struct buffer choice = {0};

    call_records_describe(capture, recorder->is_timed);
    vec_each (glob, recorder->globs)
        buffer_print(&choice, "%s%s", choice.size ? " " : "", *glob);
    if (choice.size)
        capture_add_fact(capture, FACT_CALLS_CHOICE, "%s", buffer_text(&choice));
}

static void leave(struct agent_recorder *recorder)
{
    struct error stuck = {0};
    bool is_frozen = agent_recorder_freeze(recorder, &stuck);

    if (!is_frozen)
        warning_print("the program keeps its patches, switched off, since %s", stuck.cause);
    agent_recorder_leave(recorder, is_frozen);
}

static int begin(void *context, const struct traced_recording *recording, struct error *err)
{
    struct agent_recorder *recorder = context;

    agent_writer_open(&recorder->writer, recording->source, recording->file);

    int status = agent_recorder_begin(recorder, recording->target, recording->child, err);

    if (status)
        leave(recorder);
    recorder->has_begun = !status;
    recorder->start_ns = clock_ns(CLOCK_MONOTONIC);
    ((struct call_recorder *)context)->update_due_ns = recorder->start_ns + SHORTEST_PAUSE_NS;
    return status;
}

static int step(void *context, struct recording_loop *loop, struct error *err)
{
    struct call_recorder *calls = context;
    struct agent_recorder *recorder = &calls->base;
    bool has_more_stops = tracer_poll(&recorder->tracer);
    uint64_t now = clock_ns(CLOCK_MONOTONIC);

    if (now >= calls->heartbeat_due_ns) {
        vec_each (each, &recorder->processes) {
            struct call_process *process = (struct call_process *)*each;

            call_process_write(process, CALL_TABLE(process, counters.silence), &(uint32_t){0},
                               sizeof(uint32_t));
            if (now >= calls->update_due_ns)
                call_process_flush(process);
        }
        if (now >= calls->update_due_ns)
            calls->update_due_ns =
                now + MIN(MAX((now - recorder->start_ns) / UPDATES_SO_FAR, SHORTEST_PAUSE_NS),
                          LONGEST_PAUSE_NS);
        calls->heartbeat_due_ns = now + HEARTBEAT_NS;
    }
    loop->step_due_ns = has_more_stops ? now : calls->heartbeat_due_ns;
    agent_recorder_check_end(recorder, loop);
    return agent_recorder_status(recorder, err);
}

static int end(void *context, struct error *err)
{
    struct call_recorder *recorder = context;

    leave(&recorder->base);
    for (size_t i = 0; recorder->has_function && i < recorder->globs->count; i++) {
        if (!recorder->matched[i])
            agent_writer_remark(&recorder->base.writer, "No function matches %s.",
                                recorder->globs->items[i]);
    }
    return agent_recorder_status(&recorder->base, err);
}

static int record(const void *context, struct error *err)
{
    static const struct tracing_ops tracing_ops = {begin, step, end};
    const struct invocation *call = context;
    struct calls_request *request = call->settings;
    AUTO_FREE bool *matched = memory_alloc(request->globs.count + 1, sizeof(*matched));
    struct call_recorder recorder = {.base = {.client = &call_client,
                                              .settings.check = request->is_timed ? CHECK_TIMES : 0,
                                              .writer.remark_key = FACT_CALLS_GAP},
                                     .globs = &request->globs,
                                     .matched = matched,
                                     .is_timed = request->is_timed};
    struct recording_style style = {.reader = "calls report",
                                    .context = &recorder,
                                    .add_facts = add_facts,
                                    .tracing = &tracing_ops};
    int status = recording_run(&request->recording.request, &style, call, err);

    if (status >= 0 && recorder.base.has_begun && !recorder.has_function) {
        status = error_set(err, ENOENT, "no function %s",
                           request->globs.count ? "matches -f" : "was found");
        error_remedy(err, "A function that is inlined has no calls. A stripped program has no "
                          "names: bring them with `perch-host remote --symbols DIR`.");
    }
    request->recording.is_written = recorder.base.has_begun && status >= 0;
    agent_recorder_free(&recorder.base);
    map_free(&recorder.listed);
    return status;
}

int calls_recording_run(const struct invocation *call, struct error *err)
{
    return agent_recording_run(call, false, record, err);
}
