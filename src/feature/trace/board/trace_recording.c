#include "feature/trace/board/trace_recording.h"

#include <unistd.h>

#include "feature/trace/board/syscall_writer.h"
#include "feature/trace/syscall_listing.h"
#include "record/priority.h"

/* A line waits this long, in case a loss is reported or its file gets a name. */
#define LISTING_DELAY_NS (100 * NS_PER_MS)
#define USUAL_FEED_SIZE (8 * MIB) /* for 80,000 calls */

struct tracing {
    struct sink sink; /* between the writer and the file; it lists the calls */
    struct sink *file;
    struct trace_request *request;
    struct syscall_fields fields;
    struct syscall_feed feed;
    struct watcher watcher;
    struct syscall_writer writer;

    struct stack_table stacks;
    struct summed_calls *calls;
    struct syscall_listing listing;
    size_t planned_count;
};

static int add_events(void *context, struct event_list *events, const struct target *target,
                      struct error *err)
{
    struct tracing *tracing = context;

    /* On a CPU that it shares with the program, the recorder then keeps up and loses nothing. */
    priority_raise_reader();
    tracing->writer.target = target;

    int status = tracing->writer.feed
                     ? syscall_feed_add_events(events, &tracing->fields, err)
                     : syscall_events_add(events, tracing->writer.choice, &tracing->fields, err);

    if (tracing->writer.feed)
        syscall_feed_aim(&tracing->feed, target, tracing->writer.choice, &tracing->fields);
    return status ?: watcher_open(&tracing->watcher, &tracing->fields, err);
}

static void tune(void *context, struct planned_event *planned)
{
    struct tracing *tracing = context;
    size_t index = tracing->planned_count++;

    planned->attr.exclude_callchain_kernel = 1;
    planned->attr.context_switch = index == EVENT_EXIT;
    if (index != EVENT_ENTER)
        planned->call_graph = CALL_GRAPH_NONE;
    if (!tracing->writer.feed && (index == EVENT_WATCHED_ENTER || index == EVENT_WATCHED_EXIT))
        planned->own_rings = &tracing->watcher.rings;
}

static void add_facts(void *context, struct capture *capture)
{
    const struct tracing *tracing = context;

    if (!capture->events.items[0]->attr.use_clockid)
        capture_add_fact(capture, FACT_REMARK,
                         "before Linux 4.1, descriptors cannot be looked up while a program runs, "
                         "so many paths are unknown");
    else if (!tracing->fields.has_path_probes)
        capture_add_fact(capture, FACT_REMARK,
                         "without kprobes (CONFIG_KPROBE_EVENTS), perch reads each path during its "
                         "call, which adds to that call's time");
}

static int list_take(struct sink *sink, const struct delivery *delivery, struct error *err)
{
    struct tracing *tracing = (struct tracing *)sink;
    const struct record *record = delivery->record;
    int status = tracing->file->take(tracing->file, delivery, err);

    if (status || !tracing->listing.out)
        return status;
    if (record->type == PERF_RECORD_LOST && record->lost)
        buffer_print(&tracing->listing.unwritten, "%s events were lost\n",
                     format_count(record->lost).text);
    syscall_reader_take(&tracing->calls->reader, record,
                        delivery->stack.depth
                            ? stack_table_add(&tracing->stacks, delivery->thread, &delivery->stack)
                            : NO_STACK);
    return 0;
}

static int list_tick(struct sink *sink, struct error *err)
{
    struct tracing *tracing = (struct tracing *)sink;
    uint64_t time = source_last_time(tracing->writer.source);

    if (tracing->listing.out) {
        gap_guard_release(&tracing->calls->reader.guard, time - MIN(time, LISTING_DELAY_NS));
        syscall_listing_flush(&tracing->listing);
        if (fflush(tracing->listing.out) != 0)
            return error_os(err, errno, "write the list of calls");
    }
    return tracing->file->tick(tracing->file, err);
}

static void list_and_sum(void *context, const struct syscall *call)
{
    struct tracing *tracing = context;

    syscall_listing_take(&tracing->listing, call);
    syscall_summary_take(&tracing->calls->summary, call);
}

/* Standard error has no buffer, and would take a system call for each word. */
static void open_listing(struct tracing *tracing, struct source *source)
{
    const struct trace_report_settings *report = &tracing->request->report;

    tracing->stacks =
        (struct stack_table){.machine = &source->machine,
                             .symbolizer = source->symbolizer,
                             .labels.wants_full = report->input.replay.wants_full_names};
    tracing->listing =
        (struct syscall_listing){&tracing->calls->reader, &tracing->stacks, report->depth_limit,
                                 report->shows_timestamps, .out = fdopen(dup(STDERR_FILENO), "w")};
    tracing->calls->reader = (struct syscall_reader){.machine = &source->machine,
                                                     .choice = &report->choice,
                                                     .keeps_texts = true,
                                                     .take = list_and_sum,
                                                     .context = tracing};
}

static int open_sink(void *context, struct source *source, struct sink **sink, struct error *err)
{
    struct tracing *tracing = context;
    const struct capture_event *watched = tracing->writer.feed
                                              ? *vec_last(&source->capture.events)
                                              : source->capture.events.items[EVENT_WATCHED_ENTER];

    tracing->sink = (struct sink){list_take, list_tick};
    tracing->file = *sink;
    if (tracing->request->report.lists)
        open_listing(tracing, source);
    syscall_writer_open(&tracing->writer, source, &tracing->sink);
    *sink = &tracing->writer.sink;
    if (!watched->attr.use_clockid)
        return 0;
    tracing->watcher.hurry_fd = tracing->writer.feed ? dup(source_hurry_fd(source)) : 0;
    return watcher_start(&tracing->watcher, &watched->layout, err)
               ?: (tracing->writer.feed
                       ? syscall_feed_start(&tracing->feed, &tracing->watcher.rings, watched->attr,
                                            err)
                       : 0);
}

static int finish_sink(void *context, struct error *err)
{
    struct tracing *tracing = context;
    int status = syscall_writer_finish(&tracing->writer, err);

    syscall_reader_finish(&tracing->calls->reader, source_last_time(tracing->writer.source));
    syscall_listing_flush(&tracing->listing);
    if (tracing->listing.out)
        fflush(tracing->listing.out);
    tracing->request->is_written = true;
    return status;
}

/* A thread's siblings change its descriptors too, so whole processes are traced. */
static int widen_target(struct tracing *tracing, struct target_request *request,
                        struct arena *arena, struct error *err)
{
    struct target target;

    if (!request->threads.count)
        return 0;

    int status = target_open(&target, request, false, err);
    struct map *shown = &tracing->writer.shown_threads;

    request->threads.count = 0;
    vec_each (thread, &target.threads) {
        map_put(shown, (uint32_t)thread->tid);
        if (!thread->whole_process)
            vec_push(&request->processes, arena_format(arena, "%d", thread->pid));
    }
    request->all_cpus = false;
    target_close(&target);
    return status;
}

static bool open_feed(struct syscall_feed *feed, const struct sampling_request *request)
{
    struct source_options options = {0};
    struct memory_budget budget;
    struct error ignored;

    if (sampling_request_parse(request, &options, &ignored) != 0 ||
        options.sampling.call_graph != CALL_GRAPH_NONE ||
        memory_budget_make(&budget, &ignored) != 0)
        return false;

    size_t size = options.ring_size ?: USUAL_FEED_SIZE;

    while (size > (options.ring_size ? budget.requested_rings : budget.rings) / 2)
        size /= 2;
    return syscall_feed_open(feed, size);
}

int trace_recording_run(const struct invocation *call, struct summed_calls *calls,
                        struct error *err)
{
    struct trace_request *request = call->settings;
    AUTO_FREE_WITH(arena_free) struct arena arena = {0};
    AUTO_FREE struct tracing *tracing = memory_alloc(1, sizeof(*tracing));
    struct own_records log = {.describe = syscall_writer_describe,
                              .open_sink = open_sink,
                              .finish = finish_sink,
                              .noun = "system call",
                              .count = &tracing->writer.call_count};
    struct recording_style style = {.default_events = ENTER_TRACEPOINT,
                                    .reader = "trace report",
                                    .context = tracing,
                                    .add_events = add_events,
                                    .tune = tune,
                                    .add_facts = add_facts,
                                    .own_records = &log};

    tracing->request = request;
    tracing->calls = calls;
    tracing->writer.fields = &tracing->fields;
    tracing->writer.choice = &request->report.choice;
    tracing->writer.watcher = &tracing->watcher;

    int status = syscall_choice_check(&request->report.choice, arch_running_kernel(), err)
                     ?: tracefs_find(err);

    if (!status && !tracefs_has(ENTER_TRACEPOINT) && tracefs_has("sched:sched_switch")) {
        error_set(err, ENOTSUP, "this kernel has no system-call tracepoints");
        status = error_remedy(err, "It needs a newer kernel: from Linux 3.16 on arm64.");
    }
    if (!status && open_feed(&tracing->feed, &request->recording.sampling)) {
        tracing->writer.feed = &tracing->feed;
        style.default_events = IDLE_EVENT;
    }
    status = status
                 ?: widen_target(tracing, &request->recording.target, &arena, err)
                 ?: recording_run(&request->recording, &style, call, err);
    request->is_written &= status >= 0;
    if (tracing->listing.out)
        fclose(tracing->listing.out);
    buffer_free(&tracing->listing.unwritten);

    /* The report numbers stacks anew, and a capture that is cut ends sooner than the list. */
    calls->is_complete = request->is_written && tracing->listing.out && !tracing->writer.status &&
                         !stack_table_count(&tracing->stacks);
    if (!calls->is_complete)
        summed_calls_free(calls);
    stack_table_free(&tracing->stacks);
    syscall_writer_close(&tracing->writer);
    syscall_feed_close(&tracing->feed);
    watcher_close(&tracing->watcher);
    return status;
}
