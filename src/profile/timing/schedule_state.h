/* A schedule's private state, shared by its two inputs: switch_records.c and traced_switches.c. */
#pragma once

#include "profile/timing/thread_states.h"

struct cpu_state {
    struct thread_state *running; /* NULL while unknown */
    uint64_t since;
    bool has_switched;
};

struct schedule_state {
    struct thread_states threads;
    struct sched_decoder decoder;
    VEC(struct cpu_state) cpus;

    bool follows_records;         /* use context-switch records, not sched_switch */
    bool records_tell_preemption; /* Linux 4.17 or later */
    const char *clock_name;       /* of the event whose samples stand for time on a CPU, or NULL */
    uint64_t last_time;

    struct map tid_by_kernel_tid;
    bool is_in_container;
};

/* The CPU, or -1 if it is unknown or out of range. */
int16_t schedule_cpu(int32_t cpu);

/* Copies the thread's name and pid from the replay's machine, if that knows the thread. */
void schedule_name_thread(struct schedule *schedule, struct thread_state *state);

/* The current sample's stack, or NO_STACK if it has none or none is wanted. */
uint32_t schedule_stack(struct schedule *schedule);

/* Emits a MARK_SWITCH at the current record. `previous` may be NULL. */
void schedule_mark_switch(struct schedule *schedule, const struct thread_state *next,
                          const struct thread_state *previous);

/* The thread of the current record, looked up by the record's tid, not by a tracepoint field. */
struct thread_state *schedule_record_thread(struct schedule *schedule);
