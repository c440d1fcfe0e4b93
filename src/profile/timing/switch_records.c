#include "profile/timing/switch_records.h"

void switch_records_assume(struct schedule *schedule, const char *fact)
{
    char *rest;
    int32_t tid = (int32_t)strtol(fact, &rest, 10);

    if (tid <= 0 || rest[0] != ' ' || strchr("XZ", rest[1]))
        return;

    struct thread_state *state = thread_state_of(schedule, tid, 0);

    schedule_name_thread(schedule, state);
    state->state = rest[1];
    thread_state_leave(state, schedule->totals.time.start);
    state->is_assumed = true;
}

bool switch_records_confirm_running(struct schedule *schedule, struct thread_state *state)
{
    if (state->phase == PHASE_UNKNOWN || state->is_assumed) {
        state->phase = PHASE_UNKNOWN;
        thread_state_run(schedule, state, state->born ?: schedule->totals.time.start);
    }
    return state->phase == PHASE_RUNNING;
}

void switch_records_add(struct schedule *schedule, const struct record *record)
{
    struct thread_state *state = schedule_record_thread(schedule);

    if (state->phase == PHASE_GONE)
        return;
    if (!(record->misc & PERF_RECORD_MISC_SWITCH_OUT)) {
        if (state->phase == PHASE_UNKNOWN && state->born) {
            state->phase = PHASE_WOKEN;
            state->since = state->queued_since = state->born;
        }
        schedule_mark_switch(schedule, state, NULL);
        thread_state_run(schedule, state, record->time);
        return;
    }

    bool is_matched = switch_records_confirm_running(schedule, state);

    if (record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT && state->state == STATE_UNKNOWN)
        state->state = 'R';
    else if (schedule->state->records_tell_preemption && state->state == STATE_UNKNOWN)
        state->state = 'S';
    schedule->totals.switches++;
    schedule->totals.unmatched_switches += !is_matched;
    schedule_put(schedule,
                 thread_state_span(state, is_matched ? SPAN_RUNNING : SPAN_LOST_RUN, record->time),
                 NULL);
    thread_state_leave(state, record->time);
}

void switch_records_add_task(struct schedule *schedule, const struct record *record)
{
    struct thread_state *state = map_get(&schedule->state->thread_by_key, (uint32_t)record->tid);
    bool is_exec = record->type == PERF_RECORD_COMM && record->misc & PERF_RECORD_MISC_COMM_EXEC;

    if (record->type == PERF_RECORD_EXIT && state) {
        if (state->phase == PHASE_RUNNING)
            schedule_put(schedule, thread_state_span(state, SPAN_RUNNING, record->time), NULL);
        state->phase = PHASE_GONE;
        state->is_assumed = false;
    } else if (record->type == PERF_RECORD_FORK ||
               (is_exec &&
                (!state || state->phase == PHASE_GONE || state->phase == PHASE_UNKNOWN))) {
        thread_state_renew(schedule, record->tid)->born = record->time;
    }
}

struct thread_state *switch_records_thread(struct schedule *schedule, int32_t kernel_tid)
{
    struct schedule_state *state = schedule->state;
    const struct map_entry *alias = map_find(&state->tid_by_kernel_tid, (uint32_t)kernel_tid);
    struct thread_state *found = NULL;

    if (alias || !state->is_in_container)
        found = map_get(&state->thread_by_key, alias ? alias->number : (uint32_t)kernel_tid);
    return found && found->phase != PHASE_UNKNOWN && found->phase != PHASE_GONE ? found : NULL;
}

void switch_records_note_departure(struct schedule *schedule, const struct sched_event *event)
{
    struct thread_state *state = schedule_record_thread(schedule);

    switch_records_confirm_running(schedule, state);
    state->stack = schedule_stack(schedule);
    if (event->kind == SCHED_SWITCH) {
        state->state = event->state;
        thread_state_see_priority(state, event->task.priority);
    }
}
