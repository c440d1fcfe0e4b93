#include "profile/timing/schedule_state.h"

#include <stdio.h>

/* A wake-up that comes this shortly before a thread leaves the CPU may end the coming sleep. */
#define EARLY_WAKE_WINDOW_NS NS_PER_MS

int16_t schedule_cpu(int32_t cpu)
{
    return (int16_t)(cpu >= 0 && cpu < CPU_LIST_LIMIT ? cpu : -1);
}

uint32_t schedule_stack(struct schedule *schedule)
{
    uint64_t fields = schedule->replay->record.event->attr.sample_type;

    if (!schedule->wants_stacks || !(fields & (PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER)))
        return NO_STACK;
    return replay_stack(schedule->replay);
}

static struct thread_state *add_state(struct schedule *schedule, uint64_t key, int32_t tid)
{
    struct thread_state *state = arena_alloc(&schedule->state->arena, sizeof(*state));

    *state = (struct thread_state){
        .thread = {.index = (uint32_t)schedule->state->threads.count,
                   .pid = tid ? -1 : 0,
                   .tid = tid,
                   .comm = ""},
        .cpu = -1,
        .last_run_cpu = -1,
        .priority = PRIORITY_UNKNOWN,
        .state = STATE_UNKNOWN,
        .stack = NO_STACK,
    };
    vec_push(&schedule->state->threads, state);
    map_put(&schedule->state->thread_by_key, key)->pointer = state;
    return state;
}

struct thread_state *thread_state_of(struct schedule *schedule, int32_t tid, int cpu)
{
    uint64_t key = map_pair(tid ? 0 : (uint32_t)cpu, (uint32_t)tid);

    return map_get(&schedule->state->thread_by_key, key) ?: add_state(schedule, key, tid);
}

struct thread_state *schedule_record_thread(struct schedule *schedule)
{
    const struct record *record = &schedule->replay->record;
    struct thread_state *state = thread_state_of(schedule, record->tid, record->cpu);

    schedule_name_thread(schedule, state);
    return state;
}

struct thread_state *thread_state_renew(struct schedule *schedule, int32_t tid)
{
    return add_state(schedule, (uint32_t)tid, tid);
}

void thread_state_name(struct schedule *schedule, struct thread_state *state, const char *comm)
{
    if (strcmp(state->raw_comm, comm) == 0)
        return;
    snprintf(state->raw_comm, sizeof(state->raw_comm), "%s", comm);
    state->thread.comm = intern_clean(&schedule->state->names, comm);
}

void schedule_name_thread(struct schedule *schedule, struct thread_state *state)
{
    const struct thread *known =
        map_get(&schedule->replay->machine.threads, (uint32_t)state->thread.tid);

    if (!known)
        return;
    thread_state_name(schedule, state, known->comm);
    state->thread.pid = known->pid;
    state->thread.has_program |= state->thread.tid && known->space->mappings.count;
}

void thread_state_see_priority(struct thread_state *state, int16_t priority)
{
    state->priority = priority;
    own_priority_see(&state->own_priority, priority);
}

struct span thread_state_span(const struct thread_state *state, enum span_kind kind, uint64_t time)
{
    return (struct span){
        .time = {kind >= MARK_SWITCH ? time : MIN(state->since, time), time},
        .thread = &state->thread,
        .comm = state->thread.comm,
        .stack = state->stack,
        .cpu = state->cpu,
        .other_cpu = -1,
        .priority = state->priority,
        .kind = kind,
        .state = state->state,
    };
}

static void enter(struct thread_state *state, enum thread_phase phase, uint64_t time)
{
    state->phase = phase;
    state->since = state->queued_since = time;
    state->longest_stay = 0;
    state->is_assumed = false;
}

void thread_state_migrate(struct thread_state *state, int cpu, uint64_t time)
{
    if (state->phase == PHASE_RUNNING)
        return;
    if (time - state->queued_since > state->longest_stay) {
        state->longest_stay = time - state->queued_since;
        state->longest_stay_cpu = state->cpu;
    }
    state->cpu = (int16_t)cpu;
    state->queued_since = time;
}

static void put_wait(struct schedule *schedule, struct thread_state *state, uint64_t time,
                     bool is_open)
{
    enum span_kind kind;

    if (state->phase == PHASE_PREEMPTED)
        kind = SPAN_PREEMPTED;
    else if (state->phase == PHASE_WOKEN)
        kind = SPAN_WOKEN;
    else if (state->phase == PHASE_BLOCKED)
        kind = state->early_wake && !is_open ? SPAN_WOKEN : SPAN_BLOCKED;
    else
        return;

    struct span span = thread_state_span(state, kind, time);

    if (state->longest_stay > time - state->queued_since)
        span.cpu = state->longest_stay_cpu;
    span.is_open = is_open;
    gap_guard_put(&schedule->state->guard, &span);
}

void thread_state_run(struct schedule *schedule, struct thread_state *state, uint64_t time)
{
    state->cpu = schedule_cpu(schedule->replay->record.cpu);
    if (state->thread.tid)
        put_wait(schedule, state, time, false);
    enter(state, PHASE_RUNNING, time);
    state->last_run_cpu = state->cpu;
    state->early_wake = 0;
    state->state = STATE_UNKNOWN;
    state->stack = NO_STACK;
}

void thread_state_leave(struct thread_state *state, uint64_t time)
{
    if (time - state->early_wake > EARLY_WAKE_WINDOW_NS)
        state->early_wake = 0;
    if (state->state == 'R')
        enter(state, PHASE_PREEMPTED, time);
    else
        enter(state, strchr("XxZ", state->state) ? PHASE_GONE : PHASE_BLOCKED, time);
}

void schedule_put(struct schedule *schedule, struct span span, const struct thread_state *other)
{
    if (other) {
        span.other = &other->thread;
        span.other_comm = other->thread.comm;
    }
    gap_guard_put(&schedule->state->guard, &span);
}

void schedule_mark_switch(struct schedule *schedule, const struct thread_state *next,
                          const struct thread_state *previous)
{
    const struct record *record = &schedule->replay->record;
    struct span mark = thread_state_span(next, MARK_SWITCH, record->time);

    mark.cpu = schedule_cpu(record->cpu);
    mark.other_cpu = next->last_run_cpu;
    schedule_put(schedule, mark, previous);
}

static void put_woken_by(struct schedule *schedule, struct span span,
                         const struct thread_state *waker)
{
    span.by_interrupt = !waker;
    schedule_put(schedule, span, waker);
}

void thread_state_wake(struct schedule *schedule, struct thread_state *state,
                       const struct thread_state *waker)
{
    uint64_t time = schedule->replay->record.time;
    struct span mark = thread_state_span(state, MARK_WAKE, time);

    mark.cpu = (int16_t)schedule->replay->record.cpu;
    put_woken_by(schedule, mark, waker);
    if (state->phase == PHASE_RUNNING) {
        state->early_wake = time;
        return;
    }
    if (state->phase == PHASE_BLOCKED)
        put_woken_by(schedule, thread_state_span(state, SPAN_BLOCKED, time), waker);

    /* One that is woken twice has run unseen in between, so its delay starts afresh. */
    if (state->phase != PHASE_PREEMPTED || state->is_assumed)
        enter(state, PHASE_WOKEN, time);
}

void thread_state_end_wait(struct schedule *schedule, struct thread_state *state, uint64_t time)
{
    if (state->thread.tid && state->since < time)
        put_wait(schedule, state, time, true);
}
