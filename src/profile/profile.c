#include "profile/profile.h"

#include "base/text.h"

uint32_t profile_series_named(struct profile *profile, const char *name, enum weight_unit_id unit)
{
    const char *clean = intern_clean(&profile->names, name);

    vec_each (series, &profile->series) {
        if (series->name == clean)
            return (uint32_t)(series - profile->series.items);
    }
    vec_push(&profile->series, (struct series){.name = clean, .unit = &weight_units[unit]});
    return (uint32_t)profile->series.count - 1;
}

static uint32_t series_for(struct profile *profile, const struct capture_event *event)
{
    uint32_t index = profile_series_named(
        profile, event->name, capture_event_is_clock(event) ? UNIT_NANOSECONDS : UNIT_EVENTS);
    struct series *series = &profile->series.items[index];

    if (!series->canonical)
        series->canonical = event->canonical;
    series->is_sampled = true;
    series->is_traced =
        event->attr.type == PERF_TYPE_TRACEPOINT || event->attr.type == PERF_TYPE_BREAKPOINT;
    series->has_stacks |=
        event->attr.sample_type & (PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER);
    return index;
}

/* As series_for, but also notes that the event has samples, and on which kind of core. */
static uint32_t series_of_sample(struct profile *profile, const struct capture_event *event)
{
    vec_extend(&profile->series_of_event, (size_t)event->index + 1);

    uint32_t *known = &profile->series_of_event.items[event->index];

    if (!*known) {
        *known = series_for(profile, event) + 1;

        struct series *series = &profile->series.items[*known - 1];

        if (!series->samples && !series->filtered_weight)
            series->core = event->core;
        else if (series->core && (!event->core || strcmp(series->core, event->core) != 0))
            series->core = NULL;
    }
    return *known - 1;
}

/* As in perf, samples from before a thread's first name, as during exec, go under that name. */
uint32_t profile_add_task(struct profile *profile, struct task task)
{
    task.comm = intern_clean(&profile->names, task.comm);

    struct map_entry *unnamed = map_find(&profile->unnamed_tasks, (uint32_t)task.tid);
    bool is_named = task.comm[0] != ':';
    uint32_t key = intern_bytes(&profile->task_keys, &task, sizeof(task));
    uint32_t id = (uint32_t)profile->tasks.count;

    if (is_named && unnamed && profile->tasks.items[unnamed->number].pid == task.pid) {
        id = (uint32_t)unnamed->number;
        profile->tasks.items[id] = task;
        map_remove(&profile->unnamed_tasks, (uint32_t)task.tid);
    } else if (key < profile->task_of_key.count) {
        return profile->task_of_key.items[key];
    } else {
        vec_push(&profile->tasks, task);
        if (!is_named)
            map_put(&profile->unnamed_tasks, (uint32_t)task.tid)->number = id;
    }
    if (key == profile->task_of_key.count)
        vec_push(&profile->task_of_key, id);
    return id;
}

uint32_t profile_task(struct profile *profile, struct thread *thread)
{
    /* The cache may be unset, or be from before a rename or from an earlier profile. */
    if (thread->last_task < profile->tasks.count) {
        const struct task *cached = &profile->tasks.items[thread->last_task];

        if (cached->tid == thread->tid && cached->pid == thread->pid &&
            strcmp(cached->comm, thread->comm) == 0)
            return thread->last_task;
    }
    thread->last_task =
        profile_add_task(profile, (struct task){thread->pid, thread->tid, thread->comm});
    return thread->last_task;
}

uint32_t profile_add_row(struct profile *profile, struct profile_row more)
{
    uint32_t row = intern_bytes(&profile->row_keys, &more.key, sizeof(more.key));

    if (row == profile->rows.count)
        vec_push(&profile->rows, (struct profile_row){.key = more.key});
    profile->rows.items[row].samples += more.samples;
    profile->rows.items[row].weight += more.weight;
    profile->series.items[more.key.series].samples += more.samples;
    profile->series.items[more.key.series].weight += more.weight;
    return row;
}

uint32_t profile_add(struct profile *profile, struct profile_key key, uint64_t time,
                     uint64_t weight)
{
    uint32_t row = profile_add_row(profile, (struct profile_row){key, 1, weight});

    if (profile->keeps_timeline)
        vec_push(&profile->timeline, (struct timed_sample){time, weight, row});
    return row;
}

void profile_add_paused(struct profile *profile, uint32_t row, struct paused_weights more)
{
    vec_extend(&profile->paused, (size_t)row + 1);
    paused_weights_add(&profile->paused.items[row], more);
}

void profile_see_time(struct profile *profile, uint64_t time)
{
    profile->first_time = profile->first_time ?: time;
    profile->last_time = MAX(profile->last_time, time);
}

void profile_see_throttling(struct profile *profile, const struct record *record)
{
    uint32_t index = series_for(profile, record->event);
    struct series *series = &profile->series.items[index];

    profile_see_time(profile, record->time);
    series->throttles += record->type == PERF_RECORD_THROTTLE;
    series->paused_ns += throttling_see(&profile->throttling, record);
}

void profile_take_sample(struct profile *profile, const struct record *sample,
                         struct profile_key key, bool passes)
{
    enum sample_pairing pairing = throttling_judge(&profile->throttling, sample);
    uint64_t weight = sample->sample.period;

    profile_see_time(profile, sample->time);
    key.series = series_of_sample(profile, sample->event);
    if (!passes) {
        profile->series.items[key.series].filtered_weight += weight;
        return;
    }

    uint32_t row = profile_add(profile, key, sample->time, weight);

    if (pairing != SAMPLE_PAIRED)
        profile_add_paused(profile, row,
                           pairing == SAMPLE_UNPAIRED ? (struct paused_weights){0, weight}
                                                      : (struct paused_weights){weight, 0});
}

bool profile_series_is_throttled(const struct profile *profile, const struct series *series)
{
    return series->paused_ns > (profile->last_time - profile->first_time) / 10;
}

static void add_sample(struct profile *profile, struct replay *replay, struct filter *filter)
{
    struct profile_key key = {.cpu = replay->record.cpu, .stack = replay_stack(replay)};
    bool passes =
        replay_passes(replay, filter) && filter_takes_stack(filter, profile->stacks, key.stack);

    if (passes)
        key.task = profile_task(profile, replay->thread);
    profile_take_sample(profile, &replay->record, key, passes);
}

static bool takes_event(const struct profile *profile, const struct capture_event *event)
{
    return !profile->event_limit || event->index < profile->event_limit;
}

void profile_add_events(struct profile *profile, const struct capture *capture)
{
    vec_each (event, &capture->events) {
        if (!capture_event_is_dummy(*event) && takes_event(profile, *event))
            series_for(profile, *event);
    }
}

struct profile_reader {
    struct profile *profile;
    struct replay *replay;
    struct filter *filter;
};

static int take_record(void *context, struct error *err)
{
    const struct profile_reader *reader = context;
    struct replay *replay = reader->replay;

    (void)err;
    if (!takes_event(reader->profile, replay->record.event))
        return 0;
    if (replay->record.type == PERF_RECORD_SAMPLE)
        add_sample(reader->profile, replay, reader->filter);
    else if (record_is_throttling(&replay->record))
        profile_see_throttling(reader->profile, &replay->record);
    return 0;
}

int profile_read(struct profile *profile, struct replay *replay, struct filter *filter,
                 struct error *err)
{
    struct profile_reader reader = {profile, replay, filter};

    profile_add_events(profile, &replay->capture);
    replay_attach(replay, (struct replay_consumer){take_record, NULL, &reader});
    return replay_run(replay, err);
}

/* `cycles` also finds cycles:u. */
static bool is_called(const struct series *series, const char *name)
{
    return (series->canonical && strcmp(series->canonical, name) == 0) ||
           (text_starts_with(series->name, name) && series->name[strlen(name)] == ':');
}

static int refuse_series(const struct profile *profile, const char *name, struct error *err)
{
    AUTO_FREE struct buffer names = {0};

    vec_each (series, &profile->series)
        buffer_print(&names, "%s%s", names.size ? ", " : "", series->name);
    error_set(err, ENOENT, "the capture has no event '%s'", name);
    return error_remedy(err, "It has: %s.", buffer_text(&names));
}

static int refuse_empty(const struct profile *profile, struct error *err)
{
    if (vec_any(series, &profile->series, series->filtered_weight)) {
        error_set(err, ENODATA, "no samples pass the filters");
        return error_remedy(err, "`report` without them shows the names to use.");
    }
    error_set(err, ENODATA, "the capture has no samples");
    return error_remedy(err,
                        "Record for longer, or more often with -F. A sleeping program gives none: "
                        "--off-cpu shows where it waits.");
}

int profile_choose_series(const struct profile *profile, const char *name, uint32_t *series,
                          struct error *err)
{
    const struct series *all = profile->series.items;

    for (*series = 0; *series < profile->series.count; ++*series) {
        if (name ? strcmp(all[*series].name, name) == 0 : all[*series].samples > 0)
            return 0;
    }
    if (!name)
        return refuse_empty(profile, err);
    for (*series = 0; *series < profile->series.count; ++*series) {
        if (is_called(&all[*series], name))
            return 0;
    }
    return refuse_series(profile, name, err);
}

int profile_choose_sampled_series(const struct profile *profile, const char *name, uint32_t *series,
                                  struct error *err)
{
    int status = profile_choose_series(profile, name, series, err);

    if (status)
        return status;

    const struct series *chosen = &profile->series.items[*series];

    if (chosen->weight)
        return 0;
    error_set(err, ENODATA, "there are no samples of %s%s", chosen->name,
              chosen->filtered_weight ? " that pass the filters" : "");
    return error_remedy(err, "`info` shows how many each event has.");
}

void profile_free(struct profile *profile)
{
    vec_free(&profile->series);
    vec_free(&profile->tasks);
    vec_free(&profile->rows);
    vec_free(&profile->timeline);
    vec_free(&profile->paused);
    throttling_free(&profile->throttling);
    vec_free(&profile->series_of_event);
    intern_free(&profile->row_keys);
    intern_free(&profile->task_keys);
    vec_free(&profile->task_of_key);
    intern_free(&profile->names);
    map_free(&profile->unnamed_tasks);
}
