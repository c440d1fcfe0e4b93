#include "analysis/sched_latency.h"

#include <sys/param.h>

enum {
    /* A wait through more switches than this is explained by its last ones. */
    TURNS_KEPT = 4096
};

struct cpu_history {
    VEC(struct cpu_holder) turns; /* `time` is when each got the CPU; no thread if unknown */
};

static struct cpu_history *history_of(struct sched_latency *latency, int16_t cpu)
{
    vec_extend(&latency->cpus, (size_t)cpu + 1);
    return &latency->cpus.items[cpu];
}

static void add_turn(struct cpu_history *history, struct cpu_holder turn)
{
    if (history->turns.count == (size_t)2 * TURNS_KEPT) {
        memcpy(history->turns.items, history->turns.items + TURNS_KEPT,
               TURNS_KEPT * sizeof(struct cpu_holder));
        history->turns.count = TURNS_KEPT;
    }
    vec_push(&history->turns, turn);
}

static void note_turn(struct sched_latency *latency, const struct span *span)
{
    struct cpu_history *history = history_of(latency, span->cpu);

    if (span->kind == SPAN_LOST_RUN && history->turns.count)
        vec_last(&history->turns)->thread = NULL;
    if (span->kind == MARK_SWITCH || (span->kind == SPAN_RUNNING && !history->turns.count))
        add_turn(history,
                 (struct cpu_holder){span->thread, span->comm, span->priority, span->time.start});

    /* Switch records do not say who came next, which may be a thread that they do not follow. */
    if (span->kind == SPAN_RUNNING && !span->other && !span->is_open)
        add_turn(history, (struct cpu_holder){.time = span->time.end});
}

/* A thread may change its name or its priority while it runs. */
static void update_turn(struct sched_latency *latency, const struct span *run)
{
    struct cpu_history *history = history_of(latency, run->cpu);
    struct cpu_holder *turn = history->turns.count ? vec_last(&history->turns) : NULL;

    if (turn && turn->thread == run->thread) {
        turn->comm = run->comm;
        turn->priority = MIN(turn->priority, run->priority);
    }
}

static int compare_holders(const void *left, const void *right)
{
    return COMPARE(((const struct cpu_holder *)right)->time,
                   ((const struct cpu_holder *)left)->time);
}

static void find_holders(const struct cpu_history *history, struct worst_wait *worst)
{
    VEC(struct cpu_holder) holders = {0};
    struct map places = {0};
    uint64_t start = worst->span.time.start, end = worst->span.time.end;

    for (size_t i = history->turns.count; i-- && end > start;) {
        struct cpu_holder turn = history->turns.items[i];

        if (turn.time >= end)
            continue;
        if (turn.thread && turn.thread != worst->span.thread) {
            struct map_entry *place = map_put(&places, turn.thread->index);
            size_t index = place->number ? (size_t)place->number - 1 : holders.count;

            if (index >= holders.count)
                vec_push(&holders, turn)->time = 0;
            place->number = index + 1;
            holders.items[index].time += end - MAX(turn.time, start);
        }
        end = turn.time;
    }
    vec_sort(&holders, compare_holders);
    for (size_t i = 0; i < HOLDERS_KEPT && i < holders.count; i++)
        worst->holders[i] = holders.items[i];
    vec_free(&holders);
    map_free(&places);
}

static void add_wait(struct sched_latency *latency, struct thread_latency *thread,
                     const struct span *span)
{
    uint64_t length = interval_length(span->time);
    struct worst_wait *worst =
        span->kind == SPAN_WOKEN ? &thread->worst_delay : &thread->worst_preemption;

    if (span->kind == SPAN_WOKEN) {
        distribution_add(&thread->delays, length);
    } else {
        thread->preemptions++;
        thread->preempted_time += length;
    }
    thread->realtime_delays +=
        priority_is_realtime(span->priority) && length > REALTIME_DELAY_LIMIT_NS;
    if (length <= interval_length(worst->span.time))
        return;
    *worst = (struct worst_wait){.span = *span};
    if (span->cpu >= 0)
        find_holders(history_of(latency, span->cpu), worst);
}

void sched_latency_take(void *context, const struct span *span)
{
    struct sched_latency *latency = context;
    struct interval taken;

    if (span->cpu >= 0 && span->kind == SPAN_RUNNING)
        update_turn(latency, span);
    if (span->cpu >= 0)
        note_turn(latency, span);
    if (!span->thread->tid || !span_passes(latency->filter, latency->replay, span, &taken))
        return;
    vec_extend(&latency->threads, (size_t)span->thread->index + 1);

    struct thread_latency *thread = &latency->threads.items[span->thread->index];

    thread->priority = thread->thread ? MIN(thread->priority, span->priority) : span->priority;
    thread->thread = span->thread;
    if (span->kind == SPAN_RUNNING)
        thread->runtime += interval_length(taken);
    if (span->kind == SPAN_RUNNING || span->kind == SPAN_LOST_RUN)
        thread->switches += !span->is_open;
    else if (span->kind == MARK_SWITCH)
        thread->migrations += span->other_cpu >= 0 && span->other_cpu != span->cpu;
    else if (span->kind == SPAN_WOKEN || span->kind == SPAN_PREEMPTED)
        add_wait(latency, thread, span);
}

void sched_latency_finish(struct sched_latency *latency)
{
    size_t kept = 0;

    vec_each (thread, &latency->threads) {
        if (thread->runtime || thread->switches || thread->delays.count || thread->preemptions)
            latency->threads.items[kept++] = *thread;
    }
    latency->threads.count = kept;
}

void sched_latency_free(struct sched_latency *latency)
{
    vec_each (thread, &latency->threads)
        distribution_free(&thread->delays);
    vec_each (history, &latency->cpus)
        vec_free(&history->turns);
    vec_free(&latency->threads);
    vec_free(&latency->cpus);
}
