/* The per-thread state machine behind a schedule. Its transitions emit spans into `guard`. */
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

    /* While it waits for a CPU: finds the run queue on which it waited longest. */
    uint64_t queued_since;
    uint64_t longest_stay;
    int16_t longest_stay_cpu;

    uint64_t early_wake; /* the time of a wake-up that came before the switch-out, or 0 */
};

/* Set `guard` to take struct span, and zero the rest. */
struct thread_states {
    struct gap_guard guard;
    VEC(struct thread_state *) all;
    struct map by_key;
    struct intern names;
    struct arena arena;
};

/* Finds or adds the thread. `cpu` matters only for tid 0, as each CPU has an idle task. */
struct thread_state *thread_state_of(struct thread_states *states, int32_t tid, int cpu);

/* Starts a fresh state, for a new thread that reuses `tid`. */
struct thread_state *thread_state_renew(struct thread_states *states, int32_t tid);

void thread_state_name(struct thread_states *states, struct thread_state *state, const char *comm);

void thread_state_see_priority(struct thread_state *state, int16_t priority);

/* Returns a span from the start of the thread's phase to `time`. It does not emit the span. */
struct span thread_state_span(const struct thread_state *state, enum span_kind kind, uint64_t time);

/* Emits a span. `other` becomes its other thread, and may be NULL. */
void thread_states_put(struct thread_states *states, struct span span,
                       const struct thread_state *other);

/* Marks the thread as running, and emits the span of its wait if it was known to be waiting. */
void thread_state_run(struct thread_states *states, struct thread_state *state, int cpu,
                      uint64_t time);

/* Marks the thread as switched out. First set its `state` and `stack`, and emit the run's span. */
void thread_state_leave(struct thread_state *state, uint64_t time);

/* Emits a MARK_WAKE, and ends the thread's SPAN_BLOCKED. `waker` is NULL for an interrupt. */
void thread_state_wake(struct thread_states *states, struct thread_state *state,
                       const struct thread_state *waker, int cpu, uint64_t time);

void thread_state_migrate(struct thread_state *state, int cpu, uint64_t time);

/* At the end of the capture: emits the thread's current wait, if any, with `is_open` set. */
void thread_state_end_wait(struct thread_states *states, struct thread_state *state, uint64_t time);

void thread_states_free(struct thread_states *states);
