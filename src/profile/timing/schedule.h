/*
 * What each thread of a replay was doing, as spans of time: running, blocked, or waiting for a CPU.
 * The source is the context-switch records of `record --off-cpu`, or else system-wide sched_switch.
 */
#pragma once

#include "profile/timing/gap_guard.h"
#include "profile/timing/sched_event.h"

/*
 * A span's `other` is NULL unless its kind gives `other` a role below. The exceptions are custom
 * kinds, and SPAN_LOST_*, which keeps the `other` of the span that it replaces.
 */
enum span_kind {
    SPAN_RUNNING,   /* `other` got the CPU next */
    SPAN_BLOCKED,   /* asleep; `other` woke it */
    SPAN_WOKEN,     /* waiting for a CPU after a wake-up */
    SPAN_PREEMPTED, /* waiting for a CPU after a preemption */
    SPAN_LOST_RUN,  /* a run with missing events: only its end time is reliable */
    SPAN_LOST_WAIT, /* a wait with missing events: only its end time is reliable */
    SPAN_SAMPLE,    /* the part of a run since its last clock or cycles sample */

    /* Marks are instants: their start equals their end. */
    MARK_SWITCH,    /* `thread` gets the CPU from `other` */
    MARK_WAKE,      /* `other` wakes `thread`; `cpu` is where the event fired */
    MARK_MIGRATION, /* `thread` moves to `cpu`; `other` was running where the event fired */

    FIRST_CUSTOM_KIND, /* a schedule's `describe` may use this kind and higher ones */
};

/* A thread, valid until schedule_free. Each CPU's idle task is a separate one, with tid 0. */
struct sched_thread {
    uint32_t index; /* dense, from 0 */
    int32_t pid;    /* -1 if unknown */
    int32_t tid;
    const char *comm; /* the latest; clean, and equal names are one pointer */
    int16_t priority; /* the base priority, without inheritance; set when the replay ends */
    bool has_program; /* it was seen with user-space mappings, which no kernel thread has */
};

enum {
    STATE_UNKNOWN = '?'
};

struct span {
    struct interval time;
    const struct sched_thread *thread;
    const char *comm;                 /* at the time */
    const struct sched_thread *other; /* its role depends on the span_kind; NULL if unknown */
    const char *other_comm;
    uint64_t detail; /* for `describe` to set */

    uint32_t stack;    /* at the switch-out, or of a SPAN_SAMPLE's sample; or NO_STACK */
    int16_t cpu;       /* where it ran, or waited longest to run; -1 if unknown */
    int16_t other_cpu; /* the thread's previous CPU for MARK_SWITCH and MARK_MIGRATION, or -1 */
    int16_t priority;  /* at the time, so perhaps inherited */
    uint8_t kind;
    char state;        /* the thread's state at the switch-out: R, S, D and so on */
    bool by_interrupt; /* an interrupt woke the thread, and `other` is NULL */
    bool is_open;      /* the capture ended first */
};

struct schedule_totals {
    struct interval time; /* the time that the capture covers */
    uint64_t switches;
    uint64_t unmatched_switches; /* switch-outs with no matching switch-in */
    uint64_t unsound_spans;      /* runs and waits that overlap a period of missing events */
    bool has_wakeups;
};

/* Set `replay`, `take`, `context`, `describe` and the two `wants_` flags, and zero the rest. */
struct schedule {
    struct replay *replay;

    /* Called for each span of a thread, in time order. */
    void (*take)(void *context, const struct span *span);
    void *context;

    /*
     * Lets the caller make spans of other events. It may be NULL. It is called for each sample
     * other than a switch, wake-up or migration, if the running thread is known. `mark` is an
     * instant of that thread. Set `mark->kind` to a custom kind to have the mark passed to `take`,
     * in order with the other spans. For SCHED_BOOST, `take` then finds the boosted thread in
     * `other`. If `describe` widens the mark into a span that overlaps a gap, the span is dropped.
     */
    void (*describe)(void *context, const struct sched_event *event, struct span *mark);
    bool wants_stacks;  /* unwind the stack at each switch-out */
    bool wants_samples; /* also produce SPAN_SAMPLE spans */

    struct schedule_totals totals;
    struct schedule_state *state; /* private */
};

/* Whether the capture has context-switch records or sched_switch. */
bool schedule_is_recorded(struct replay *replay);

/*
 * Attaches to `schedule->replay`. replay_run then fails if over two thirds of the switch-outs have
 * no switch-in, although no events were lost.
 */
void schedule_attach(struct schedule *schedule);
void schedule_free(struct schedule *schedule);

/* Whether events are missing in that time. Call it from `take`, for a time that has passed. */
bool schedule_has_gap(const struct schedule *schedule, struct interval time);

/*
 * Whether the span's thread, CPU and time pass the filter. If they do, *time is the part of the
 * span that lies within --time.
 */
bool span_passes(const struct filter *filter, const struct replay *replay, const struct span *span,
                 struct interval *time);

/* Warns on standard error if lost events or unmatched switches left out runs and waits. */
void schedule_warn_of_gaps(const struct schedule *schedule);
