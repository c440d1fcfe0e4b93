/*
 * A schedule's private state: a state machine for each thread, whose transitions emit spans. Its
 * two inputs are switch_records.c and traced_switches.c.
 */
#pragma once

#include "profile/timing/own_priority.h"
#include "profile/timing/schedule.h"

enum thread_phase {
    PHASE_UNKNOWN,
    PHASE_RUNNING,
    PHASE_BLOCKED,
    PHASE_WOKEN,
    PHASE_PREEMPTED,
    PHASE_GONE,
};

struct thread_state {
    struct sched_thread thread;
    char raw_comm[64];
    enum thread_phase phase;
    bool is_assumed; /* the phase came from /proc, and no event has confirmed it */
    uint64_t since;  /* when the phase began */
    uint64_t sampled_until;
    uint64_t born; /* the time of its fork or exec, or 0 if not seen */

    int16_t cpu; /* where it runs or is queued */
    int16_t last_run_cpu;
    int16_t priority;
    char state;
    uint32_t stack;
    struct own_priority own_priority;

    /* A waiting thread may move between run queues. Its span gets the CPU of the longest stay. */
    uint64_t queued_since;
    uint64_t longest_stay;
    int16_t longest_stay_cpu;

    uint64_t early_wake; /* the time of a wake-up that came before the switch-out, or 0 */
};

struct cpu_state {
    struct thread_state *running; /* NULL while unknown */
    uint64_t since;
    bool has_switched;
};

struct schedule_state {
    struct gap_guard guard; /* holds the emitted spans */
    VEC(struct thread_state *) threads;
    struct map thread_by_key;
    struct intern names;
    struct arena arena;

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

/* The current sample's stack, or NO_STACK if it has none or none is wanted. */
uint32_t schedule_stack(struct schedule *schedule);

/* Finds or adds the thread. `cpu` matters only for tid 0, as each CPU has an idle task. */
struct thread_state *thread_state_of(struct schedule *schedule, int32_t tid, int cpu);

/* The thread of the current record, looked up by the record's tid, not by a tracepoint field. */
struct thread_state *schedule_record_thread(struct schedule *schedule);

/* Starts a fresh state, for a new thread that reuses `tid`. */
struct thread_state *thread_state_renew(struct schedule *schedule, int32_t tid);

void thread_state_name(struct schedule *schedule, struct thread_state *state, const char *comm);

/* Copies the thread's name and pid from the replay's machine, if that knows the thread. */
void schedule_name_thread(struct schedule *schedule, struct thread_state *state);

void thread_state_see_priority(struct thread_state *state, int16_t priority);

/* Returns a span from the start of the thread's phase to `time`. It does not emit the span. */
struct span thread_state_span(const struct thread_state *state, enum span_kind kind, uint64_t time);

/* Emits a span. `other` becomes its other thread, and may be NULL. */
void schedule_put(struct schedule *schedule, struct span span, const struct thread_state *other);

/* Emits a MARK_SWITCH at the current record. `previous` may be NULL. */
void schedule_mark_switch(struct schedule *schedule, const struct thread_state *next,
                          const struct thread_state *previous);

/* Marks the thread as running on the current record's CPU, and emits its wait if that is known. */
void thread_state_run(struct schedule *schedule, struct thread_state *state, uint64_t time);

/* Marks the thread as switched out. First set its `state` and `stack`, and emit the run's span. */
void thread_state_leave(struct thread_state *state, uint64_t time);

/*
 * Emits a MARK_WAKE at the current record's time, and ends any SPAN_BLOCKED. Pass NULL as `waker`
 * if an interrupt woke the thread.
 */
void thread_state_wake(struct schedule *schedule, struct thread_state *state,
                       const struct thread_state *waker);

/* Moves a waiting thread to another CPU's run queue. Does nothing to a running one. */
void thread_state_migrate(struct thread_state *state, int cpu, uint64_t time);

/* At the end of the capture: emits the thread's current wait, if any, with `is_open` set. */
void thread_state_end_wait(struct schedule *schedule, struct thread_state *state, uint64_t time);
