#include "analysis/schedule.h"

#include <errno.h>
#include <sys/param.h>

#include "analysis/thread_states.h"
#include "base/number.h"
#include "base/text.h"

struct cpu_state {
    struct thread_state *running; /* NULL while unknown */
    uint64_t since;
    bool has_switched;
};

struct schedule_state {
    struct thread_states threads;
    struct sched_decoder decoder;
    VEC(struct cpu_state) cpus;

    bool follows_records;
    bool records_tell_preemption;
    const char *clock_name; /* of the event whose samples stand for time on a CPU, or NULL */
    uint64_t last_time;

    struct map tid_by_kernel_tid;
    bool is_in_container;
};

static bool has_switch_records(const struct capture *capture)
{
    vec_each (event, &capture->events) {
        if ((*event)->attr.context_switch)
            return true;
    }
    return false;
}

bool schedule_is_recorded(struct replay *replay)
{
    struct sched_decoder decoder = {.replay = replay};
    bool has_tracepoint = sched_decoder_has(&decoder, SCHED_SWITCH);

    sched_decoder_free(&decoder);
    return has_tracepoint || has_switch_records(&replay->capture);
}

static void judge_span(void *context, void *item, bool is_sound)
{
    struct schedule *schedule = context;
    struct span *span = item;

    if (!is_sound && span->kind == SPAN_SAMPLE)
        return;
    if (!is_sound && span->kind != SPAN_LOST_RUN) {
        schedule->totals.unsound_spans += span->thread->tid != 0;
        span->kind = span->kind == SPAN_RUNNING ? SPAN_LOST_RUN : SPAN_LOST_WAIT;
    }
    schedule->take(schedule->context, span);
}

static bool stands_for_time(const struct capture_event *event)
{
    return capture_event_is_clock(event) ||
           (event->attr.type == PERF_TYPE_HARDWARE &&
            (uint32_t)event->attr.config == PERF_COUNT_HW_CPU_CYCLES) ||
           (event->canonical && strcmp(event->canonical, "cpu_cycles") == 0);
}

static bool is_older_than(const char *release, unsigned long major, unsigned long minor)
{
    char *rest;
    unsigned long first = strtoul(release, &rest, 10);

    return *rest == '.' && (first == major ? strtoul(rest + 1, NULL, 10) < minor : first < major);
}

static void name_from_machine(struct schedule *schedule, struct thread_state *state)
{
    const struct thread *known =
        map_get(&schedule->replay->machine.threads, (uint32_t)state->thread.tid);

    if (!known)
        return;
    thread_state_name(&schedule->state->threads, state, known->comm);
    state->thread.pid = known->pid;
}

/* The fact is "TID STATE". */
static void assume_thread(struct schedule *schedule, const char *fact)
{
    char *rest;
    int32_t tid = (int32_t)strtol(fact, &rest, 10);

    if (tid <= 0 || rest[0] != ' ' || strchr("XZ", rest[1]))
        return;

    struct thread_state *state = thread_state_of(&schedule->state->threads, tid, 0);

    name_from_machine(schedule, state);
    state->state = rest[1];
    thread_state_leave(state, schedule->totals.time.start);
    state->is_assumed = true;
}

/* At the first record with a time, by when the recorder's facts have been read. */
static void begin(struct schedule *schedule)
{
    const struct capture *capture = &schedule->replay->capture;
    struct schedule_state *state = schedule->state = memory_alloc(1, sizeof(*state));

    state->threads.guard = (struct gap_guard){
        .item_size = sizeof(struct span), .take = judge_span, .context = schedule};
    state->decoder.replay = schedule->replay;
    state->follows_records = has_switch_records(capture);
    state->records_tell_preemption =
        !is_older_than(capture_fact(capture, FACT_KERNEL) ?: "", 4, 17);
    schedule->totals.has_wakeups = sched_decoder_has(&state->decoder, SCHED_WAKE);
    schedule->totals.time.start =
        capture_fact_number(capture, FACT_START_NS) ?: schedule->replay->record.time;
    vec_each (event, &capture->events) {
        if (!state->clock_name && stands_for_time(*event))
            state->clock_name = (*event)->name;
    }
    vec_each (fact, &capture->facts) {
        if (state->follows_records && strcmp(fact->key, FACT_FOLLOWED_THREAD) == 0)
            assume_thread(schedule, fact->value);
    }
}

static void put(struct schedule *schedule, struct span span)
{
    gap_guard_put(&schedule->state->threads.guard, &span);
}

static uint32_t take_stack(struct schedule *schedule)
{
    uint64_t fields = schedule->replay->record.event->attr.sample_type;

    if (!schedule->wants_stacks || !(fields & (PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER)))
        return NO_STACK;
    return replay_stack(schedule->replay);
}

static int16_t cpu_of(int32_t cpu)
{
    return (int16_t)(cpu >= 0 && cpu < CPU_LIST_LIMIT ? cpu : -1);
}

static void put_switch_mark(struct schedule *schedule, const struct thread_state *next,
                            const struct thread_state *previous)
{
    const struct record *record = &schedule->replay->record;
    struct span mark = thread_state_span(next, MARK_SWITCH, record->time);

    mark.cpu = cpu_of(record->cpu);
    mark.other_cpu = next->last_run_cpu;
    mark.other = previous ? &previous->thread : NULL;
    mark.other_comm = previous ? previous->thread.comm : NULL;
    put(schedule, mark);
}

/* The thread in which the current record happened, by the id that records give. */
static struct thread_state *record_thread(struct schedule *schedule)
{
    const struct record *record = &schedule->replay->record;
    struct thread_state *state =
        thread_state_of(&schedule->state->threads, record->tid, record->cpu);

    name_from_machine(schedule, state);
    return state;
}

/* A thread whose first event shows it on a CPU has been there since the start, or its exec. */
static bool confirm_running(struct schedule *schedule, struct thread_state *state)
{
    if (state->phase == PHASE_UNKNOWN || state->is_assumed) {
        state->phase = PHASE_UNKNOWN;
        thread_state_run(&schedule->state->threads, state, cpu_of(schedule->replay->record.cpu),
                         state->born ?: schedule->totals.time.start);
    }
    return state->phase == PHASE_RUNNING;
}

static void add_switch_record(struct schedule *schedule, const struct record *record)
{
    struct thread_state *state = record_thread(schedule);

    if (state->phase == PHASE_GONE)
        return;
    if (!(record->misc & PERF_RECORD_MISC_SWITCH_OUT)) {
        if (state->phase == PHASE_UNKNOWN && state->born) {
            state->phase = PHASE_WOKEN;
            state->since = state->queued_since = state->born;
        }
        put_switch_mark(schedule, state, NULL);
        thread_state_run(&schedule->state->threads, state, cpu_of(record->cpu), record->time);
        return;
    }

    bool is_matched = confirm_running(schedule, state);

    if (record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT && state->state == STATE_UNKNOWN)
        state->state = 'R';
    else if (schedule->state->records_tell_preemption && state->state == STATE_UNKNOWN)
        state->state = 'S';
    schedule->totals.switches++;
    schedule->totals.unmatched_switches += !is_matched;
    put(schedule,
        thread_state_span(state, is_matched ? SPAN_RUNNING : SPAN_LOST_RUN, record->time));
    thread_state_leave(state, record->time);
}

static void add_task_record(struct schedule *schedule, const struct record *record)
{
    struct thread_states *threads = &schedule->state->threads;
    struct thread_state *state = map_get(&threads->by_key, (uint32_t)record->tid);
    bool is_exec = record->type == PERF_RECORD_COMM && record->misc & PERF_RECORD_MISC_COMM_EXEC;

    if (record->type == PERF_RECORD_EXIT && state) {
        if (state->phase == PHASE_RUNNING)
            put(schedule, thread_state_span(state, SPAN_RUNNING, record->time));
        state->phase = PHASE_GONE;
        state->is_assumed = false;
    } else if (record->type == PERF_RECORD_FORK ||
               (is_exec &&
                (!state || state->phase == PHASE_GONE || state->phase == PHASE_UNKNOWN))) {
        thread_state_renew(threads, record->tid)->born = record->time;
    }
}

static struct thread_state *party_thread(struct schedule *schedule, const struct sched_party *party)
{
    struct schedule_state *state = schedule->state;
    struct thread_state *found =
        thread_state_of(&state->threads, party->kernel_tid, schedule->replay->record.cpu);

    if (found->phase == PHASE_GONE && party->kernel_tid)
        found = thread_state_renew(&state->threads, party->kernel_tid);
    if (found->thread.pid == -1)
        name_from_machine(schedule, found);
    thread_state_name(&state->threads, found, party->comm);
    found->priority = party->priority;
    return found;
}

static struct cpu_state *current_cpu(struct schedule *schedule)
{
    size_t cpu = (size_t)schedule->replay->record.cpu;

    vec_extend(&schedule->state->cpus, cpu + 1);
    return &schedule->state->cpus.items[cpu];
}

static void add_traced_switch(struct schedule *schedule, const struct sched_event *event)
{
    const struct record *record = &schedule->replay->record;
    struct cpu_state *cpu = current_cpu(schedule);
    struct thread_state *previous = party_thread(schedule, &event->subject);
    struct thread_state *next = party_thread(schedule, &event->next);
    bool is_matched = cpu->has_switched ? cpu->running == previous && previous->cpu == record->cpu
                                        : previous->last_run_cpu == -1;

    if (cpu->running && cpu->running != previous && cpu->running->phase == PHASE_RUNNING &&
        cpu->running->cpu == record->cpu)
        cpu->running->phase = PHASE_UNKNOWN;
    if (record->pid > 0 && record->tid == previous->thread.tid)
        previous->thread.pid = record->pid;
    previous->since = cpu->has_switched ? cpu->since : schedule->totals.time.start;
    previous->cpu = previous->last_run_cpu = (int16_t)record->cpu;
    previous->state = event->state;
    previous->stack = previous->thread.tid ? take_stack(schedule) : NO_STACK;

    struct span run =
        thread_state_span(previous, is_matched ? SPAN_RUNNING : SPAN_LOST_RUN, record->time);

    run.other = &next->thread;
    run.other_comm = next->thread.comm;
    put(schedule, run);
    schedule->totals.switches++;
    schedule->totals.unmatched_switches += !is_matched;
    thread_state_leave(previous, record->time);
    put_switch_mark(schedule, next, previous);
    thread_state_run(&schedule->state->threads, next, record->cpu, record->time);
    *cpu = (struct cpu_state){next, record->time, true};
}

/* A CPU may never switch, as under a real-time thread that spins. Its other events tell who ran. */
static struct thread_state *traced_running_thread(struct schedule *schedule,
                                                  const struct sched_event *event)
{
    struct cpu_state *cpu = current_cpu(schedule);
    int32_t cpu_number = schedule->replay->record.cpu;
    struct thread_state *running =
        thread_state_of(&schedule->state->threads, event->running_kernel_tid, cpu_number);

    if (!*running->thread.comm)
        name_from_machine(schedule, running);
    if (!cpu->running && running->phase == PHASE_UNKNOWN) {
        cpu->running = running;
        running->phase = PHASE_RUNNING;
        running->since = schedule->totals.time.start;
        running->cpu = (int16_t)cpu_number;
    }
    return running;
}

/* NULL unless the records follow it. */
static struct thread_state *followed_thread(struct schedule *schedule, int32_t kernel_tid)
{
    struct schedule_state *state = schedule->state;
    const struct map_entry *alias = map_find(&state->tid_by_kernel_tid, (uint32_t)kernel_tid);
    struct thread_state *found = NULL;

    if (alias || !state->is_in_container)
        found = map_get(&state->threads.by_key, alias ? alias->number : (uint32_t)kernel_tid);
    return found && found->phase != PHASE_UNKNOWN && found->phase != PHASE_GONE ? found : NULL;
}

static void add_wake_or_migration(struct schedule *schedule, const struct sched_event *event)
{
    const struct record *record = &schedule->replay->record;
    bool follows_records = schedule->state->follows_records;
    struct thread_state *running = follows_records ? NULL : traced_running_thread(schedule, event);
    struct thread_state *subject = follows_records
                                       ? followed_thread(schedule, event->subject.kernel_tid)
                                       : party_thread(schedule, &event->subject);

    /* Until the start, some CPUs' events may not have been switched on. */
    if (!subject || record->time < schedule->totals.time.start)
        return;
    subject->priority = event->subject.priority;
    if (event->kind == SCHED_WAKE) {
        running = running ?: record_thread(schedule);
        thread_state_wake(&schedule->state->threads, subject,
                          event->in_interrupt || !event->running_kernel_tid ? NULL : running,
                          record->cpu, record->time);
    } else {
        struct span mark = thread_state_span(subject, MARK_MIGRATION, record->time);

        mark.cpu = cpu_of(event->to_cpu);
        mark.other_cpu = cpu_of(event->from_cpu);
        mark.other = running ? &running->thread : NULL;
        mark.other_comm = running ? running->thread.comm : NULL;
        put(schedule, mark);
    }
    if (event->kind == SCHED_MIGRATE || subject->phase == PHASE_WOKEN)
        thread_state_migrate(subject, cpu_of(event->to_cpu), record->time);
}

static void add_time_sample(struct schedule *schedule)
{
    const struct record *record = &schedule->replay->record;
    struct thread_state *state = record_thread(schedule);

    if (schedule->state->follows_records ? !confirm_running(schedule, state)
                                         : state->phase != PHASE_RUNNING)
        return;

    struct span span = thread_state_span(state, SPAN_SAMPLE, record->time);

    span.time.start = MIN(MAX(span.time.start, state->sampled_until), record->time);
    span.stack = replay_stack(schedule->replay);
    state->sampled_until = record->time;
    put(schedule, span);
}

/* It comes just before the record of the switch. */
static void note_departure(struct schedule *schedule, const struct sched_event *event)
{
    struct thread_state *state = record_thread(schedule);

    confirm_running(schedule, state);
    state->stack = take_stack(schedule);
    if (event->kind == SCHED_SWITCH) {
        state->state = event->state;
        state->priority = event->subject.priority;
    }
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
    if (event.kind != SCHED_OTHER && cpu_of(record->cpu) < 0)
        return;
    if (event.kind == SCHED_WAKE || event.kind == SCHED_MIGRATE)
        add_wake_or_migration(schedule, &event);
    else if (event.kind == SCHED_SWITCH && !state->follows_records)
        add_traced_switch(schedule, &event);
    else if (record->tid <= 0)
        return;
    else if (event.kind == SCHED_SWITCH ||
             (state->follows_records && attr->type == PERF_TYPE_SOFTWARE &&
              attr->config == PERF_COUNT_SW_CONTEXT_SWITCHES))
        note_departure(schedule, &event);
    else if (schedule->wants_samples && state->clock_name &&
             strcmp(record->event->name, state->clock_name) == 0)
        add_time_sample(schedule);
}

void schedule_add(struct schedule *schedule)
{
    const struct record *record = &schedule->replay->record;
    bool is_switch =
        record->type == PERF_RECORD_SWITCH || record->type == PERF_RECORD_SWITCH_CPU_WIDE;
    bool is_task = record->type == PERF_RECORD_FORK || record->type == PERF_RECORD_EXIT ||
                   record->type == PERF_RECORD_COMM;

    if (!record->time || record->time == UINT64_MAX ||
        !(is_switch || is_task || record->type == PERF_RECORD_SAMPLE ||
          record->type == PERF_RECORD_LOST))
        return;
    if (!schedule->state)
        begin(schedule);
    schedule->state->last_time = MAX(schedule->state->last_time, record->time);
    gap_guard_see(&schedule->state->threads.guard, record);
    if (record->type == PERF_RECORD_SAMPLE)
        add_sample(schedule, record);
    else if (schedule->state->follows_records && record->tid > 0 && is_switch)
        add_switch_record(schedule, record);
    else if (schedule->state->follows_records && record->tid > 0 && is_task)
        add_task_record(schedule, record);
}

/*
 * Only the recorder knows until when every CPU's events were on. Without that, a thread that still
 * waits for a CPU may have got it unseen.
 */
static void end_spans(struct schedule *schedule)
{
    struct thread_states *threads = &schedule->state->threads;
    uint64_t stop = capture_fact_number(&schedule->replay->capture, FACT_STOP_NS);
    uint64_t end = MAX(stop ?: schedule->state->last_time, schedule->totals.time.start);

    schedule->totals.time.end = end;
    vec_each (state, &threads->all) {
        struct span run = thread_state_span(*state, SPAN_RUNNING, end);

        run.is_open = true;
        if ((*state)->phase == PHASE_RUNNING && interval_length(run.time))
            put(schedule, run);
    }
    vec_each (state, &threads->all) {
        if ((*state)->phase == PHASE_BLOCKED || (stop && !(*state)->is_assumed))
            thread_state_end_wait(threads, *state, end);
    }
    gap_guard_finish(&threads->guard);
}

int schedule_finish(struct schedule *schedule, struct error *err)
{
    const struct schedule_totals *totals = &schedule->totals;

    if (schedule->state)
        end_spans(schedule);
    if (totals->unmatched_switches * 3 <= totals->switches * 2 ||
        replay_totals(schedule->replay)->lost)
        return 0;
    error_set(err, ENODATA, "%s shows threads leaving the CPU, but seldom their return",
              schedule->replay->path);
    error_remedy(err, "Record with `perch sched record`, or with `perch record --off-cpu`.");
    return -ENODATA;
}

int schedule_read(struct schedule *schedule, struct error *err)
{
    int status;

    while ((status = replay_next(schedule->replay, err)) > 0)
        schedule_add(schedule);
    return status ?: schedule_finish(schedule, err);
}

void schedule_free(struct schedule *schedule)
{
    struct schedule_state *state = schedule->state;

    if (!state)
        return;
    thread_states_free(&state->threads);
    sched_decoder_free(&state->decoder);
    vec_free(&state->cpus);
    map_free(&state->tid_by_kernel_tid);
    free(state);
    schedule->state = NULL;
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
        warning_print("%s threads left a CPU that they were not seen to get; those runs and the "
                      "waits before them are left out.",
                      format_count(totals->unmatched_switches).text);
}
