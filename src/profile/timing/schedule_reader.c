/* Passes each record to the state machine of schedule_state.h, and its spans to the caller. */

#include "base/number.h"
#include "profile/timing/switch_records.h"
#include "profile/timing/traced_switches.h"
#include "record/waits/wait_sample.h"

static bool has_switch_records(const struct capture *capture)
{
    return vec_any(event, &capture->events, (*event)->attr.context_switch);
}

bool schedule_is_recorded(struct replay *replay)
{
    AUTO_FREE_WITH(sched_decoder_free) struct sched_decoder decoder = {.replay = replay};

    return sched_decoder_has(&decoder, SCHED_SWITCH) || has_switch_records(&replay->capture);
}

static void judge_span(void *context, void *item, bool is_sound)
{
    struct schedule *schedule = context;
    struct span *span = item;

    if (!is_sound && (span->kind == SPAN_SAMPLE || span->kind >= FIRST_CUSTOM_KIND))
        return;
    if (!is_sound && span->kind != SPAN_LOST_RUN) {
        schedule->totals.unsound_spans += span->thread->tid != 0;
        span->kind = span->kind == SPAN_RUNNING ? SPAN_LOST_RUN : SPAN_LOST_WAIT;
    }
    schedule->take(schedule->context, span);
}

static bool is_older_than(const char *release, unsigned long major, unsigned long minor)
{
    char *rest;
    unsigned long first = strtoul(release, &rest, 10);

    return *rest == '.' && (first == major ? strtoul(rest + 1, NULL, 10) < minor : first < major);
}

/* At the first record with a time, by when the recorder's facts have been read. */
static void begin(struct schedule *schedule)
{
    const struct capture *capture = &schedule->replay->capture;
    struct schedule_state *state = schedule->state = memory_alloc(1, sizeof(*state));

    state->guard = (struct gap_guard){
        .item_size = sizeof(struct span), .take = judge_span, .context = schedule};
    state->decoder.replay = schedule->replay;
    state->follows_records = has_switch_records(capture);
    state->records_tell_preemption =
        !is_older_than(capture_fact(capture, FACT_KERNEL) ?: "", 4, 17);
    schedule->totals.has_wakeups = sched_decoder_has(&state->decoder, SCHED_WAKE);
    schedule->totals.time.start =
        capture_fact_number(capture, FACT_START_NS) ?: schedule->replay->record.time;
    vec_each (event, &capture->events) {
        if (!state->clock_name &&
            (capture_event_is_clock(*event) || capture_event_is_cycles(*event)))
            state->clock_name = (*event)->name;
    }
    vec_each (fact, &capture->facts) {
        if (state->follows_records && strcmp(fact->key, FACT_FOLLOWED_THREAD) == 0)
            switch_records_assume(schedule, fact->value);
    }
}

static void add_wake_or_migration(struct schedule *schedule, const struct sched_event *event)
{
    const struct record *record = &schedule->replay->record;
    bool follows_records = schedule->state->follows_records;
    struct thread_state *running =
        follows_records ? NULL : traced_switches_running_thread(schedule, event);
    struct thread_state *task = follows_records
                                    ? switch_records_thread(schedule, event->task.kernel_tid)
                                    : traced_switches_thread(schedule, &event->task);

    /* Until the start, some CPUs' events may not have been switched on. */
    if (!task || record->time < schedule->totals.time.start)
        return;
    if (follows_records)
        thread_state_see_priority(task, event->task.priority);
    if (event->kind == SCHED_WAKE) {
        running = running ?: schedule_record_thread(schedule);
        thread_state_wake(schedule, task,
                          event->in_interrupt || !event->running_kernel_tid ? NULL : running);
    } else {
        struct span mark = thread_state_span(task, MARK_MIGRATION, record->time);

        mark.cpu = schedule_cpu(event->to_cpu);
        mark.other_cpu = schedule_cpu(event->from_cpu);
        schedule_put(schedule, mark, running);
    }
    if (event->kind == SCHED_MIGRATE || task->phase == PHASE_WOKEN)
        thread_state_migrate(task, schedule_cpu(event->to_cpu), record->time);
}

static void add_custom(struct schedule *schedule, const struct sched_event *event,
                       const struct thread_state *other)
{
    const struct record *record = &schedule->replay->record;
    struct thread_state *running = NULL;

    if (!schedule->describe || schedule_cpu(record->cpu) < 0)
        return;
    if (!schedule->state->follows_records)
        running = traced_switches_running_thread(schedule, event);
    else if (record->tid > 0)
        running = schedule_record_thread(schedule);
    if (!running)
        return;

    struct span mark = thread_state_span(running, MARK_WAKE, record->time);

    mark.cpu = schedule_cpu(record->cpu);
    mark.stack = NO_STACK;
    schedule->describe(schedule->context, event, &mark);
    if (mark.kind >= FIRST_CUSTOM_KIND)
        schedule_put(schedule, mark, other);
}

static void add_boost(struct schedule *schedule, const struct sched_event *event)
{
    struct thread_state *task = schedule->state->follows_records
                                    ? switch_records_thread(schedule, event->task.kernel_tid)
                                    : traced_switches_thread(schedule, &event->task);

    if (!task)
        return;
    own_priority_inherit(&task->own_priority, event->task.priority, event->new_priority);
    task->priority = event->new_priority;
    add_custom(schedule, event, task);
}

static void add_time_sample(struct schedule *schedule)
{
    const struct record *record = &schedule->replay->record;
    struct thread_state *state = schedule_record_thread(schedule);

    if (schedule->state->follows_records ? !switch_records_confirm_running(schedule, state)
                                         : state->phase != PHASE_RUNNING)
        return;

    struct span span = thread_state_span(state, SPAN_SAMPLE, record->time);

    span.time.start = MIN(MAX(span.time.start, state->sampled_until), record->time);
    span.stack = replay_stack(schedule->replay);
    state->sampled_until = record->time;
    schedule_put(schedule, span, NULL);
}

/* The recorder has read the stack of a thread that was asleep at the start. */
static void add_earlier_stack(struct schedule *schedule)
{
    struct thread_state *state = schedule_record_thread(schedule);
    struct wait_sample sample;

    if ((state->phase != PHASE_UNKNOWN && !state->is_assumed) ||
        !wait_sample_decode(&schedule->replay->record, &sample) || *sample.missing)
        return;
    state->state = sample.wait.state;
    state->stack = schedule_stack(schedule);
    thread_state_leave(state, schedule->totals.time.start);
    state->is_assumed = true;
}

static void add_sample(struct schedule *schedule, const struct record *record)
{
    struct schedule_state *state = schedule->state;
    const struct perf_event_attr *attr = &record->event->attr;
    struct sched_event event;

    sched_decode(&state->decoder, &event);
    if (event.running_kernel_tid > 0 && record->tid > 0 &&
        event.running_kernel_tid != record->tid) {
        state->is_in_container = true;
        map_put(&state->tid_by_kernel_tid, (uint32_t)event.running_kernel_tid)->number =
            (uint32_t)record->tid;
    }
    if (event.kind != SCHED_OTHER && schedule_cpu(record->cpu) < 0)
        return;
    if (event.kind == SCHED_OTHER)
        add_custom(schedule, &event, NULL);
    if (event.kind == SCHED_WAKE || event.kind == SCHED_MIGRATE)
        add_wake_or_migration(schedule, &event);
    else if (event.kind == SCHED_BOOST)
        add_boost(schedule, &event);
    else if (event.kind == SCHED_SWITCH && !state->follows_records)
        traced_switches_add(schedule, &event);
    else if (record->tid <= 0)
        return;
    else if (event.kind == SCHED_SWITCH ||
             (state->follows_records && attr->type == PERF_TYPE_SOFTWARE &&
              attr->config == PERF_COUNT_SW_CONTEXT_SWITCHES))
        switch_records_note_departure(schedule, &event);
    else if (state->follows_records && capture_event_is_stack_dump(record->event))
        add_earlier_stack(schedule);
    else if (schedule->wants_samples && state->clock_name &&
             strcmp(record->event->name, state->clock_name) == 0)
        add_time_sample(schedule);
}

static int take_record(void *context, struct error *err)
{
    struct schedule *schedule = context;
    const struct record *record = &schedule->replay->record;
    bool is_switch =
        record->type == PERF_RECORD_SWITCH || record->type == PERF_RECORD_SWITCH_CPU_WIDE;
    bool is_task = record->type == PERF_RECORD_FORK || record->type == PERF_RECORD_EXIT ||
                   record->type == PERF_RECORD_COMM;

    (void)err;
    if (!record->time || record->time == UINT64_MAX ||
        !(is_switch || is_task || record->type == PERF_RECORD_SAMPLE ||
          record->type == PERF_RECORD_LOST))
        return 0;
    if (!schedule->state)
        begin(schedule);
    schedule->state->last_time = MAX(schedule->state->last_time, record->time);
    gap_guard_see(&schedule->state->guard, record);
    if (record->type == PERF_RECORD_SAMPLE)
        add_sample(schedule, record);
    else if (schedule->state->follows_records && record->tid > 0 && is_switch)
        switch_records_add(schedule, record);
    else if (schedule->state->follows_records && record->tid > 0 && is_task)
        switch_records_add_task(schedule, record);
    return 0;
}

/*
 * Only the recorder knows until when every CPU's events were on. Without that, a thread that still
 * waits for a CPU may have got it unseen.
 */
static void end_spans(struct schedule *schedule)
{
    uint64_t stop = capture_fact_number(&schedule->replay->capture, FACT_STOP_NS);
    uint64_t end = MAX(stop ?: schedule->state->last_time, schedule->totals.time.start);
    bool has_boosts = sched_decoder_has(&schedule->state->decoder, SCHED_BOOST);

    schedule->totals.time.end = end;
    vec_each (state, &schedule->state->threads) {
        struct span run = thread_state_span(*state, SPAN_RUNNING, end);

        (*state)->thread.priority = own_priority_of(&(*state)->own_priority, has_boosts);
        run.is_open = true;
        if ((*state)->phase == PHASE_RUNNING && interval_length(run.time))
            schedule_put(schedule, run, NULL);
    }
    vec_each (state, &schedule->state->threads) {
        if ((*state)->phase == PHASE_BLOCKED || (stop && !(*state)->is_assumed))
            thread_state_end_wait(schedule, *state, end);
    }
    gap_guard_finish(&schedule->state->guard);
}

static int finish(void *context, struct error *err)
{
    struct schedule *schedule = context;
    const struct schedule_totals *totals = &schedule->totals;

    if (schedule->state)
        end_spans(schedule);
    if (totals->unmatched_switches * 3 <= totals->switches * 2 ||
        replay_totals(schedule->replay)->lost)
        return 0;
    error_set(err, ENODATA, "%s shows threads leaving the CPU, but seldom their return",
              schedule->replay->path);
    return error_remedy(err, "Record with `perch sched record`, or with `perch record --off-cpu`.");
}

void schedule_attach(struct schedule *schedule)
{
    replay_attach(schedule->replay, (struct replay_consumer){take_record, finish, schedule});
}

void schedule_free(struct schedule *schedule)
{
    struct schedule_state *state = schedule->state;

    if (!state)
        return;
    gap_guard_free(&state->guard);
    vec_free(&state->threads);
    map_free(&state->thread_by_key);
    intern_free(&state->names);
    arena_free(&state->arena);
    sched_decoder_free(&state->decoder);
    vec_free(&state->cpus);
    map_free(&state->tid_by_kernel_tid);
    free(state);
    schedule->state = NULL;
}

bool schedule_has_gap(const struct schedule *schedule, struct interval time)
{
    return !gap_guard_is_sound(&schedule->state->guard, time);
}

bool span_passes(const struct filter *filter, const struct replay *replay, const struct span *span,
                 struct interval *time)
{
    *time = span->time;
    return filter_takes_task(filter, span->thread->pid, span->thread->tid, span->comm, span->cpu) &&
           filter_cut_time(filter, replay_totals(replay)->first_time, &time->start, &time->end);
}

void schedule_warn_of_gaps(const struct schedule *schedule)
{
    const struct schedule_totals *totals = &schedule->totals;
    uint64_t lost = replay_totals(schedule->replay)->lost;

    if (lost)
        warning_print("%s events were lost, so the %s runs and waits around them are left out. "
                      "Record with larger rings (-m), or with -r 1.",
                      format_count(lost).text, format_count(totals->unsound_spans).text);
    else if (totals->unmatched_switches)
        warning_print(
            "in %s of %s switches, a thread left a CPU that it was not seen to get. The "
            "runs and waits around them are left out; `perch sched record` takes every switch.",
            format_count(totals->unmatched_switches).text, format_count(totals->switches).text);
}
