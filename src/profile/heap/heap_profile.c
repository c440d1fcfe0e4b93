#include "profile/heap/heap_profile.h"

#define FIRST_PERIOD_NS (16 * NS_PER_MS)
#define SHORTEST_GROWTH_NS NS_PER_S
#define LARGEST_FIGURE (INT64_MAX / 2)

const struct heap_measure heap_measures[HEAP_MEASURE_COUNT] = {
    {"peak_bytes", "peak_space", SITE_PEAK_BYTES, UNIT_BYTES},
    {"live_bytes", "inuse_space", SITE_LIVE_BYTES, UNIT_BYTES},
    {"leaked_bytes", "leaked_space", SITE_LEAKED_BYTES, UNIT_BYTES},
    {"allocated_bytes", "alloc_space", SITE_ALLOCATED_BYTES, UNIT_BYTES},
    {"allocations", "alloc_objects", SITE_ALLOCATIONS, UNIT_BLOCKS},
    {"temporary_allocations", "temporary_objects", SITE_TEMPORARY, UNIT_BLOCKS},
    {"live_blocks", "inuse_objects", SITE_LIVE_BLOCKS, UNIT_BLOCKS},
    {"leaked_blocks", "leaked_objects", SITE_LEAKED_BLOCKS, UNIT_BLOCKS},
    {"mapped_bytes", "mapped_space", SITE_MAPPED_BYTES, UNIT_BYTES},
};

/* No figure is negative, and none overflows, whatever the file says. */
static void add_figure(int64_t *figure, int64_t change)
{
    *figure = MAX(*figure + MIN(change, LARGEST_FIGURE - *figure), 0);
}

static void add_figures(int64_t *figures, const int64_t *changes)
{
    for (int field = 0; field < HEAP_FIELD_COUNT; field++)
        add_figure(&figures[field], changes[field]);
}

static void carry_floor(const struct heap_profile *heap, struct heap_site *site)
{
    while (site->period < heap->elapsed_ns / heap->period_ns)
        site->floors[++site->period] = site->values[SITE_LIVE_BYTES];
}

static void add_point(const struct heap_profile *heap, struct heap_history *process,
                      struct heap_point point)
{
    uint64_t width = heap->period_ns / HEAP_POINTS_PER_PERIOD;
    struct heap_point *last = process->points.count ? vec_last(&process->points) : NULL;

    if (!last || last->time / width != point.time / width)
        vec_push(&process->points, point);
    else if (point.live >= last->live)
        *last = point;
}

/* The run's length is not known ahead, so periods merge in pairs as it grows. */
static void double_periods(struct heap_profile *heap)
{
    vec_each (site, &heap->sites) {
        for (size_t i = site->period + 1; i < HEAP_PERIODS; i++)
            site->floors[i] = site->values[SITE_LIVE_BYTES];
        for (size_t i = 0; i < HEAP_PERIODS / 2; i++)
            site->floors[i] = MIN(site->floors[2 * i], site->floors[2 * i + 1]);
        site->period /= 2;
    }
    heap->period_ns *= 2;
    vec_each (process, &heap->processes) {
        size_t count = process->points.count;

        process->points.count = 0;
        for (size_t i = 0; i < count; i++)
            add_point(heap, process, process->points.items[i]);
    }
}

static void advance(struct heap_profile *heap, uint64_t time)
{
    heap->elapsed_ns = MAX(heap->elapsed_ns, time - MIN(time, heap->first_time));
    while (heap->elapsed_ns / heap->period_ns >= HEAP_PERIODS)
        double_periods(heap);
}

static void take_site_row(struct heap_profile *heap, struct heap_site *site,
                          const struct heap_row *row)
{
    carry_floor(heap, site);
    add_figures(site->values, row->changes);
    site->floors[site->period] = MIN(site->floors[site->period], site->values[SITE_LIVE_BYTES]);
}

static void take_process_row(struct heap_profile *heap, struct heap_history *process,
                             const struct heap_row *row)
{
    const int64_t *values = process->values;

    add_figures(process->values, row->changes);
    process->task = profile_task(heap->profile, heap->replay->thread);
    process->end_time = heap->elapsed_ns;

    /* A new peak came at some moment since the last update. */
    add_point(
        heap, process,
        (struct heap_point){
            heap->elapsed_ns,
            values[row->changes[PROCESS_PEAK_BYTES] ? PROCESS_PEAK_BYTES : PROCESS_LIVE_BYTES],
            values[PROCESS_MAPPED_BYTES], values[PROCESS_RSS_BYTES]});
}

/* Rows are numbered as they first appear, so an index that skips a number is damage. */
static void take_row(struct heap_profile *heap, const struct heap_row *row)
{
    if (row->table == HEAP_SITES && row->index < heap->sites.count) {
        take_site_row(heap, &heap->sites.items[row->index], row);
    } else if (row->table == HEAP_PROCESSES && row->index <= heap->processes.count) {
        vec_extend(&heap->processes, row->index + 1);
        take_process_row(heap, &heap->processes.items[row->index], row);
    } else if (row->table == HEAP_THREADS && row->index <= heap->threads.count) {
        vec_extend(&heap->threads, row->index + 1);
        heap->threads.items[row->index].task = profile_task(heap->profile, heap->replay->thread);
        add_figures(heap->threads.items[row->index].values, row->changes);
    }
}

/* `time`, or the END of --time if that is earlier. */
static uint64_t cut_time(const struct heap_profile *heap, uint64_t time)
{
    uint64_t start = 0;

    filter_cut_time(heap->filter, heap->first_time, &start, &time);
    return time;
}

static int take_record(void *context, struct error *err)
{
    struct heap_profile *heap = context;
    struct replay *replay = heap->replay;
    const struct record *record = &replay->record;
    uint64_t time = record->time;

    (void)err;
    if (record->type != PERF_RECORD_SAMPLE)
        return 0;
    heap->first_time = heap->first_time ?: time;
    if (cut_time(heap, time) != time)
        return 0;
    advance(heap, time);
    if (strcmp(record->event->name, HEAP_SITE_EVENT) == 0) {
        vec_push(&heap->stacks_by_row, replay_stack(replay));
        vec_push(&heap->sites,
                 (struct heap_site){.stack = *vec_last(&heap->stacks_by_row),
                                    .task = profile_task(heap->profile, replay->thread)});
    }

    struct cursor update = cursor_over(record->sample.raw, record->sample.raw_size);

    for (struct heap_row row; record->sample.raw_size && heap_row_decode(&update, &row);)
        take_row(heap, &row);
    return 0;
}

/*
 * The least that a site held in each quarter of the run must rise, and go on rising. That leaves
 * out a sawtooth, and a cache that has filled.
 */
static int64_t growth_of(const struct heap_profile *heap, struct heap_site *site)
{
    int64_t least[4] = {INT64_MAX, INT64_MAX, INT64_MAX, INT64_MAX};

    if (heap->elapsed_ns < SHORTEST_GROWTH_NS)
        return 0;
    carry_floor(heap, site);

    uint32_t count = site->period + 1;

    for (uint32_t i = 0; i < count; i++)
        least[4 * i / count] = MIN(least[4 * i / count], site->floors[i]);

    int64_t end = site->values[SITE_LIVE_BYTES];
    uint32_t second_quarter = (count + 3) / 4;
    double minutes =
        (double)(heap->elapsed_ns - second_quarter * heap->period_ns) / (60.0 * NS_PER_S);

    if (least[0] >= least[1] || least[1] >= least[2] || least[2] >= least[3] || least[3] >= end ||
        (least[3] - least[2]) < (least[2] - least[1]) / 4)
        return 0;
    return (int64_t)MIN((double)(end - least[1]) / minutes, (double)LARGEST_FIGURE);
}

static bool takes_task(const struct heap_profile *heap, uint32_t index)
{
    const struct task *task = &heap->profile->tasks.items[index];

    return filter_takes_task(heap->filter, task->pid, task->tid, task->comm, -1);
}

static void choose_processes(struct heap_profile *heap)
{
    size_t kept = 0;

    vec_each (process, &heap->processes) {
        const int64_t *values = process->values;

        vec_push(&process->points,
                 (struct heap_point){process->end_time, values[PROCESS_LIVE_BYTES],
                                     values[PROCESS_MAPPED_BYTES], values[PROCESS_RSS_BYTES]});
        process->is_chosen = takes_task(heap, process->task);
        if (!process->is_chosen)
            continue;
        heap->chosen_count++;
        heap->has_scan |= values[PROCESS_SCANS] > 0;
        if (!heap->largest ||
            values[PROCESS_PEAK_BYTES] >= heap->largest->values[PROCESS_PEAK_BYTES])
            heap->largest = process;
    }
    vec_each (thread, &heap->threads) {
        if (takes_task(heap, thread->task))
            heap->threads.items[kept++] = *thread;
    }
    heap->threads.count = kept;
}

/* Processes have their peaks at different times, so only one of them counts for the whole. */
static void add_to_totals(struct heap_profile *heap, struct heap_site site)
{
    if (!heap->largest || site.values[SITE_PROCESS] != heap->largest - heap->processes.items)
        site.values[SITE_PEAK_BYTES] = site.values[SITE_PEAK_BLOCKS] = 0;
    add_figures(heap->totals, site.values);
    for (uint32_t series = 0; series < HEAP_MEASURE_COUNT; series++) {
        int64_t weight = site.values[heap_measures[series].field];

        if (weight)
            profile_add(heap->profile, (struct profile_key){series, site.task, -1, site.stack},
                        heap->first_time, (uint64_t)weight);
    }
}

static int compare_places(const void *left_site, const void *right_site)
{
    const struct heap_site *left = left_site, *right = right_site;

    return COMPARE(left->stack, right->stack)
               ?: COMPARE(left->values[SITE_PROCESS], right->values[SITE_PROCESS]);
}

/* Merges the sites of a stack: first within each process, then between them. */
static void merge_sites(struct heap_profile *heap, bool across_processes)
{
    struct heap_site *last = NULL;

    vec_each (site, &heap->sites) {
        if (!last || (across_processes ? last->stack != site->stack : compare_places(last, site))) {
            last = last ? last + 1 : site;
            *last = *site;
            continue;
        }

        struct heap_site *lower =
            site->values[SITE_PEAK_BYTES] > last->values[SITE_PEAK_BYTES] ? last : site;

        if (across_processes)
            lower->values[SITE_PEAK_BYTES] = lower->values[SITE_PEAK_BLOCKS] = 0;
        site->values[SITE_PROCESS] = 0;
        add_figures(last->values, site->values);
        add_figure(&last->growth, site->growth);
    }
    heap->sites.count = last ? (size_t)(last - heap->sites.items) + 1 : 0;
}

static int finish(void *context, struct error *err)
{
    struct heap_profile *heap = context;
    uint64_t stop = capture_fact_number(&heap->replay->capture, FACT_STOP_NS);
    size_t kept = 0;

    (void)err;
    advance(heap, cut_time(heap, stop));
    choose_processes(heap);
    vec_each (site, &heap->sites) {
        if (!takes_task(heap, site->task) ||
            !filter_takes_stack(heap->filter, heap->profile->stacks, site->stack))
            continue;
        site->growth = growth_of(heap, site);
        add_to_totals(heap, *site);
        heap->sites.items[kept++] = *site;
    }
    heap->sites.count = kept;
    vec_sort(&heap->sites, compare_places);
    merge_sites(heap, false);
    merge_sites(heap, true);
    heap->profile->first_time = heap->first_time;
    heap->profile->last_time = heap->first_time + heap->elapsed_ns;
    return 0;
}

int heap_profile_read(struct heap_profile *heap, struct error *err)
{
    if (heap->filter->start || heap->filter->options->tids.count)
        return error_usage(err, "a heap's figures are those of whole processes, up to a moment: "
                                "use --pid, and --time ,END");
    heap->period_ns = FIRST_PERIOD_NS;
    heap->sample_interval = capture_fact_number(&heap->replay->capture, FACT_HEAP_SAMPLE_BYTES);
    for (size_t i = 0; i < HEAP_MEASURE_COUNT; i++) {
        profile_series_named(heap->profile, heap_measures[i].name, heap_measures[i].unit);
        heap->profile->series.items[i].has_stacks = true;
    }
    replay_attach(heap->replay, (struct replay_consumer){take_record, finish, heap});
    return replay_run(heap->replay, err);
}

void heap_profile_free(struct heap_profile *heap)
{
    vec_each (process, &heap->processes)
        vec_free(&process->points);
    vec_free(&heap->sites);
    vec_free(&heap->processes);
    vec_free(&heap->threads);
    vec_free(&heap->stacks_by_row);
}
