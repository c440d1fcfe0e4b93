#include "feature/top/live_profile.h"

#include <math.h>

enum {
    FULL_STRENGTH = 256, /* so that a weight of one can fade */
    HALF_LIVES_KEPT = 4, /* an interval is dropped once it is this many half-lives old */
    SPARE_STACKS = 4096
};

static int take(struct sink *sink, const struct delivery *delivery, struct error *err)
{
    struct live_profile *live = (struct live_profile *)sink;
    const struct record *record = delivery->record;
    struct profile *profile = &live->current;

    (void)err;
    if (record_is_throttling(record))
        profile_see_throttling(profile, record);
    if (record->type != PERF_RECORD_SAMPLE)
        return 0;
    stack_quality_add(&live->quality, delivery->machine, delivery->thread, &delivery->stack);
    if (live->is_paused)
        return 0;

    struct profile_key key = {
        .task = profile_task(profile, delivery->thread),
        .cpu = live->keeps_cpus ? record->cpu : -1,
        .stack = stack_table_add(&live->stacks, delivery->thread, &delivery->stack)};
    bool passes = filter_takes_record(live->filter, delivery->thread, record, 0) &&
                  filter_takes_stack(live->filter, &live->stacks, key.stack);

    profile_take_sample(profile, record, key, passes);
    return 0;
}

/* Every interval has all the series, under the same numbers, so that they can be merged. */
static void start_profile(struct live_profile *live, struct profile *profile)
{
    *profile = (struct profile){.stacks = &live->stacks};
    profile_add_events(profile, &live->source->capture);
}

static struct stack_table empty_stacks(const struct live_profile *live)
{
    return (struct stack_table){.machine = &live->source->machine,
                                .symbolizer = live->source->symbolizer,
                                .is_for_machines = live->is_for_machines,
                                .labels.wants_full = live->wants_full_names};
}

void live_profile_init(struct live_profile *live)
{
    live->sink.take = take;
    live->stacks = empty_stacks(live);
    start_profile(live, &live->current);
    start_profile(live, &live->shown);
}

static void drop_oldest(struct live_profile *live)
{
    profile_free(&live->intervals.items[0].profile);
    vec_remove(&live->intervals, 0);
}

void live_profile_free(struct live_profile *live)
{
    while (live->intervals.count)
        drop_oldest(live);
    vec_free(&live->intervals);
    profile_free(&live->current);
    profile_free(&live->shown);
    stack_table_free(&live->stacks);
    stack_quality_free(&live->quality);
}

void live_profile_reset(struct live_profile *live)
{
    while (live->intervals.count)
        drop_oldest(live);
    profile_free(&live->current);
    start_profile(live, &live->current);
}

/* A table only grows, so the stacks that are still in use move to a new one now and then. */
static void shed_stacks(struct live_profile *live)
{
    uint64_t rows = vec_sum(interval, &live->intervals, interval->profile.rows.count);
    if (stack_table_count(&live->stacks) < rows + rows / 2 + SPARE_STACKS)
        return;

    struct stack_table fresh = empty_stacks(live);

    vec_each (interval, &live->intervals) {
        vec_each (row, &interval->profile.rows)
            row->key.stack = stack_table_copy(&fresh, &live->stacks, row->key.stack);
    }
    stack_table_free(&live->stacks);
    live->stacks = fresh;
    live->filter->site_verdicts.count = 0;
}

static void add_interval(struct profile *shown, const struct profile *interval, uint64_t strength)
{
    AUTO_FREE uint32_t *tasks = memory_alloc(interval->tasks.count + 1, sizeof(*tasks));

    for (size_t i = 0; i < interval->tasks.count; i++)
        tasks[i] = profile_add_task(shown, interval->tasks.items[i]);
    for (size_t i = 0; i < interval->series.count; i++) {
        const struct series *series = &interval->series.items[i];

        shown->series.items[i].filtered_weight += series->filtered_weight * strength;
        shown->series.items[i].throttles += series->throttles;
        shown->series.items[i].paused_ns += series->paused_ns;
        if (series->samples)
            shown->series.items[i].core = series->core;
    }
    vec_each (row, &interval->rows) {
        struct profile_row faded = {row->key, row->samples, row->weight * strength};

        faded.key.task = tasks[row->key.task];

        size_t index = (size_t)(row - interval->rows.items);
        uint32_t shown_row = profile_add_row(shown, faded);

        if (index < interval->paused.count)
            profile_add_paused(
                shown, shown_row,
                (struct paused_weights){interval->paused.items[index].without_cycles * strength,
                                        interval->paused.items[index].unpaired * strength});
    }
    shown->first_time = shown->first_time ?: interval->first_time;
    shown->last_time = interval->last_time ?: shown->last_time;
}

static uint64_t strength_at(const struct live_profile *live, uint64_t age_ns)
{
    if (!live->half_life_ns)
        return 1;
    return (uint64_t)(FULL_STRENGTH * exp2(-(double)age_ns / (double)live->half_life_ns));
}

void live_profile_refresh(struct live_profile *live, uint64_t now_ns)
{
    /* Nothing more is added to it, so it needs no index. */
    intern_free(&live->current.row_keys);

    struct profile *ended =
        &vec_push(&live->intervals, (struct live_interval){live->current, now_ns})->profile;

    start_profile(live, &live->current);
    live->current.throttling = ended->throttling;
    ended->throttling = (struct throttling){0};
    while (live->intervals.count > 1 &&
           (now_ns - live->intervals.items[0].end_ns) / HALF_LIVES_KEPT >= live->half_life_ns)
        drop_oldest(live);
    profile_free(&live->shown);
    shed_stacks(live);
    start_profile(live, &live->shown);
    vec_each (interval, &live->intervals)
        add_interval(&live->shown, &interval->profile,
                     strength_at(live, now_ns - interval->end_ns));
}
