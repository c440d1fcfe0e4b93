#include "feature/sched/periods/causes.h"

#include "profile/timing/caller.h"

enum {
    WAKER_CHAIN_LIMIT = 3
};

/* The spans of one track are in order, and do not overlap. */
enum track {
    TRACK_STATES,
    TRACK_FAULTS,
    TRACK_INTERRUPTS,
    TRACK_SAMPLES,
    TRACK_MIGRATIONS,
    TRACK_COUNT
};

struct explanation {
    const struct cycle_history *history;
    const struct sched_thread *thread; /* whose cycle it is */
    const struct cycle *cycle;
    cause_vec *causes;
    struct intern keys;
    frame_vec frames;
};

/* The spans of a track that overlap a time. */
struct range {
    const struct span *next, *end;
};

#define range_each(item, ...)                                                                  \
    for (struct range item##_range = __VA_ARGS__; item##_range.next; item##_range.next = NULL) \
        for (const struct span *item = item##_range.next; item < item##_range.end; item++)

DEFINE_ORDER(compare_windows, struct interval, start, SMALLEST_FIRST)

void cycle_history_watch(struct cycle_history *history, const loop_vec *loops)
{
    vec_each (loop, loops) {
        vec_each (cycle, &(*loop)->worst)
            vec_push(&history->windows, cycle->time);
        vec_each (sleep, &(*loop)->sleeps)
            vec_push(&history->windows, sleep->time);
    }

    struct interval *windows = history->windows.items;

    /* With the ends in order too, they can be searched. */
    vec_sort(&history->windows, compare_windows);
    for (size_t i = 1; i < history->windows.count; i++)
        windows[i].end = MAX(windows[i].end, windows[i - 1].end);
}

bool cycle_history_wants(const struct cycle_history *history, struct interval time)
{
    const struct interval *windows = history->windows.items;
    size_t next = lower_bound(i, history->windows.count, windows[i].end < time.start);

    return next < history->windows.count && windows[next].start <= time.end;
}

static enum track track_of(const struct span *span)
{
    switch (span->kind) {
    case SPAN_FAULT:
        return TRACK_FAULTS;
    case SPAN_INTERRUPT:
        return TRACK_INTERRUPTS;
    case MARK_SAMPLE:
        return TRACK_SAMPLES;
    case MARK_MIGRATION:
        return TRACK_MIGRATIONS;
    default:
        return span->kind <= SPAN_PREEMPTED ? TRACK_STATES : TRACK_COUNT;
    }
}

/* CPUs' clocks can disagree, and no time may count twice. */
static void append(span_vec *track, struct span span)
{
    span.time.start = MAX(span.time.start, track->count ? vec_last(track)->time.end : 0);
    if (span.time.start <= span.time.end)
        vec_push(track, span);
}

void cycle_history_take(struct cycle_history *history, const struct span *span)
{
    size_t first = (size_t)span->thread->index * TRACK_COUNT;
    enum track track = track_of(span);

    if (track == TRACK_COUNT || !cycle_history_wants(history, span->time))
        return;
    vec_extend(&history->threads, first + TRACK_COUNT);
    append(&history->threads.items[first + track], *span);
    if (span->kind == SPAN_RUNNING && span->cpu >= 0) {
        vec_extend(&history->cpus, (size_t)span->cpu + 1);
        append(&history->cpus.items[span->cpu], *span);
    }
}

void cycle_history_free(struct cycle_history *history)
{
    vec_each (track, &history->threads)
        free(track->items);
    vec_each (track, &history->cpus)
        free(track->items);
    vec_free(&history->threads);
    vec_free(&history->cpus);
    vec_free(&history->windows);
}

static struct range range_in(const span_vec *tracks, size_t count, size_t index,
                             struct interval time)
{
    if (index >= count || !tracks[index].count)
        return (struct range){0};

    const struct span *spans = tracks[index].items;

    return (struct range){
        spans + lower_bound(i, tracks[index].count, spans[i].time.end <= time.start),
        spans + lower_bound(i, tracks[index].count, spans[i].time.start < time.end)};
}

static struct range range_of(const struct explanation *explanation,
                             const struct sched_thread *thread, enum track track,
                             struct interval time)
{
    return range_in(explanation->history->threads.items, explanation->history->threads.count,
                    (size_t)thread->index * TRACK_COUNT + track, time);
}

static struct interval overlap(struct interval left, struct interval right)
{
    uint64_t start = MAX(left.start, right.start);

    return (struct interval){start, MAX(start, MIN(left.end, right.end))};
}

static bool is_in_fault(const struct explanation *explanation, const struct span *span)
{
    struct range faults = range_of(explanation, span->thread, TRACK_FAULTS, span->time);

    return faults.next < faults.end;
}

static uint32_t add(struct explanation *explanation, const struct cause_key *key, uint64_t time,
                    bool counts)
{
    uint64_t words[] = {(uintptr_t)key->thread, (uintptr_t)key->name, (uintptr_t)key->wait,
                        map_pair(key->parent, (uint16_t)key->priority),
                        map_pair(key->kind, key->is_inherited | key->by_interrupt << 1 |
                                                key->is_uninterruptible << 2)};
    uint32_t id = intern_bytes(&explanation->keys, words, sizeof(words));

    vec_extend(explanation->causes, (size_t)id + 1);

    struct cause *cause = &explanation->causes->items[id];

    cause->key = *key;
    cause->id = id;
    cause->time += time;
    cause->count += counts;
    return id;
}

static uint32_t add_part(struct explanation *explanation, uint32_t parent, enum cause_kind kind,
                         uint64_t time)
{
    return add(explanation, &(struct cause_key){.parent = parent, .kind = kind}, time, false);
}

/* The program's own function, if the stack reaches one. Otherwise the leaf, or NULL. */
static const char *function_of(struct explanation *explanation, const struct span *span)
{
    struct stack_table *stacks = &explanation->history->activity->replay->stacks;
    frame_vec *frames = &explanation->frames;

    if (span->stack == NO_STACK)
        return NULL;
    stack_table_expand(stacks, span->stack, frames);

    size_t caller = caller_in_program(stacks, frames);

    if (caller == frames->count && span->kind == SPAN_BLOCKED)
        return NULL;
    return caller_label(stacks, frames, caller < frames->count ? caller : 0);
}

/* An interrupt or a fault counts once, in the run in which it ends. */
static void add_handler(struct explanation *explanation, uint32_t parent, const struct span *span,
                        struct interval run, uint64_t time)
{
    struct replay *replay = explanation->history->activity->replay;
    bool is_fault = span->kind == SPAN_FAULT;
    struct cause_key key = {
        .parent = add_part(explanation, parent, is_fault ? PART_FAULTS : PART_INTERRUPTS, time),
        .kind = CAUSE_HANDLER,
        .name = is_fault ? function_of(explanation, span)
                         : intern_get(&replay->stacks.strings, (uint32_t)span->detail)};

    add(explanation, &key, time, span->time.end <= run.end);
}

static void explain_run(struct explanation *explanation, uint32_t parent,
                        const struct sched_thread *thread, struct interval run)
{
    uint64_t left = interval_length(run);

    range_each (interrupt, range_of(explanation, thread, TRACK_INTERRUPTS, run)) {
        uint64_t time = interval_length(overlap(interrupt->time, run));

        add_handler(explanation, parent, interrupt, run, time);
        left -= time;
    }
    range_each (fault, range_of(explanation, thread, TRACK_FAULTS, run)) {
        struct interval part = overlap(fault->time, run);
        uint64_t time = interval_length(part);

        range_each (interrupt, range_of(explanation, thread, TRACK_INTERRUPTS, part))
            time -= interval_length(overlap(interrupt->time, part));
        add_handler(explanation, parent, fault, run, time);
        left -= time;
    }

    struct cause_key key = {.parent = add_part(explanation, parent, PART_RUNNING, left),
                            .kind = CAUSE_SAMPLES};

    range_each (sample, range_of(explanation, thread, TRACK_SAMPLES, run)) {
        key.name = function_of(explanation, sample);
        if (!is_in_fault(explanation, sample))
            add(explanation, &key, 0, true);
    }
}

static bool is_less_urgent(const struct explanation *explanation, int16_t priority)
{
    return priority_is_realtime(explanation->thread->priority) && priority != PRIORITY_UNKNOWN &&
           priority > explanation->thread->priority;
}

/* Returns whether a thread that is less urgent than the cycle's had the CPU. */
static bool add_holders(struct explanation *explanation, uint32_t part, int16_t cpu,
                        struct interval time)
{
    const struct cycle_history *history = explanation->history;
    bool has_lesser = false;

    range_each (run, range_in(history->cpus.items, history->cpus.count, (size_t)cpu, time)) {
        struct cause_key key = {
            .thread = run->thread, .parent = part, .priority = run->priority, .kind = CAUSE_HOLDER};

        add(explanation, &key, interval_length(overlap(run->time, time)), true);
        has_lesser |= run->thread->tid && is_less_urgent(explanation, run->priority);
    }
    return has_lesser;
}

static bool explain_queueing(struct explanation *explanation, uint32_t parent,
                             const struct span *wait, struct interval time)
{
    uint32_t part =
        add_part(explanation, parent, wait->kind == SPAN_WOKEN ? PART_RUNNABLE : PART_PREEMPTED,
                 interval_length(time));
    struct interval stay = wait->time;
    int16_t cpu = wait->cpu;
    bool has_lesser = false;

    range_each (move, range_of(explanation, wait->thread, TRACK_MIGRATIONS, wait->time)) {
        stay.end = move->time.end;
        has_lesser |= add_holders(explanation, part, move->other_cpu, overlap(stay, time));
        stay = (struct interval){stay.end, wait->time.end};
        cpu = move->cpu;
    }
    return add_holders(explanation, part, cpu, overlap(stay, time)) || has_lesser;
}

static bool explain_thread(struct explanation *explanation, uint32_t parent,
                           const struct sched_thread *thread, struct interval time, unsigned depth);

static bool explain_sleep(struct explanation *explanation, uint32_t parent,
                          const struct span *sleep, struct interval time, unsigned depth)
{
    uint32_t call = sleep->detail & BLOCKED_WAIT_MASK;
    const struct wait_point *wait =
        call ? intern_get(&explanation->history->activity->waits, call - 1) : NULL;
    bool is_overdue = !depth && time.end <= explanation->cycle->woken;
    enum cause_kind part = is_overdue                        ? PART_TIMER
                           : is_in_fault(explanation, sleep) ? PART_FAULTS
                                                             : PART_BLOCKED;
    struct cause_key key = {.thread = sleep->other,
                            .name = function_of(explanation, sleep),
                            .wait = wait,
                            .parent = add_part(explanation, parent, part, interval_length(time)),
                            .kind = CAUSE_SLEEP,
                            .is_inherited = sleep->detail & BLOCKED_AS_LENDER,
                            .by_interrupt = sleep->by_interrupt && !sleep->other,
                            .is_uninterruptible = sleep->state == 'D'};

    /* A timer's interrupt is late if the thread on its CPU has interrupts off. */
    if (is_overdue && !sleep->other)
        return add_holders(explanation, key.parent, explanation->cycle->waker_cpu, time);

    uint32_t id = add(explanation, &key, interval_length(time), true);

    if (!sleep->other || depth == WAKER_CHAIN_LIMIT)
        return false;

    bool was_kept_waiting = explain_thread(explanation, id, sleep->other, time, depth + 1);

    explanation->causes->items[id].is_inversion |=
        !depth && !key.is_inherited && is_less_urgent(explanation, sleep->other->priority) &&
        (was_kept_waiting || (wait && wait->lock));
    return was_kept_waiting;
}

/* Returns whether `thread` waited for a CPU held by a thread less urgent than the cycle's. */
static bool explain_thread(struct explanation *explanation, uint32_t parent,
                           const struct sched_thread *thread, struct interval time, unsigned depth)
{
    uint64_t unknown = interval_length(time);
    bool was_kept_waiting = false;

    range_each (span, range_of(explanation, thread, TRACK_STATES, time)) {
        struct interval part = overlap(span->time, time);

        unknown -= interval_length(part);
        if (span->kind == SPAN_RUNNING)
            explain_run(explanation, parent, thread, part);
        else if (span->kind == SPAN_BLOCKED)
            was_kept_waiting |= explain_sleep(explanation, parent, span, part, depth);
        else
            was_kept_waiting |= explain_queueing(explanation, parent, span, part);
    }
    add_part(explanation, parent, PART_UNKNOWN, unknown);
    return was_kept_waiting;
}

static int compare_causes(const void *left_cause, const void *right_cause)
{
    const struct cause *left = left_cause, *right = right_cause;

    return COMPARE(left->key.parent, right->key.parent) ?: COMPARE(right->time, left->time)
               ?: COMPARE(right->count, left->count) ?: COMPARE(left->id, right->id);
}

void cycle_history_explain(const struct cycle_history *history, const struct sched_thread *thread,
                           const struct cycle *cycle, cause_vec *causes)
{
    struct explanation explanation = {
        .history = history, .thread = thread, .cycle = cycle, .causes = causes};

    causes->count = 0;
    add_part(&explanation, UINT32_MAX, PART_UNKNOWN, 0);
    explain_thread(&explanation, 0, thread, cycle->time, 0);
    vec_sort(causes, compare_causes);
    intern_free(&explanation.keys);
    vec_free(&explanation.frames);
}
