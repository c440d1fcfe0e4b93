#include <unistd.h>

#include "base/text.h"
#include "cli/board/recording.h"
#include "cli/board/target_options.h"
#include "feature/lock/futex_call.h"
#include "record/events/off_cpu_events.h"
#include "symbols/variables.h"

#define SYSTEM_CALL_EVENT "raw_syscalls:sys_enter"
#define CONTENTION_EVENT "lock:contention_begin"

enum {
    /* So many locks must be on the heap, and nameless. Forgetting one only repeats its lookup. */
    SEEN_LIMIT = 16384,

    /* Well under a reader's limit on facts. A variable takes one fact for each process. */
    NAME_LIMIT = 16384,
};

struct lock_events {
    struct trace_formats formats;
    struct variables variables;
    struct intern seen; /* the keys of FACT_VARIABLE */
    size_t name_count;
    struct buffer text;
};

/* syscalls:sys_enter_futex would miss 32-bit programs under a 64-bit kernel. */
static int add_events(void *context, struct event_list *events, const struct target *target,
                      struct error *err)
{
    AUTO_FREE struct buffer filter = {0};
    int status = event_list_parse(events, "raw_syscalls:sys_exit", err);

    if (target->cpus_chosen)
        return error_usage(err, "locks cannot be recorded with -C: a wait may end on another CPU");
    futex_filter_append(arch_running_kernel(), &filter);
    vec_each (event, &events->events)
        event->filter = arena_string(&events->arena, buffer_text(&filter));

    /* These two give the priorities, and who ended each wait, which may be another process. */
    status = status ?: event_list_parse(events, SWITCH_EVENT, err)
                       ?: event_list_parse(events, wake_event_name(), err);
    if (status || !tracefs_has(CONTENTION_EVENT))
        return status;
    variables_add_running_kernel(&((struct lock_events *)context)->variables);
    return event_list_parse(events, CONTENTION_EVENT ",lock:contention_end", err);
}

/*
 * Copying a user stack under a spinlock would lengthen the very waits that are measured. A 32-bit
 * ARM kernel cannot unwind from the contention tracepoint, but can from the switch that follows.
 */
static void tune(void *context, struct planned_event *planned)
{
    (void)context;
    planned->on_all_tasks = text_starts_with(planned->name, "sched:");
    if (strcmp(planned->name, CONTENTION_EVENT) == 0 ||
        (strcmp(planned->name, SWITCH_EVENT) == 0 &&
         arch_running_kernel()->lacks_contention_stacks && tracefs_has(CONTENTION_EVENT))) {
        planned->call_graph = CALL_GRAPH_FRAME_POINTERS;
        planned->attr.exclude_callchain_user = 1;
    } else if (strcmp(planned->name, SYSTEM_CALL_EVENT) != 0) {
        planned->call_graph = CALL_GRAPH_NONE;
    }
}

static void add_facts(void *context, struct capture *capture)
{
    (void)context;
    capture_add_fact(capture, FACT_RECORDER_PID, "%d", (int)getpid());
}

/* 0 unless the sample begins a wait. */
static uint64_t awaited_address(const struct trace_format *format, const struct delivery *sample)
{
    struct futex_call call;

    if (trace_format_is(format, CONTENTION_EVENT))
        return trace_field_number(trace_format_field(format, "lock_addr"), sample->record);
    if (trace_format_is(format, SYSTEM_CALL_EVENT) &&
        futex_call_decode(format, sample->record, arch_running_kernel(), sample->thread, &call) &&
        call.action != FUTEX_ACTION_OTHER)
        return call.address;
    return 0;
}

/* Records the variable name of each lock, the first time that it is waited for. */
static int observe(void *context, const struct source *source, const struct delivery *delivery,
                   struct file_sink *file, struct error *err)
{
    struct lock_events *locks = context;
    const struct trace_format *format = trace_format_of(&locks->formats, delivery->record->event);
    bool in_kernel = trace_format_is(format, CONTENTION_EVENT);
    uint64_t address =
        delivery->record->type == PERF_RECORD_SAMPLE ? awaited_address(format, delivery) : 0;

    if (!address || locks->name_count == NAME_LIMIT)
        return 0;
    if (locks->seen.values.count == SEEN_LIMIT)
        intern_free(&locks->seen);
    locks->text.size = 0;
    variable_key_append(in_kernel ? NULL : delivery->thread, address, &locks->text);

    size_t known = locks->seen.values.count;

    if (intern_bytes(&locks->seen, locks->text.bytes, locks->text.size) < known)
        return 0;
    locks->variables.symbolizer = source->symbolizer;

    const char *name =
        variables_find(&locks->variables,
                       in_kernel ? &delivery->machine->kernel : delivery->thread->space, address);

    if (!name)
        return 0;
    locks->name_count++;
    buffer_print(&locks->text, "%s", name);
    return file_sink_add_fact(file, FACT_VARIABLE, buffer_text(&locks->text), err);
}

static int run(const struct invocation *call, struct error *err)
{
    struct recording_request *request = call->settings;
    struct lock_events locks = {0};
    struct recording_style style = {.default_events = SYSTEM_CALL_EVENT,
                                    .reader = "lock contention",
                                    .context = &locks,
                                    .dumps_stacks = true,
                                    .add_events = add_events,
                                    .tune = tune,
                                    .add_facts = add_facts,
                                    .observe = observe};

    /* As with arm64 on Linux 3.10. */
    if (!tracefs_has(SYSTEM_CALL_EVENT) && tracefs_has(SWITCH_EVENT)) {
        error_set(err, ENOTSUP,
                  "this kernel has no system-call tracepoints, which show the waits for locks");
        return error_remedy(
            err, "It needs a newer kernel. `perch record --off-cpu` shows where threads wait.");
    }
    request->sampling.wants_stacks = true;

    int status = recording_run(request, &style, call, err);

    trace_formats_free(&locks.formats);
    variables_free(&locks.variables);
    intern_free(&locks.seen);
    buffer_free(&locks.text);
    return status;
}

static const struct option_group options[] = {
    {target_options, offsetof(struct recording_request, target)},
    {sampling_stack_options, offsetof(struct recording_request, sampling)},
    {sampling_ring_options, offsetof(struct recording_request, sampling)},
    {recording_options, 0},
    {0},
};

const struct command command_lock_record = {
    .name = "lock record",
    .topic = TOPIC_MEASURE,
    .summary = "record waits for mutexes and for the kernel's locks",
    .operands = "[--] [COMMAND...]",
    .description = "Records each futex call with its stack, and from Linux 5.19 each wait for a\n"
                   "kernel lock, for `lock contention`. It needs root and tracefs.\n"
                   "\n"
                   "With -p, -t, -a or -G, the command only sets how long to record. With no\n"
                   "command, Ctrl-C ends the recording.",
    .examples = "perch lock record ./app\n"
                "perch lock record -p $(pidof app) -- sleep 10\n"
                "perch lock record -a --duration 5s",
    .runs_command = true,
    .options = options,
    .settings_size = sizeof(struct recording_request),
    .run = run,
};
