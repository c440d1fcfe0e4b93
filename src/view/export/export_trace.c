#include "view/export/export.h"

#include "profile/timing/caller.h"
#include "profile/timing/probed_calls.h"
#include "profile/timing/schedule.h"
#include "view/phrases.h"
#include "view/tracepoint/trace_text.h"

/*
 * The slices of a track have to nest. So the CPUs are threads of a made-up process, and a thread's
 * probed calls get a made-up thread beside it, with ids that no task can have.
 */
enum {
    FIRST_MADE_UP_ID = 1 << 23,
    CPUS_PID = FIRST_MADE_UP_ID,
    CALLS_TID_SHIFT = 2 * FIRST_MADE_UP_ID,
};

struct track {
    int32_t pid;
    int32_t tid;
};

struct timeline {
    struct replay *replay;
    struct filter *filter;
    bool has_schedule;
    bool is_of_calls;
    struct json json;
    struct sched_decoder decoder;
    struct map names; /* by track: its latest name */
    struct intern strings;
    uint64_t flow_count;
    VEC(struct span) last_wakes; /* by thread, until it runs */
    frame_vec frames;
};

static struct track named_track(struct timeline *timeline, int32_t pid, int32_t tid,
                                const char *name)
{
    uint32_t id = intern_string(&timeline->strings, name);

    map_put(&timeline->names, map_pair((uint32_t)pid, (uint32_t)tid))->pointer =
        (void *)intern_get(&timeline->strings, id);
    return (struct track){pid, tid};
}

static struct track thread_track(struct timeline *timeline, int32_t pid, int32_t tid,
                                 const char *comm)
{
    return named_track(timeline, pid > 0 ? pid : tid, tid, comm);
}

static struct track cpu_track(struct timeline *timeline, int cpu)
{
    return named_track(timeline, CPUS_PID, CPUS_PID + 1 + cpu, format_short("CPU %d", cpu).text);
}

/* The caller ends the object. `time` is in nanoseconds, and is written in microseconds. */
static void begin_event(struct timeline *timeline, const char *phase, const char *category,
                        const char *name, struct track track, uint64_t time)
{
    struct json *json = &timeline->json;

    json_object(json, NULL);
    json_string(json, "ph", phase);
    json_string(json, "cat", category);
    json_string(json, "name", name);
    json_i64(json, "pid", track.pid);
    json_i64(json, "tid", track.tid);
    json_thousandths(json, "ts", time);
}

/* Leaves "args" open, for end_with_arguments. */
static void begin_slice(struct timeline *timeline, const char *category, const char *name,
                        struct track track, struct interval time)
{
    begin_event(timeline, "X", category, name, track, time.start);
    json_thousandths(&timeline->json, "dur", interval_length(time));
    json_object(&timeline->json, "args");
}

static void begin_instant(struct timeline *timeline, const char *category, const char *name,
                          struct track track, uint64_t time)
{
    begin_event(timeline, "i", category, name, track, time);
    json_string(&timeline->json, "s", "t");
    json_object(&timeline->json, "args");
}

static void end_with_arguments(struct timeline *timeline)
{
    json_end(&timeline->json);
    json_end(&timeline->json);
}

static void write_stack(struct timeline *timeline, uint32_t stack)
{
    struct stack_table *stacks = &timeline->replay->stacks;

    if (stack == NO_STACK)
        return;
    stack_table_expand(stacks, stack, &timeline->frames);
    json_frame_names(&timeline->json, stacks, &timeline->frames, 0);
}

static const char *state_name(const struct span *span)
{
    switch (span->kind) {
    case SPAN_RUNNING:
        return "Running";
    case SPAN_WOKEN:
        return "Runnable";
    case SPAN_PREEMPTED:
        return "Preempted";
    case SPAN_BLOCKED:
        return span->state == 'D' ? "Uninterruptible" : "Blocked";
    default:
        return "Events lost";
    }
}

/*
 * An arrow, from the wake-up to the run that follows. Perfetto binds each end to the slice that it
 * read last on that track, and reads events of one time in the file's order. So the wake-up gets
 * an instant of its own, and the run's slice must be written before this.
 */
static void write_flow(struct timeline *timeline, const struct span *wake, struct track woken,
                       uint64_t run_start)
{
    struct track waker =
        thread_track(timeline, wake->other->pid, wake->other->tid, wake->other_comm);

    begin_instant(timeline, "sched", "Wake-up", waker, wake->time.start);
    json_id(&timeline->json, "woken_tid", woken.tid);
    end_with_arguments(timeline);
    begin_event(timeline, "s", "wakeup", "wakeup", waker, wake->time.start);
    json_u64(&timeline->json, "id", ++timeline->flow_count);
    json_end(&timeline->json);
    begin_event(timeline, "f", "wakeup", "wakeup", woken, run_start);
    json_u64(&timeline->json, "id", timeline->flow_count);
    json_string(&timeline->json, "bp", "e"); /* the enclosing slice, not the next one */
    json_end(&timeline->json);
}

static void write_run(struct timeline *timeline, const struct span *run, struct interval time)
{
    if (run->cpu < 0)
        return;
    begin_slice(timeline, "cpu", run->comm, cpu_track(timeline, run->cpu), time);
    json_id(&timeline->json, "pid", run->thread->pid);
    json_id(&timeline->json, "tid", run->thread->tid);
    json_string(&timeline->json, "priority", format_priority(run->priority).text);
    end_with_arguments(timeline);
}

static void take_span(void *context, const struct span *span)
{
    struct timeline *timeline = context;
    struct interval time;

    if (span->thread->tid <= 0 || span->kind == MARK_SWITCH ||
        !span_passes(timeline->filter, timeline->replay, span, &time))
        return;
    vec_extend(&timeline->last_wakes, (size_t)span->thread->index + 1);

    struct span *wake = &timeline->last_wakes.items[span->thread->index];
    struct track track = thread_track(timeline, span->thread->pid, span->thread->tid, span->comm);

    if (span->kind == MARK_WAKE) {
        *wake = *span;
        return;
    }
    if (span->kind == MARK_MIGRATION) {
        begin_instant(timeline, "sched", "Migration", track, time.start);
        json_id(&timeline->json, "from_cpu", span->other_cpu);
        json_id(&timeline->json, "to_cpu", span->cpu);
        end_with_arguments(timeline);
        return;
    }
    if (!interval_length(time))
        return;
    if (span->kind == SPAN_RUNNING)
        write_run(timeline, span, time);
    begin_slice(timeline, "state", state_name(span), track, time);
    json_id(&timeline->json, "cpu", span->cpu);
    if (span->kind == SPAN_BLOCKED && (span->other || span->by_interrupt))
        json_string(&timeline->json, "woken_by", span->other ? span->other_comm : "an interrupt");
    if (span->kind == SPAN_BLOCKED || span->kind == SPAN_PREEMPTED)
        write_stack(timeline, span->stack);
    end_with_arguments(timeline);
    if (span->kind == SPAN_RUNNING && wake->other && wake->time.start <= time.start)
        write_flow(timeline, wake, track, time.start);
    if (span->kind != SPAN_BLOCKED && span->kind != SPAN_WOKEN)
        *wake = (struct span){0};
}

static void take_call(void *context, const struct probed_call *call)
{
    struct timeline *timeline = context;
    int32_t tid = (call->tid & (FIRST_MADE_UP_ID - 1)) + CALLS_TID_SHIFT;
    struct track track =
        named_track(timeline, MAX(call->pid, 0), tid, format_short("calls in %d", call->tid).text);
    begin_slice(timeline, "call", timeline->replay->capture.events.items[call->entry_event]->name,
                track, call->time);
    end_with_arguments(timeline);
}

/* False for auxiliary events, and for the scheduler events that the slices already show. */
static bool is_worth_showing(struct timeline *timeline)
{
    const struct replay *replay = timeline->replay;
    uint64_t first_auxiliary = capture_fact_number(&replay->capture, FACT_FIRST_AUXILIARY_EVENT);
    struct sched_event event;

    sched_decode(&timeline->decoder, &event);
    if (timeline->has_schedule && event.kind != SCHED_OTHER)
        return false;
    return !first_auxiliary || replay->record.event->index < first_auxiliary;
}

/* A tracepoint's instant is named after its event; any other sample's, after its function. */
static void write_sample(struct timeline *timeline)
{
    struct replay *replay = timeline->replay;
    const struct record *sample = &replay->record;
    const struct trace_format *format = trace_format_of(&replay->formats, sample->event);

    if (!replay_passes(replay, timeline->filter))
        return;

    uint32_t stack = replay_stack(replay);

    if (!filter_takes_stack(timeline->filter, &replay->stacks, stack))
        return;
    stack_table_expand(&replay->stacks, stack, &timeline->frames);

    struct track track =
        sample->tid > 0 ? thread_track(timeline, sample->pid, sample->tid, replay->thread->comm)
                        : cpu_track(timeline, MIN(MAX(sample->cpu, 0), CPU_LIST_LIMIT));

    begin_instant(timeline, sample->event->name,
                  format ? sample->event->name : caller_name(&replay->stacks, &timeline->frames, 0),
                  track, sample->time);
    if (format)
        trace_fields_write_json(format, sample, &timeline->json);
    if (timeline->frames.count > 1)
        write_stack(timeline, stack);
    end_with_arguments(timeline);
}

/* A slow call gets an instant with its stack, even if it came after the timeline was cut. */
static void write_timed_calls(struct timeline *timeline, enum call_event event)
{
    struct replay *replay = timeline->replay;
    const struct record *record = &replay->record;
    struct cursor raw = cursor_over(record->sample.raw, record->sample.raw_size);

    if (!filter_takes_task(timeline->filter, record->pid, record->tid, replay->thread->comm, -1))
        return;

    struct track track = thread_track(timeline, record->pid, record->tid, replay->thread->comm);
    uint64_t first_time =
        capture_fact_number(&replay->capture, FACT_START_NS) ?: replay_totals(replay)->first_time;

    for (struct call_span span = {0}; call_span_decode(&raw, &span);) {
        struct interval time = {span.start, span.start + MIN(span.duration, ~span.start)};
        struct call_frame entry = {.address = span.function};
        uint32_t stack = stack_table_add(&replay->stacks, replay->thread,
                                         &(struct call_stack){&entry, 1, STACK_NOT_RECORDED});
        uint32_t function = stack_table_outer_function(
            &replay->stacks, stack_table_get(&replay->stacks, stack).sites[0]);
        const char *name = replay->stacks.functions.items[function].name;

        if (!filter_cut_time(timeline->filter, first_time, &time.start, &time.end) ||
            !filter_takes_stack(timeline->filter, &replay->stacks, stack))
            continue;
        if (event == CALL_TIMELINE) {
            begin_slice(timeline, "call", name, track, time);
        } else {
            begin_instant(timeline, "slow_call", name, track, time.start);
            json_u64(&timeline->json, "duration_ns", span.duration);
            write_stack(timeline, replay_stack(replay));
        }
        end_with_arguments(timeline);
    }
}

static void warn_of_missing_calls(const struct capture *capture)
{
    if (capture_fact(capture, FACT_CALLS_TIMELINE_CUT))
        warning_print("the timeline has only the first calls, and marks for the slowest: for more "
                      "of the run, choose fewer functions with `perch calls --time -f GLOB`");
    vec_each (fact, &capture->facts) {
        if (strcmp(fact->key, FACT_CALLS_GAP) == 0)
            warning_print("%s", fact->value);
    }
}

static void write_name(struct timeline *timeline, const char *kind, struct track track,
                       const char *name)
{
    begin_event(timeline, "M", "__metadata", kind, track, 0);
    json_object(&timeline->json, "args");
    json_string(&timeline->json, "name", name);
    end_with_arguments(timeline);
}

static void write_names(struct timeline *timeline)
{
    bool has_cpus = false;

    map_each (entry, &timeline->names) {
        struct track track = {(int32_t)(entry->key >> 32), (int32_t)entry->key};

        has_cpus |= track.pid == CPUS_PID;
        write_name(timeline, "thread_name", track, entry->pointer);
        if (track.pid == track.tid)
            write_name(timeline, "process_name", track, entry->pointer);
    }
    if (has_cpus)
        write_name(timeline, "process_name", (struct track){CPUS_PID, CPUS_PID}, "CPUs");
}

static int take_record(void *context, struct error *err)
{
    struct timeline *timeline = context;
    const struct record *record = &timeline->replay->record;
    enum call_event event = timeline->is_of_calls ? call_event_of(record) : CALL_EVENT_COUNT;

    (void)err;
    if (event == CALL_SLOW || event == CALL_TIMELINE)
        write_timed_calls(timeline, event);
    else if (!timeline->is_of_calls && record->type == PERF_RECORD_SAMPLE &&
             is_worth_showing(timeline))
        write_sample(timeline);
    return 0;
}

int export_trace(struct replay *replay, struct filter *filter, FILE *out, struct error *err)
{
    struct timeline timeline = {.replay = replay,
                                .filter = filter,
                                .has_schedule = schedule_is_recorded(replay),
                                .is_of_calls = capture_is_of_calls(&replay->capture),
                                .json = {.out = out, .compact = true},
                                .decoder.replay = replay};
    struct schedule schedule = {
        .replay = replay, .take = take_span, .context = &timeline, .wants_stacks = true};
    struct probed_calls calls = {
        .replay = replay, .filter = filter, .take = take_call, .context = &timeline};

    replay->stacks.wants_inlines &= !timeline.is_of_calls;
    json_object(&timeline.json, NULL);
    json_array(&timeline.json, "traceEvents");
    probed_calls_attach(&calls);
    if (timeline.has_schedule)
        schedule_attach(&schedule);
    replay_attach(replay, (struct replay_consumer){take_record, NULL, &timeline});

    int status = replay_run(replay, err);

    write_names(&timeline);
    json_end(&timeline.json);
    json_string(&timeline.json, "displayTimeUnit", "ns");
    json_end(&timeline.json);
    if (!status)
        schedule_warn_of_gaps(&schedule);
    warn_of_missing_calls(&replay->capture);
    replay_warn_if_cut(replay);
    probed_calls_free(&calls);
    schedule_free(&schedule);
    sched_decoder_free(&timeline.decoder);
    map_free(&timeline.names);
    intern_free(&timeline.strings);
    vec_free(&timeline.last_wakes);
    vec_free(&timeline.frames);
    return status;
}
