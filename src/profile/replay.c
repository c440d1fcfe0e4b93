#include "profile/replay.h"

#include "base/number.h"
#include "capture/probe_fields.h"

int replay_open(struct replay *replay, const struct replay_options *options, struct error *err)
{
    *replay = (struct replay){.path = options->path ?: CAPTURE_DEFAULT_PATH, .options = options};
    replay->formats.capture = &replay->capture;
    replay->machine.modules = &replay->capture.modules;

    int status = capture_reader_open(replay->path, &replay->capture, &replay->reader, err);

    if (!status)
        status = symbolizer_create(&options->sources, &replay->capture, &replay->symbolizer, err);
    if (status)
        return status;
    replay->unwinder = unwinder_create(replay->symbolizer, &replay->capture);
    replay->stacks = (struct stack_table){.machine = &replay->machine,
                                          .symbolizer = replay->symbolizer,
                                          .wants_lines = options->wants_lines,
                                          .wants_inlines = options->wants_inlines,
                                          .is_for_machines = options->is_for_machines,
                                          .labels.wants_full = options->wants_full_names};
    /* A wait is blamed on the program's own frame, and only its file tells that from a header's. */
    replay->stacks.wants_lines |=
        options->wants_inlines && capture_may_show_waits(&replay->capture);
    return 0;
}

void replay_close(struct replay *replay)
{
    vec_free(&replay->consumers);
    stack_quality_free(&replay->quality);
    stack_table_free(&replay->stacks);
    trace_formats_free(&replay->formats);
    map_free(&replay->tail_calls);
    unwinder_destroy(replay->unwinder);
    symbolizer_destroy(replay->symbolizer);
    machine_free(&replay->machine);
    capture_reader_close(replay->reader);
    capture_free(&replay->capture);
    *replay = (struct replay){0};
}

/*
 * A probed function that leaves by a tail call ends when its callee returns. The probes that catch
 * that return also fire for unrelated calls. This recognises those stray hits.
 */
static bool is_stray(struct replay *replay, const struct record *record)
{
    struct probe_hit hit;

    if (record->type != PERF_RECORD_SAMPLE || !record->sample.raw_size ||
        !probe_hit_read(trace_format_of(&replay->formats, record->event), record, &hit) ||
        hit.place == PLACE_ENTRY)
        return false;
    if (hit.place == PLACE_TAIL_CALL) {
        map_put(&replay->tail_calls, hit.call)->number = hit.caller;
        return false;
    }

    const struct map_entry *call = map_find(&replay->tail_calls, hit.call);

    if (hit.place == PLACE_TAIL_RETURN && (!call || call->number != hit.caller))
        return true;
    map_remove(&replay->tail_calls, hit.call);
    return false;
}

/* Returns 1 with the next record, 0 at the end, or -errno. */
static int next_record(struct replay *replay, struct error *err)
{
    struct record *record = &replay->record;
    int status;

    do
        status = capture_reader_next(replay->reader, record, err);
    while (status > 0 && is_stray(replay, record));
    if (status <= 0)
        return status;
    status = machine_apply(&replay->machine, record, err);
    if (status) {
        error_context(err, "%s", replay->path);
        return status;
    }
    replay->thread = machine_thread(&replay->machine, record->pid, record->tid);
    return 1;
}

void replay_attach(struct replay *replay, struct replay_consumer consumer)
{
    vec_push(&replay->consumers, consumer);
}

int replay_run(struct replay *replay, struct error *err)
{
    int status = 0;

    while (!status) {
        int found = next_record(replay, err);

        status = found ? MIN(found, 0) : REPLAY_STOP;
        vec_each (consumer, &replay->consumers)
            status = status ?: consumer->take(consumer->context, err);
    }
    status = MIN(status, 0);
    vec_each (consumer, &replay->consumers) {
        if (!status && consumer->finish)
            status = consumer->finish(consumer->context, err);
    }
    vec_free(&replay->consumers);
    return status;
}

bool replay_passes(const struct replay *replay, const struct filter *filter)
{
    return filter_takes_record(filter, replay->thread, &replay->record,
                               replay_totals(replay)->first_time);
}

struct call_stack replay_unwind(struct replay *replay)
{
    struct call_stack stack = unwinder_unwind(replay->unwinder, replay->thread, &replay->record);

    stack_quality_add(&replay->quality, &replay->machine, replay->thread, &stack);
    return stack;
}

uint32_t replay_stack(struct replay *replay)
{
    struct call_frame leaf = {.address = replay->record.sample.ip};
    struct call_stack stack = {&leaf, 1, STACK_NOT_RECORDED};

    if (!replay->drops_callers || !leaf.address || record_in_kernel(&replay->record))
        stack = replay_unwind(replay);
    return stack_table_add(&replay->stacks, replay->thread, &stack);
}

void replay_end_unwinding(struct replay *replay)
{
    unwinder_destroy(replay->unwinder);
    replay->unwinder = NULL;
    symbolizer_release_pages(replay->symbolizer);
}

uint64_t replay_wall_clock_start(const struct replay *replay)
{
    const struct capture *capture = &replay->capture;
    uint64_t start = capture_fact_number(capture, FACT_WALL_CLOCK_NS);
    uint64_t first_time = replay_totals(replay)->first_time;

    if (start && first_time && capture_fact(capture, FACT_SAMPLE_CLOCK_NS))
        start += first_time - capture_fact_number(capture, FACT_SAMPLE_CLOCK_NS);
    return start;
}

void replay_warn_if_cut(const struct replay *replay)
{
    const struct capture_totals *totals = replay_totals(replay);

    if (totals->damage[0])
        warning_print("%s ends early: it is damaged %s. The %s samples before that were read.",
                      replay->path, totals->damage, format_count(totals->samples).text);
    else if (totals->is_truncated)
        warning_print("%s ends early: the recording or a copy of it was cut short. The %s samples "
                      "before the cut were read.",
                      replay->path, format_count(totals->samples).text);
}
