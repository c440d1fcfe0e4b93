#include "profile/timing/off_cpu.h"

#include "profile/timing/schedule.h"

/* A thread's time on a CPU since its last sample. It goes to the stack of the next sample. */
struct unsampled_time {
    struct span last_run;
    uint64_t sampled_until;
    VEC(struct interval) owed; /* the runs; summed into one unless the timeline is kept */
};

struct off_cpu {
    struct profile *profile;
    struct replay *replay;
    struct filter *filter;
    uint32_t series;
    bool is_wall;
    VEC(struct unsampled_time) by_thread;
    struct buffer label;
};

static const char *reason_label(const struct span *span)
{
    if (span->kind == SPAN_WOKEN)
        return LABEL_RUNNABLE;
    if (span->kind == SPAN_PREEMPTED)
        return LABEL_PREEMPTED;
    if (span->state == STATE_UNKNOWN)
        return LABEL_OFF_CPU;
    return span->state == 'D' ? LABEL_UNINTERRUPTIBLE : LABEL_BLOCKED;
}

static uint32_t with_labels(struct off_cpu *off_cpu, const struct span *span, uint32_t stack)
{
    struct stack_table *stacks = off_cpu->profile->stacks;

    stack = stack_table_add_label(stacks, stack, reason_label(span));
    if (span->kind != SPAN_BLOCKED || !(span->other || span->by_interrupt))
        return stack;
    off_cpu->label.size = 0;
    buffer_print(&off_cpu->label, LABEL_WAKER_START "%s]",
                 span->by_interrupt ? "an interrupt" : span->other_comm);
    return stack_table_add_label(stacks, stack, buffer_text(&off_cpu->label));
}

static void add_time(struct off_cpu *off_cpu, const struct span *span, uint32_t stack,
                     struct interval time)
{
    struct task task = {span->thread->pid, span->thread->tid, span->comm};
    struct profile_key key = {off_cpu->series, profile_add_task(off_cpu->profile, task), span->cpu,
                              stack};

    if (interval_length(time))
        profile_add(off_cpu->profile, key, time.start, interval_length(time));
}

/* The part of the span that passes the task and time filters. The rest goes to filtered_weight. */
static struct interval taken_time(struct off_cpu *off_cpu, const struct span *span)
{
    struct interval time;

    if (!span_passes(off_cpu->filter, off_cpu->replay, span, &time))
        time = (struct interval){0};
    off_cpu->profile->series.items[off_cpu->series].filtered_weight +=
        interval_length(span->time) - interval_length(time);
    return time;
}

static bool takes_stack(struct off_cpu *off_cpu, uint32_t stack, uint64_t length)
{
    if (filter_takes_stack(off_cpu->filter, off_cpu->profile->stacks, stack))
        return true;
    off_cpu->profile->series.items[off_cpu->series].filtered_weight += length;
    return false;
}

static void add_wait(struct off_cpu *off_cpu, const struct span *span)
{
    struct interval time = taken_time(off_cpu, span);
    uint32_t stack = span->stack;

    if (stack == NO_STACK)
        stack = stack_table_add_label(off_cpu->profile->stacks, NO_STACK, LABEL_UNKNOWN_STACK);
    if (takes_stack(off_cpu, stack, interval_length(time)))
        add_time(off_cpu, span, with_labels(off_cpu, span, stack), time);
}

static void pay_owed(struct off_cpu *off_cpu, struct unsampled_time *unsampled, uint32_t stack)
{
    vec_each (run, &unsampled->owed) {
        if (takes_stack(off_cpu, stack, interval_length(*run)))
            add_time(off_cpu, &unsampled->last_run, stack, *run);
    }
    unsampled->owed.count = 0;
}

static void add_run(struct off_cpu *off_cpu, struct span span)
{
    vec_extend(&off_cpu->by_thread, (size_t)span.thread->index + 1);

    struct unsampled_time *unsampled = &off_cpu->by_thread.items[span.thread->index];

    span.time.start = MIN(MAX(span.time.start, unsampled->sampled_until), span.time.end);

    struct interval taken = taken_time(off_cpu, &span);

    if (unsampled->owed.count && !off_cpu->profile->keeps_timeline)
        unsampled->owed.items[0].end += interval_length(taken);
    else if (interval_length(taken))
        vec_push(&unsampled->owed, taken);
    unsampled->last_run = span;
    if (span.kind != SPAN_SAMPLE)
        return;
    pay_owed(off_cpu, unsampled, span.stack);
    unsampled->sampled_until = span.time.end;
}

static void take_span(void *context, const struct span *span)
{
    struct off_cpu *off_cpu = context;

    if (!span->thread->tid)
        return;
    if (span->kind == SPAN_BLOCKED || span->kind == SPAN_WOKEN || span->kind == SPAN_PREEMPTED)
        add_wait(off_cpu, span);
    else if (off_cpu->is_wall && (span->kind == SPAN_RUNNING || span->kind == SPAN_SAMPLE))
        add_run(off_cpu, *span);
}

static void add_unsampled_runs(struct off_cpu *off_cpu)
{
    vec_each (unsampled, &off_cpu->by_thread) {
        if (unsampled->owed.count)
            pay_owed(off_cpu, unsampled,
                     stack_table_add_label(off_cpu->profile->stacks, NO_STACK, LABEL_UNSAMPLED));
        vec_free(&unsampled->owed);
    }
}

int off_cpu_read(struct profile *profile, struct replay *replay, struct filter *filter,
                 bool is_wall, struct error *err)
{
    if (!schedule_is_recorded(replay)) {
        error_set(err, ENODATA, "%s does not say when threads waited", replay->path);
        return error_remedy(err, "Record with `perch record --off-cpu`.");
    }

    struct off_cpu off_cpu = {
        .profile = profile,
        .replay = replay,
        .filter = filter,
        .series = profile_series_named(profile, is_wall ? "wall" : "off-cpu", UNIT_NANOSECONDS),
        .is_wall = is_wall,
    };
    struct schedule schedule = {.replay = replay,
                                .take = take_span,
                                .context = &off_cpu,
                                .wants_stacks = true,
                                .wants_samples = is_wall};
    struct series *series = &profile->series.items[off_cpu.series];

    series->is_wait_time = series->has_stacks = true;
    schedule_attach(&schedule);

    int status = replay_run(replay, err);

    add_unsampled_runs(&off_cpu);
    if (!status)
        schedule_warn_of_gaps(&schedule);
    if (!status && !series->samples && !series->filtered_weight) {
        error_set(err, ENODATA, "no thread in %s %s", replay->path,
                  is_wall ? "ran or waited" : "waited");
        status = error_remedy(err, is_wall ? "Record for longer, or check the recording's target."
                                           : "Leave out --off-cpu to see where they ran.");
    }
    schedule_free(&schedule);
    vec_free(&off_cpu.by_thread);
    buffer_free(&off_cpu.label);
    return status;
}
