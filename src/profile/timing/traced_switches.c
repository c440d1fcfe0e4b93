#include "profile/timing/traced_switches.h"

struct thread_state *traced_switches_thread(struct schedule *schedule,
                                            const struct sched_party *party)
{
    struct thread_state *found =
        thread_state_of(schedule, party->kernel_tid, schedule->replay->record.cpu);

    if (found->phase == PHASE_GONE && party->kernel_tid)
        found = thread_state_renew(schedule, party->kernel_tid);
    if (found->thread.pid == -1)
        schedule_name_thread(schedule, found);
    thread_state_name(schedule, found, party->comm);
    thread_state_see_priority(found, party->priority);
    return found;
}

static struct cpu_state *current_cpu(struct schedule *schedule)
{
    size_t cpu = (size_t)schedule->replay->record.cpu;

    vec_extend(&schedule->state->cpus, cpu + 1);
    return &schedule->state->cpus.items[cpu];
}

void traced_switches_add(struct schedule *schedule, const struct sched_event *event)
{
    const struct record *record = &schedule->replay->record;
    struct cpu_state *cpu = current_cpu(schedule);
    struct thread_state *previous = traced_switches_thread(schedule, &event->task);
    struct thread_state *next = traced_switches_thread(schedule, &event->next);
    bool is_matched = cpu->has_switched ? cpu->running == previous && previous->cpu == record->cpu
                                        : previous->last_run_cpu == -1;

    /*
     * Anything may have run in between, as in a recording of one process. But some kernels just do
     * not trace the idle task's leaving.
     */
    if (!is_matched && cpu->has_switched && cpu->running->thread.tid)
        gap_guard_add_gap(&schedule->state->guard, (struct interval){cpu->since, record->time});
    if (cpu->running && cpu->running != previous && cpu->running->phase == PHASE_RUNNING &&
        cpu->running->cpu == record->cpu)
        cpu->running->phase = PHASE_UNKNOWN;
    if (record->pid > 0 && record->tid == previous->thread.tid)
        previous->thread.pid = record->pid;
    previous->thread.has_program |=
        record->tid > 0 && schedule->replay->thread->space->mappings.count;
    previous->since = cpu->has_switched ? cpu->since : schedule->totals.time.start;
    previous->cpu = previous->last_run_cpu = (int16_t)record->cpu;
    previous->state = event->state;
    previous->stack = previous->thread.tid ? schedule_stack(schedule) : NO_STACK;
    schedule_put(
        schedule,
        thread_state_span(previous, is_matched ? SPAN_RUNNING : SPAN_LOST_RUN, record->time), next);
    schedule->totals.switches++;

    /* The CPUs start one by one, so a thread may have moved to one that was not yet recording. */
    schedule->totals.unmatched_switches += !is_matched && cpu->has_switched;
    thread_state_leave(previous, record->time);
    schedule_mark_switch(schedule, next, previous);
    thread_state_run(schedule, next, record->time);
    *cpu = (struct cpu_state){next, record->time, true};
}

struct thread_state *traced_switches_running_thread(struct schedule *schedule,
                                                    const struct sched_event *event)
{
    struct cpu_state *cpu = current_cpu(schedule);
    int32_t cpu_number = schedule->replay->record.cpu;

    if (event->running_kernel_tid < 0)
        return cpu->running;

    struct thread_state *running = thread_state_of(schedule, event->running_kernel_tid, cpu_number);

    if (!*running->thread.comm)
        schedule_name_thread(schedule, running);
    if (!cpu->running && running->phase == PHASE_UNKNOWN) {
        cpu->running = running;
        running->phase = PHASE_RUNNING;
        running->since = schedule->totals.time.start;
        running->cpu = (int16_t)cpu_number;
    }
    return running;
}
