#include "feature/sched/sched_latency.h"

#include "profile/timing/schedule.h"

enum {
    /* A wait through more switches than this is explained by its last ones. */
    TURNS_KEPT = 16384
};

static turn_vec *turns_of(struct sched_latency *latency, int16_t cpu)
{
    vec_extend(&latency->cpus, (size_t)cpu + 1);
    return &latency->cpus.items[cpu];
}

/* Done late and in batches, so that a wait that a worse one has replaced costs nothing. */
static void find_holders(struct sched_latency *latency, int16_t cpu)
{
    AUTO_FREE worst_wait_vec waits = {0};

    vec_each (thread, &latency->threads) {
        struct worst_wait *both[] = {&thread->worst_delay, &thread->worst_preemption};

        for (size_t i = 0; i < COUNT_OF(both); i++) {
            if (both[i]->lacks_holders && both[i]->span.cpu == cpu)
                vec_push(&waits, both[i]);
        }
    }
    cpu_holders_find(turns_of(latency, cpu), &waits);
}

static void add_turn(struct sched_latency *latency, int16_t cpu, struct cpu_holder turn)
{
    turn_vec *turns = turns_of(latency, cpu);

    if (turns->count == (size_t)2 * TURNS_KEPT) {
        find_holders(latency, cpu);
        memcpy(turns->items, turns->items + TURNS_KEPT, TURNS_KEPT * sizeof(*turns->items));
        turns->count = TURNS_KEPT;
    }
    vec_push(turns, turn);
}

static void note_turn(struct sched_latency *latency, const struct span *span)
{
    turn_vec *turns = turns_of(latency, span->cpu);
    struct cpu_holder *last = turns->count ? vec_last(turns) : NULL;

    /* A thread may change its name or its priority while it runs. */
    if (span->kind == SPAN_RUNNING && turns->count && last->thread == span->thread) {
        last->comm = span->comm;
        last->priority = MIN(last->priority, span->priority);
    }
    if (span->kind == SPAN_LOST_RUN && turns->count)
        last->thread = NULL;
    if (span->kind == MARK_SWITCH || (span->kind == SPAN_RUNNING && !turns->count))
        add_turn(latency, span->cpu,
                 (struct cpu_holder){span->thread, span->comm, span->priority,
                                     .start = span->time.start});

    /* Switch records do not say who came next, which may be a thread that they do not follow. */
    if (span->kind == SPAN_RUNNING && !span->other && !span->is_open)
        add_turn(latency, span->cpu, (struct cpu_holder){.start = span->time.end});
}

static void add_wait(struct thread_latency *thread, const struct span *span)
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
    if (length > interval_length(worst->span.time))
        *worst = (struct worst_wait){.span = *span, .lacks_holders = true};
}

void sched_latency_take(void *context, const struct span *span)
{
    struct sched_latency *latency = context;
    struct interval taken;

    if (span->cpu >= 0)
        note_turn(latency, span);
    if (!span->thread->tid || !span_passes(latency->filter, latency->replay, span, &taken))
        return;
    vec_extend(&latency->threads, (size_t)span->thread->index + 1);

    struct thread_latency *thread = &latency->threads.items[span->thread->index];

    thread->thread = span->thread;
    if (span->kind == SPAN_RUNNING)
        thread->runtime += interval_length(taken);
    if (span->kind == SPAN_RUNNING || span->kind == SPAN_LOST_RUN)
        thread->switches += !span->is_open;
    else if (span->kind == MARK_SWITCH)
        thread->migrations += span->other_cpu >= 0 && span->other_cpu != span->cpu;
    else if (span->kind == SPAN_WOKEN || span->kind == SPAN_PREEMPTED)
        add_wait(thread, span);
}

void sched_latency_finish(struct sched_latency *latency)
{
    int32_t recorder = (int32_t)capture_fact_number(&latency->replay->capture, FACT_RECORDER_PID);
    size_t kept = 0;

    for (size_t cpu = 0; cpu < latency->cpus.count; cpu++)
        find_holders(latency, (int16_t)cpu);
    vec_each (thread, &latency->threads) {
        if (!(thread->runtime || thread->switches || thread->delays.count || thread->preemptions))
            continue;
        thread->is_background =
            !thread->thread->has_program || (recorder && thread->thread->pid == recorder);
        latency->threads.items[kept++] = *thread;
    }
    latency->threads.count = kept;
}

void sched_latency_free(struct sched_latency *latency)
{
    vec_each (thread, &latency->threads)
        distribution_free(&thread->delays);
    vec_each (turns, &latency->cpus)
        vec_free(turns);
    vec_free(&latency->threads);
    vec_free(&latency->cpus);
}
