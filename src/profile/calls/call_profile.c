#include "profile/calls/call_profile.h"

#include <inttypes.h>

#include "base/text.h"

enum call_event call_event_of(const struct record *record)
{
    enum call_event event = record->type == PERF_RECORD_SAMPLE ? 0 : CALL_EVENT_COUNT;

    while (event < CALL_EVENT_COUNT && strcmp(record->event->name, call_event_names[event]) != 0)
        event++;
    return event;
}

static uint32_t function_at(struct call_profile *calls, struct module *module, uint64_t offset)
{
    uint64_t key[] = {(uintptr_t)module, offset};
    uint32_t id = intern_bytes(&calls->function_keys, key, sizeof(key));

    if (id == calls->functions.count)
        vec_push(&calls->functions, (struct called_function){.module = module, .offset = offset});
    return id;
}

static void take_coverage(struct call_profile *calls, struct called_function *function,
                          struct cursor raw)
{
    uint64_t coverage = cursor_varint(&raw);

    if (coverage == FUNCTION_PATCHED || function->coverage == FUNCTION_NOT_PATCHED)
        return;
    function->coverage = coverage == FUNCTION_NOT_TIMED ? FUNCTION_NOT_TIMED : FUNCTION_NOT_PATCHED;
    function->reason = text_clean(&calls->arena, cursor_string(&raw));
}

/* Returns the time in the calls. */
static uint64_t take_times(struct distribution *times, struct cursor raw)
{
    uint64_t count = cursor_varint(&raw), total = cursor_varint(&raw);
    uint64_t least = cursor_varint(&raw), most = cursor_varint(&raw);

    if (count) {
        times->least = times->count ? MIN(times->least, least) : least;
        times->most = MAX(times->most, most);
    }
    times->count += count;
    times->total += total;
    while (raw.left) {
        uint64_t limit = cursor_varint(&raw);

        count = cursor_varint(&raw);
        if (count)
            map_put(&times->counts, limit)->number += count;
    }
    return total;
}

static struct call_edge *edge_of(struct call_profile *calls, uint32_t stack_id, uint32_t callee)
{
    struct stack stack = stack_table_get(calls->profile->stacks, stack_id);
    struct map_entry *known = map_put(&calls->edge_of_stack, stack_id);

    if (!known->number) {
        vec_push(&calls->edges,
                 (struct call_edge){.callee = callee,
                                    .site = stack.depth > 1 ? stack.sites[1] : NO_STACK});
        known->number = calls->edges.count;
    }
    return &calls->edges.items[known->number - 1];
}

static int take_record(void *context, struct error *err)
{
    struct call_profile *calls = context;
    struct replay *replay = calls->replay;
    const struct record *record = &replay->record;
    enum call_event event = call_event_of(record);

    (void)err;
    if (event >= CALL_TIMELINE || (event >= CALL_TIMES && !calls->is_timed))
        return 0;
    profile_see_time(calls->profile, record->time);

    /* A file's functions are listed once, for all the processes that run it. */
    if (event != CALL_FUNCTION && !replay_passes(replay, calls->filter))
        return 0;

    /* Only a slow call has a whole stack, whose quality is of interest. */
    struct call_stack frames = event == CALL_SLOW
                                   ? replay_unwind(replay)
                                   : unwinder_unwind(replay->unwinder, replay->thread, record);
    uint32_t stack = stack_table_add(&replay->stacks, replay->thread, &frames);

    if (!filter_takes_stack(calls->filter, &replay->stacks, stack))
        return 0;

    uint32_t entry = stack_table_get(&replay->stacks, stack).sites[0];
    const struct site *site = &replay->stacks.sites.items[entry];
    uint32_t id = function_at(calls, site->module, site->offset);
    struct called_function *function = &calls->functions.items[id];
    struct cursor raw = cursor_over(record->sample.raw, record->sample.raw_size);
    uint64_t weight = record->sample.period;
    struct call_span span = {0};

    function->is_chosen = true;
    if (event == CALL_FUNCTION) {
        take_coverage(calls, function, raw);
        return 0;
    }

    struct profile_key key = {SERIES_CALLS, profile_task(calls->profile, replay->thread), -1,
                              stack};

    if (event == CALL_COUNT) {
        function->calls += weight;
        edge_of(calls, stack, id)->calls += weight;
    } else if (event == CALL_TIMES) {
        key.series = SERIES_SELF_TIME;
        function->self += weight;
        edge_of(calls, stack, id)->total += take_times(&function->times, raw);
    } else if (call_span_decode(&raw, &span)) {
        vec_push(&calls->slow_calls,
                 (struct slow_call){id, key.task, stack, span.start, span.duration});
    }
    if (weight && event != CALL_SLOW)
        profile_add(calls->profile, key, record->time, weight);
    return 0;
}

static uint32_t caller_at(struct call_profile *calls, uint32_t site_id)
{
    if (site_id == NO_STACK)
        return function_at(calls, NULL, 0);

    const struct site *site = &calls->replay->stacks.sites.items[site_id];

    return function_at(
        calls, site->module,
        symbolizer_find(calls->replay->symbolizer, site->module, site->offset).start);
}

static int compare_edges(const void *left_edge, const void *right_edge)
{
    const struct call_edge *left = left_edge, *right = right_edge;

    return COMPARE(left->callee, right->callee) ?: COMPARE(right->calls, left->calls)
           ?: COMPARE(left->caller, right->caller) ?: COMPARE(left->site, right->site);
}

static void find_callers(struct call_profile *calls)
{
    AUTO_FREE_WITH(map_free) struct map places = {0};
    size_t kept = 0;

    vec_each (edge, &calls->edges) {
        edge->caller = caller_at(calls, edge->site);

        struct map_entry *place = map_put(
            &places, map_pair(edge->callee, calls->keeps_call_sites ? edge->site : edge->caller));

        if (place->number) {
            calls->edges.items[place->number - 1].calls += edge->calls;
            calls->edges.items[place->number - 1].total += edge->total;
        } else {
            calls->edges.items[kept++] = *edge;
            place->number = kept;
        }
    }
    calls->edges.count = kept;
    vec_sort(&calls->edges, compare_edges);
    while (kept--) {
        struct called_function *callee = &calls->functions.items[calls->edges.items[kept].callee];

        callee->first_edge = (uint32_t)kept;
        callee->edge_count += calls->edges.items[kept].calls > 0;
    }
}

static int compare_slow_calls(const void *left_call, const void *right_call)
{
    const struct slow_call *left = left_call, *right = right_call;

    return COMPARE(left->function, right->function) ?: COMPARE(right->duration, left->duration)
           ?: COMPARE(left->start, right->start);
}

static void group_slow_calls(struct call_profile *calls)
{
    vec_sort(&calls->slow_calls, compare_slow_calls);
    for (size_t i = calls->slow_calls.count; i--;) {
        struct called_function *function =
            &calls->functions.items[calls->slow_calls.items[i].function];

        function->first_slow = (uint32_t)i;
        function->slow_count++;
    }
}

/* Overloads have one name, and twins have the same parameters too. */
static uint64_t *count_of(struct intern *names, struct map *uses, const char *name,
                          const char *parameters)
{
    uint32_t id = intern_string(names, name);

    return &map_put(uses, map_pair(parameters ? intern_string(names, parameters) + 1 : 0, id))
                ->number;
}

static void name_functions(struct call_profile *calls)
{
    AUTO_FREE_WITH(intern_free) struct intern names = {0};
    AUTO_FREE_WITH(map_free) struct map uses = {0};

    vec_each (function, &calls->functions) {
        struct symbol symbol = {.name = "[unknown]", .parameters = ""};

        if (function->module)
            symbol = symbolizer_find(calls->replay->symbolizer, function->module, function->offset);
        function->name = function->label = symbol.name;
        function->parameters = symbol.parameters;
        function->is_named = symbol.raw_name;
        ++*count_of(&names, &uses, symbol.name, NULL);
        ++*count_of(&names, &uses, symbol.name, symbol.parameters);
        calls->unpatched_count += function->coverage == FUNCTION_NOT_PATCHED;
    }
    vec_each (function, &calls->functions) {
        const struct module *module = function->module;

        if (!module || *count_of(&names, &uses, function->name, NULL) == 1)
            continue;
        function->has_twin = *count_of(&names, &uses, function->name, function->parameters) > 1;
        function->label = arena_format(&calls->arena, "%s (%s+0x%" PRIx64 ")", function->name,
                                       module->name, function->offset);

        /* Two programs may have the same file name too. */
        if ((*count_of(&names, &uses, function->label, NULL))++)
            function->label = arena_format(&calls->arena, "%s #%u", function->label, module->id);
    }
}

static void list_gaps(struct call_profile *calls)
{
    struct capture *capture = &calls->replay->capture;

    vec_each (fact, &capture->facts) {
        if (strcmp(fact->key, FACT_CALLS_GAP) == 0)
            vec_push(&calls->gaps, fact->value);
    }
    if (capture_fact(capture, FACT_REACHED_SIZE_LIMIT))
        vec_push(&calls->gaps, "The recording ran out of room, so later calls are missing.");
    vec_each (gap, &calls->gaps)
        capture_add_fact(capture, FACT_REMARK, "%s", *gap);
    if (!calls->unpatched_count)
        return;
    capture_add_fact(capture, FACT_REMARK,
                     "The calls of %zu function%s are unknown: `calls report` says why.",
                     calls->unpatched_count, plural(calls->unpatched_count));
    calls->unpatched_remark = vec_last(&capture->facts)->value;
}

int call_profile_read(struct call_profile *calls, struct error *err)
{
    struct profile *profile = calls->profile;

    if (calls->filter->options->time || calls->filter->options->tids.count)
        return error_usage(err, "calls are counted for whole processes and whole runs: use --pid, "
                                "or `export --format trace`");
    calls->is_timed =
        strcmp(capture_fact(&calls->replay->capture, FACT_CALLS), CALLS_ARE_TIMED) == 0;

    /* A function's first instruction may come from one that is inlined, and was never called. */
    calls->replay->stacks.wants_inlines = false;
    profile_series_named(profile, call_event_names[CALL_COUNT], UNIT_CALLS);
    if (calls->is_timed)
        profile_series_named(profile, "self_time", UNIT_NANOSECONDS);
    vec_each (series, &profile->series)
        series->has_stacks = series->has_only_callers = true;
    replay_attach(calls->replay, (struct replay_consumer){take_record, NULL, calls});

    int status = replay_run(calls->replay, err);

    if (status)
        return status;
    find_callers(calls);
    group_slow_calls(calls);
    name_functions(calls);
    list_gaps(calls);
    return 0;
}

void call_profile_free(struct call_profile *calls)
{
    vec_each (function, &calls->functions)
        distribution_free(&function->times);
    vec_free(&calls->functions);
    vec_free(&calls->edges);
    vec_free(&calls->slow_calls);
    vec_free(&calls->gaps);
    intern_free(&calls->function_keys);
    map_free(&calls->edge_of_stack);
    arena_free(&calls->arena);
}
