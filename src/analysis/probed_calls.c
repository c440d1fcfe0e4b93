#include "analysis/probed_calls.h"

/* Both are the probed function's address, which is what pairs them. */
#define ENTRY_FIELD "__probe_ip"
#define RETURN_FIELD "__probe_func"

enum {
    /* Deeper than this, it is an entry whose return is not probed. */
    RECURSION_LIMIT = 256
};

/* Of one function in one thread, the outermost first. */
typedef VEC(struct probed_call) call_vec;

/* NULL also where only some hits are sampled, since those do not pair up. */
static const struct trace_field *field_of(struct replay *replay, const struct capture_event *event,
                                          const char *name)
{
    const struct trace_format *format = trace_format_of(&replay->formats, event);

    if (!format || event->attr.freq || event->attr.sample_period != 1)
        return NULL;
    return trace_format_field(format, name);
}

bool probed_calls_are_recorded(struct replay *replay)
{
    bool has_entry = false, has_return = false;

    vec_each (event, &replay->capture.events) {
        has_entry |= field_of(replay, *event, ENTRY_FIELD) != NULL;
        has_return |= field_of(replay, *event, RETURN_FIELD) != NULL;
    }
    return has_entry && has_return;
}

static void judge_call(void *context, void *item, bool is_sound)
{
    struct probed_calls *calls = context;
    const struct probed_call *call = item;

    calls->unsound_calls += !is_sound;
    if (!is_sound)
        return;
    vec_extend(&calls->by_entry_event, (size_t)call->entry_event + 1);

    struct function_latency *latency = &calls->by_entry_event.items[call->entry_event];

    if (interval_length(call->time) >= latency->durations.most)
        latency->slowest = *call;
    distribution_add(&latency->durations, interval_length(call->time));
    if (calls->take)
        calls->take(calls->context, call);
}

/* Each CPU has an idle task with the id 0. */
static uint64_t key_of(const struct record *sample, const struct trace_field *function)
{
    return hash_mix(trace_field_number(function, sample)) +
           map_pair(sample->tid > 0 ? 0 : (uint32_t)sample->cpu, (uint32_t)sample->tid);
}

static void add_entry(struct probed_calls *calls, const struct record *sample, uint64_t key)
{
    struct map_entry *entry = map_put(&calls->open_calls, key);

    if (!entry->pointer)
        entry->pointer = memory_alloc(1, sizeof(call_vec));

    call_vec *open = entry->pointer;

    if (open->count == RECURSION_LIMIT)
        vec_remove(open, 0);
    vec_push(open, (struct probed_call){
                       {sample->time, 0}, sample->event->index, sample->pid, sample->tid});
}

static void add_return(struct probed_calls *calls, const struct record *sample, uint64_t key)
{
    call_vec *open = map_get(&calls->open_calls, key);

    if (!open || !open->count)
        return;

    struct probed_call call = open->items[--open->count];

    call.time.end = sample->time;
    if (call.time.start <= call.time.end &&
        filter_takes_moment(calls->filter, calls->replay->thread, sample->cpu, call.time.start,
                            replay_totals(calls->replay)->first_time))
        gap_guard_put(&calls->guard, &call);
}

void probed_calls_add(void *context)
{
    struct probed_calls *calls = context;
    const struct record *record = &calls->replay->record;
    const struct trace_field *function;

    if (!calls->guard.take)
        calls->guard = (struct gap_guard){
            .item_size = sizeof(struct probed_call), .take = judge_call, .context = calls};
    gap_guard_see(&calls->guard, record);
    if (record->type != PERF_RECORD_SAMPLE)
        return;
    if ((function = field_of(calls->replay, record->event, ENTRY_FIELD)))
        add_entry(calls, record, key_of(record, function));
    else if ((function = field_of(calls->replay, record->event, RETURN_FIELD)))
        add_return(calls, record, key_of(record, function));
}

void probed_calls_finish(struct probed_calls *calls)
{
    gap_guard_finish(&calls->guard);
}

void probed_calls_free(struct probed_calls *calls)
{
    map_each (entry, &calls->open_calls) {
        vec_free((call_vec *)entry->pointer);
        free(entry->pointer);
    }
    vec_each (latency, &calls->by_entry_event)
        distribution_free(&latency->durations);
    map_free(&calls->open_calls);
    vec_free(&calls->by_entry_event);
    gap_guard_free(&calls->guard);
}
