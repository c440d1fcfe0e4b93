#include "feature/sched/periods/cycles.h"

#include "feature/sched/periods/thread_choice.h"
#include "profile/timing/caller.h"
#include "profile/timing/schedule.h"

enum {
    PERIODS_KEPT = 512,
    REGULAR_SPREAD_DIVISOR = 10, /* the middle half of the periods is within a tenth */
};

/* What is known of one wait, by its end. */
struct wait_times {
    uint64_t entry;
    uint64_t due;   /* by its timer, or 0 */
    uint64_t woken; /* or 0 */
    uint64_t slept;
    int16_t waker_cpu;
};

struct waiter {
    bool is_chosen, has_calls, is_asleep;
    uint64_t queued_since; /* if it was woken from a sleep, and is not yet seen on a CPU */
    uint64_t left_cpu;
    const struct sched_thread *softirq_thread; /* the one that last woke it, or NULL */

    uint32_t call; /* the id of its struct wait_point plus one, or 0 outside a call */
    struct wait_times times;
    VEC(struct loop *) loops;

    uint64_t timers[2]; /* due times of the callbacks that it is in, the innermost first */
    uint32_t lender;    /* the index plus one of the thread whose priority it has */
    bool is_lender;     /* in its latest sleep */
};

static struct waiter *waiter_of(struct cycle_finder *finder, const struct sched_thread *thread)
{
    vec_extend(&finder->waiters, (size_t)thread->index + 1);
    return &finder->waiters.items[thread->index];
}

static struct loop *loop_of(struct cycle_finder *finder, const struct sched_thread *thread,
                            uint32_t wait)
{
    struct map_entry *entry = map_put(&finder->loops, map_pair(thread->index, wait));

    if (!entry->pointer) {
        struct loop *loop = entry->pointer = memory_alloc(1, sizeof(*loop));
        const struct map_entry *deadline = map_find(finder->deadlines, thread->index);

        loop->thread = thread;
        loop->wait = intern_get(&finder->activity->waits, wait);
        loop->deadline = deadline ? deadline->number : 0;
        vec_push(&waiter_of(finder, thread)->loops, loop);
    }
    return entry->pointer;
}

static void keep_if_worst(const struct cycle_finder *finder, cycle_vec *worst,
                          const struct cycle *cycle)
{
    size_t place = lower_bound(
        i, worst->count, interval_length(worst->items[i].time) >= interval_length(cycle->time));

    if (place == finder->worst_count)
        return;
    vec_extend(worst, MIN(worst->count + 1, finder->worst_count));
    memmove(&worst->items[place + 1], &worst->items[place],
            (worst->count - place - 1) * sizeof(*cycle));
    worst->items[place] = *cycle;
}

/* Keeps an evenly spaced subset of the periods, for an unrounded median in bounded memory. */
static void add_period(struct loop *loop, uint64_t period)
{
    if (loop->periods.count % (1ULL << loop->halvings) == 0)
        vec_push(&loop->kept_periods, period);
    distribution_add(&loop->periods, period);
    if (loop->kept_periods.count < PERIODS_KEPT)
        return;
    loop->halvings++;
    loop->kept_periods.count /= 2;
    for (size_t i = 0; i < loop->kept_periods.count; i++)
        loop->kept_periods.items[i] = loop->kept_periods.items[2 * i];
}

static void end_cycle(const struct cycle_finder *finder, struct loop *loop, uint64_t time,
                      bool is_open)
{
    const struct replay *replay = finder->schedule->replay;
    struct cycle cycle = loop->current;
    struct interval start = {cycle.time.start, cycle.time.start};

    /* A periodic timer is set again before the previous cycle. */
    struct interval evidence = {loop->entries[0] ?: loop->entries[1], time};
    uint64_t due = cycle.time.start - cycle.behind, last_due = loop->last_due;

    loop->current = (struct cycle){0};
    loop->last_due = 0;
    if (!cycle.time.start || time < cycle.time.start ||
        !filter_cut_time(finder->filter, replay_totals(replay)->first_time, &start.start,
                         &start.end))
        return;
    if (schedule_has_gap(finder->schedule, evidence)) {
        loop->left_out++;
        return;
    }
    cycle.time.end = time;
    cycle.is_open = is_open;
    keep_if_worst(finder, &loop->worst, &cycle);
    if (is_open)
        return;

    uint64_t length = interval_length(cycle.time);

    distribution_add(&loop->lengths, length);
    if (loop->wait->call)
        distribution_add(&loop->delays, loop->delay);
    if (last_due && due >= last_due)
        add_period(loop, due - last_due);
    if (last_due && loop->is_untimed)
        keep_if_worst(finder, &loop->sleeps,
                      &(struct cycle){.time = {loop->entries[1], cycle.time.start}});
    loop->last_due = due;
    loop->overruns += cycle.time.start == loop->entries[1];
    loop->late += length > loop->deadline;
    loop->late_behind += length <= loop->deadline && length + cycle.behind > loop->deadline;
}

/* Cycles do not overlap: one that is overdue starts where the one before it ends. */
static void begin_cycle(struct loop *loop, const struct wait_times *wait, uint64_t now)
{
    uint64_t due = wait->due ?: wait->slept ? wait->woken : wait->entry;
    uint64_t start = MAX(due, wait->entry);

    loop->current = (struct cycle){.time.start = start,
                                   .woken = MAX(start, wait->woken),
                                   .behind = start - due,
                                   .waker_cpu = wait->waker_cpu};
    loop->delay = now - MIN(due, now);
    loop->is_untimed = !wait->due;
    loop->entries[0] = loop->entries[1];
    loop->entries[1] = wait->entry;
    loop->slept += wait->slept;
    loop->longest_sleep = MAX(loop->longest_sleep, wait->slept);
}

/* These threads have to wait for a CPU like any other. */
static bool runs_softirqs(const struct sched_thread *thread)
{
    return name_has_word(thread->comm, "^ktimers/ ^ktimersoftd/ ^ksoftirqd/");
}

/* The thread in which an interrupt gave that wake-up, or NULL. */
static const struct sched_thread *interrupted_by(const struct cycle_finder *finder,
                                                 const struct span *wake)
{
    return wake->by_interrupt && (size_t)wake->cpu < finder->running.count
               ? finder->running.items[wake->cpu]
               : NULL;
}

/*
 * The thread is woken again, so it has run unseen. PREEMPT_RT silently drops a CPU's events while
 * the thread that serves perf is preempted.
 */
static void skip_unseen_run(struct waiter *waiter)
{
    vec_each (loop, &waiter->loops) {
        (*loop)->left_out += (*loop)->last_due != 0;
        (*loop)->current = (struct cycle){0};
        (*loop)->last_due = 0;
    }
    waiter->is_asleep = true;
    waiter->left_cpu = waiter->times.entry = waiter->queued_since;
}

/*
 * A sleep whose time has passed does not leave the CPU, but its timer still wakes the thread.
 * Without system calls, waits are told apart by who ends them.
 */
static void take_wake(struct cycle_finder *finder, struct waiter *waiter, const struct span *wake)
{
    const struct sched_thread *interrupted = interrupted_by(finder, wake);
    bool is_deep = waiter->is_asleep && wake->state == 'D';
    bool is_by_program = wake->other && wake->other->has_program;
    struct wait_times times = {
        .entry = waiter->is_asleep ? MIN(waiter->left_cpu, wake->time.end) : wake->time.end,
        .due = interrupted ? finder->waiters.items[interrupted->index].timers[0] : 0,
        .woken = wake->time.end,
        .waker_cpu = wake->cpu};

    times.slept = times.woken - times.entry;
    if (waiter->call) {
        /* On its way out of the call, it may still have to wait for one of the kernel's locks. */
        times.entry = waiter->times.entry;
        if (!waiter->times.woken || (waiter->is_asleep && !is_deep))
            waiter->times = times;
    } else if (waiter->is_chosen && !waiter->has_calls &&
               (waiter->is_asleep || (waiter->left_cpu && (wake->by_interrupt || is_by_program)))) {
        struct wait_point wait = {.object = is_by_program ? wake->other->index + 1 : 0,
                                  .rank = waiter->is_lender ? RANK_LOCK
                                          : is_deep         ? RANK_UNINTERRUPTIBLE
                                                            : RANK_ORDINARY};
        struct loop *loop = loop_of(finder, wake->thread,
                                    intern_bytes(&finder->activity->waits, &wait, sizeof(wait)));

        loop->waker = is_by_program ? wake->other : NULL;
        end_cycle(finder, loop, times.entry, false);
        begin_cycle(loop, &times, times.woken);
    }
    waiter->queued_since = waiter->is_asleep ? wake->time.end : 0;
    waiter->is_asleep = false;
    waiter->softirq_thread = interrupted && runs_softirqs(interrupted) ? interrupted : NULL;
}

static void take_boost(struct cycle_finder *finder, const struct span *mark)
{
    struct waiter *owner = waiter_of(finder, mark->other);
    struct waiter *lender = owner->lender ? &finder->waiters.items[owner->lender - 1] : NULL;

    if (lender && lender->is_asleep)
        lender->is_lender = true;
    owner->lender = mark->detail ? mark->thread->index + 1 : 0;
}

/* Asleep in no known call, the thread may just as well be between cycles. */
static void take_last_span(struct cycle_finder *finder, struct waiter *waiter,
                           const struct span *span)
{
    bool may_be_idle = !waiter->has_calls && span->kind == SPAN_BLOCKED && span->state != 'D';

    vec_each (loop, &waiter->loops)
        end_cycle(finder, *loop, may_be_idle ? span->time.start : span->time.end, true);
}

void cycle_finder_take(struct cycle_finder *finder, struct span *span)
{
    struct waiter *waiter = waiter_of(finder, span->thread);
    uint64_t time = span->time.end;

    if (span->kind == MARK_SWITCH && !waiter->is_chosen)
        finder->has_seen_thread |= waiter->is_chosen =
            thread_choice_matches(finder->thread_choice, span->thread->tid, span->thread->comm);
    if ((span->kind == MARK_SWITCH || span->kind == MARK_TIMER) && span->cpu >= 0) {
        vec_extend(&finder->running, (size_t)span->cpu + 1);
        finder->running.items[span->cpu] = span->thread;
    }
    switch (span->kind) {
    case SPAN_RUNNING:
    case SPAN_LOST_RUN:
        waiter->is_asleep = span->state != 'R';
        waiter->is_lender = false;
        waiter->queued_since = 0;
        waiter->left_cpu = time;
        break;
    case MARK_SWITCH:
        waiter->is_asleep = false;
        waiter->queued_since = 0;
        break;
    case SPAN_BLOCKED:
        span->detail = waiter->call | (waiter->is_lender ? BLOCKED_AS_LENDER : 0);
        if (span->by_interrupt)
            span->other = waiter->softirq_thread;

        /* An interrupt wakes a softirq thread as it exits, so the waker shown is a bystander. */
        if (span->other && span->state != 'D' && runs_softirqs(span->thread)) {
            span->other = NULL;
            span->by_interrupt = true;
        }
        break;
    case MARK_WAKE:
        if (waiter->queued_since)
            skip_unseen_run(waiter);
        take_wake(finder, waiter, span);
        break;
    case MARK_CALL:
        waiter->has_calls = true;
        waiter->call = (uint32_t)span->detail + 1;
        waiter->times = (struct wait_times){.entry = time};
        if (waiter->is_chosen)
            end_cycle(finder, loop_of(finder, span->thread, waiter->call - 1), time, false);
        break;
    case MARK_RETURN:
        if (waiter->is_chosen && waiter->call)
            begin_cycle(loop_of(finder, span->thread, waiter->call - 1), &waiter->times, time);
        waiter->call = 0;
        break;
    case MARK_TIMER:
        waiter->timers[1] = waiter->timers[0];
        waiter->timers[0] = span->detail;
        break;
    case MARK_TIMER_END:
        waiter->timers[0] = waiter->timers[1];
        waiter->timers[1] = 0;
        break;
    case MARK_BOOST:
        take_boost(finder, span);
        break;
    default:
        break;
    }
    if (span->is_open)
        take_last_span(finder, waiter, span);
}

static bool is_candidate(const struct cycle_finder *finder, const struct waiter *waiter,
                         const struct loop *loop)
{
    const struct wait_point *wait = loop->wait;

    if (!wait->call == waiter->has_calls || loop->lengths.count + loop->left_out < 2)
        return false;
    if (finder->call_choice)
        return wait->call && strcmp(wait->call, finder->call_choice) == 0;
    return loop->slept || wait->rank == RANK_ABSOLUTE_SLEEP || !wait->call;
}

/* One long wait, as for the start or for a lock, does not make a loop. */
static bool is_likelier(const struct loop *loop, const struct loop *other)
{
    return (COMPARE(loop->wait->rank, other->wait->rank)
                ?: COMPARE(loop->slept - loop->longest_sleep,
                           other->slept - other->longest_sleep)) > 0;
}

static uint64_t usual_period(struct loop *loop)
{
    const uint64_t *periods = loop->kept_periods.items;
    size_t count = loop->kept_periods.count;

    if (count < 2)
        return 0;
    vec_sort(&loop->kept_periods, compare_u64);

    uint64_t median = periods[count / 2], spread = periods[count * 3 / 4] - periods[count / 4];

    return spread <= median / REGULAR_SPREAD_DIVISOR
               ? (median + NS_PER_US / 2) / NS_PER_US * NS_PER_US
               : 0;
}

static int compare_loops(const void *left_loop, const void *right_loop)
{
    const struct sched_thread *left = (*(struct loop *const *)left_loop)->thread;
    const struct sched_thread *right = (*(struct loop *const *)right_loop)->thread;

    return COMPARE(left->priority, right->priority) ?: COMPARE(left->index, right->index);
}

void cycle_finder_choose(const struct cycle_finder *finder, loop_vec *loops)
{
    vec_each (waiter, &finder->waiters) {
        struct loop *best = NULL;

        vec_each (loop, &waiter->loops) {
            if (is_candidate(finder, waiter, *loop) && (!best || is_likelier(*loop, best)))
                best = *loop;
        }

        /* A thread starts with its creator's name. */
        if (best &&
            thread_choice_matches(finder->thread_choice, best->thread->tid, best->thread->comm) &&
            filter_takes_task(finder->filter, best->thread->pid, best->thread->tid,
                              best->thread->comm, -1))
            vec_push(loops, best);
    }
    vec_each (loop, loops) {
        cycle_vec *sleeps = &(*loop)->sleeps;
        uint64_t period = (*loop)->usual_period = usual_period(*loop);

        while (sleeps->count && (!period || interval_length(vec_last(sleeps)->time) <=
                                                period + period / REGULAR_SPREAD_DIVISOR))
            sleeps->count--;
    }
    vec_sort(loops, compare_loops);
}

void cycle_finder_free(struct cycle_finder *finder)
{
    map_each (entry, &finder->loops) {
        struct loop *loop = entry->pointer;

        distribution_free(&loop->lengths);
        distribution_free(&loop->periods);
        distribution_free(&loop->delays);
        free(loop->worst.items);
        free(loop->sleeps.items);
        free(loop->kept_periods.items);
        free(loop);
    }
    vec_each (waiter, &finder->waiters)
        free(waiter->loops.items);
    vec_free(&finder->waiters);
    vec_free(&finder->running);
    map_free(&finder->loops);
}
