#include "profile/timing/probed_calls.h"

#include "capture/probe_fields.h"

/* In the kernel's own return probes, both are the function's address, which pairs them. */
#define ENTRY_FIELD "__probe_ip"
#define RETURN_FIELD "__probe_func"

enum {
    /* Entries that nest deeper are taken to have no probe on their return. */
    RECURSION_LIMIT = 256
};

struct probed_event {
    const struct trace_format *format; /* NULL where only some hits are sampled: they do not pair */
    uint64_t function;                 /* as in capture/probe_fields.h */
    bool is_exit;
    bool has_exits; /* it is an entry, and perch's probes are on its function's exits */
    bool has_returned;
};

static struct probed_event describe(struct replay *replay, const struct capture_event *event)
{
    struct probed_event probed = {0};

    if (!event->attr.freq && event->attr.sample_period == 1)
        probed.format = trace_format_of(&replay->formats, event);
    probed.function = probe_format_function(probed.format, &probed.is_exit);
    return probed;
}

static const struct trace_field *field_of(const struct probed_event *event, const char *name)
{
    return event->format ? trace_format_field(event->format, name) : NULL;
}

bool probed_calls_are_recorded(struct replay *replay)
{
    bool has_entry = false, has_return = false;

    vec_each (event, &replay->capture.events) {
        struct probed_event probed = describe(replay, *event);

        has_entry |= !probed.is_exit && field_of(&probed, ENTRY_FIELD);
        has_return |= probed.is_exit || field_of(&probed, RETURN_FIELD);
    }
    return has_entry && has_return;
}

static void learn_events(struct probed_calls *calls)
{
    struct replay *replay = calls->replay;

    while (calls->events.count < replay->capture.events.count) {
        struct probed_event *added = vec_push(
            &calls->events, describe(replay, replay->capture.events.items[calls->events.count]));

        vec_each (other, &calls->events) {
            if (added->function == other->function && added->is_exit != other->is_exit)
                (added->is_exit ? other : added)->has_exits = true;
        }
    }
}

/* An entry that never returned may belong to a probe with no exit, and so be no call at all. */
static bool wants_call(void *context, void *item, bool is_open)
{
    const struct probed_calls *calls = context;
    const struct probed_call *call = item;
    const struct probed_event *event = &calls->events.items[call->entry_event];

    return call->is_wanted && (!is_open || event->has_exits || event->has_returned);
}

static void take_call(void *context, const void *item)
{
    struct probed_calls *calls = context;
    const struct probed_call *call = item;

    vec_extend(&calls->by_entry_event, (size_t)call->entry_event + 1);

    struct function_latency *latency = &calls->by_entry_event.items[call->entry_event];

    if (call->state != CALL_RETURNED) {
        latency->unfinished++;
        latency->lost_tail_calls += call->state == CALL_IN_TAIL_CALL;
        return;
    }
    if (interval_length(call->time) >= latency->durations.most)
        latency->slowest = *call;
    distribution_add(&latency->durations, interval_length(call->time));
    if (calls->take)
        calls->take(calls->context, call);
}

static void open_call(struct probed_calls *calls, uint64_t key, size_t depth_limit)
{
    const struct record *sample = &calls->replay->record;
    size_t depth;
    struct probed_call *open = pairer_open_items(&calls->pairer, key, &depth);
    struct probed_call call = {.time.start = sample->time,
                               .entry_event = sample->event->index,
                               .pid = sample->pid,
                               .tid = sample->tid,
                               .is_wanted = replay_passes(calls->replay, calls->filter)};

    if (depth && open[depth - 1].state == CALL_RESTARTING) {
        open[depth - 1].state = CALL_RUNNING;
        return;
    }

    /* A new call has an old one's stack pointer, so an exception or a longjmp left the old one. */
    if (depth && depth_limit == 1)
        pairer_exit(&calls->pairer, key, 0, sample->time);
    pairer_enter(&calls->pairer, key, &call, depth_limit);
}

static void advance_call(struct probed_calls *calls, uint64_t key, enum call_state state)
{
    size_t depth;
    struct probed_call *open = pairer_open_items(&calls->pairer, key, &depth);

    if (!depth)
        return;
    open[depth - 1].state = state;
    if (state != CALL_RETURNED)
        return;
    calls->events.items[open[depth - 1].entry_event].has_returned = true;
    pairer_exit(&calls->pairer, key, depth - 1, calls->replay->record.time);
}

static void add_hit(struct probed_calls *calls, const struct probe_hit *hit)
{
    static const enum call_state states[] = {[PLACE_RETURN] = CALL_RETURNED,
                                             [PLACE_TAIL_CALL] = CALL_IN_TAIL_CALL,
                                             [PLACE_RESTART] = CALL_RESTARTING,
                                             [PLACE_TAIL_RETURN] = CALL_RETURNED,
                                             [PLACE_EARLY_RETURN] = CALL_RETURNED};

    const struct record *sample = &calls->replay->record;
    uint64_t site = hash_mix(hit->function + hash_mix((uint32_t)sample->pid)) + sample->sample.ip;

    if (hit->place == PLACE_ENTRY) {
        uint64_t key = hash_mix(hit->call) + sample->event->index;
        const struct map_entry *exit = map_find(&calls->exit_states, site);

        /* In a function of one instruction, the exit's probe may fire before the entry's. */
        open_call(calls, key, 1);
        if (exit)
            advance_call(calls, key, (enum call_state)exit->number);
        return;
    }
    if (hit->place <= PLACE_TAIL_CALL)
        map_put(&calls->exit_states, site)->number = states[hit->place];
    for (size_t i = 0; i < calls->events.count; i++) {
        if (calls->events.items[i].has_exits && calls->events.items[i].function == hit->function)
            advance_call(calls, hash_mix(hit->call) + i, states[hit->place]);
    }
}

/* Each CPU has an idle task with the id 0. */
static uint64_t thread_key(const struct record *sample, const struct trace_field *function)
{
    return hash_mix(trace_field_number(function, sample)) +
           map_pair(sample->tid > 0 ? 0 : (uint32_t)sample->cpu, (uint32_t)sample->tid);
}

static int take_record(void *context, struct error *err)
{
    struct probed_calls *calls = context;
    const struct record *record = &calls->replay->record;
    const struct trace_field *function;
    struct probe_hit hit;

    (void)err;
    pairer_see(&calls->pairer, record);
    if (record->type != PERF_RECORD_SAMPLE)
        return 0;
    learn_events(calls);

    const struct probed_event *event = &calls->events.items[record->event->index];

    if ((event->is_exit || event->has_exits) && probe_hit_read(event->format, record, &hit))
        add_hit(calls, &hit);
    else if ((function = field_of(event, ENTRY_FIELD)))
        open_call(calls, thread_key(record, function), RECURSION_LIMIT);
    else if ((function = field_of(event, RETURN_FIELD)))
        advance_call(calls, thread_key(record, function), CALL_RETURNED);
    return 0;
}

static int finish(void *context, struct error *err)
{
    struct probed_calls *calls = context;

    (void)err;
    pairer_finish(&calls->pairer, replay_totals(calls->replay)->last_time);
    return 0;
}

void probed_calls_attach(struct probed_calls *calls)
{
    calls->pairer = (struct pairer){.item_size = sizeof(struct probed_call),
                                    .wants = wants_call,
                                    .take = take_call,
                                    .context = calls};
    replay_attach(calls->replay, (struct replay_consumer){take_record, finish, calls});
}

void probed_calls_free(struct probed_calls *calls)
{
    vec_each (latency, &calls->by_entry_event)
        distribution_free(&latency->durations);
    map_free(&calls->exit_states);
    vec_free(&calls->events);
    vec_free(&calls->by_entry_event);
    pairer_free(&calls->pairer);
}
