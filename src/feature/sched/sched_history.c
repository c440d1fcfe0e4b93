#include "feature/sched/sched_history.h"

#include "base/io/output.h"
#include "base/text.h"
#include "profile/timing/caller.h"
#include "profile/timing/schedule.h"
#include "view/durations.h"
#include "view/phrases.h"

enum {
    SCHEMA = 1,
    TASK_WIDTH = 30,

    /* Short names in a map. */
    NAME_UNKNOWN = 0,
    NAME_IDLE,
    NAME_HIDDEN,
    FIRST_NAME,
};

/* What led up to a thread's present run. */
struct thread_history {
    uint64_t wait;
    uint64_t delay;
    bool is_lost;
    uint64_t last_run_end;

    uint32_t short_name;
    const char *explained_comm;
};

struct sched_history {
    const struct history_options *options;
    struct replay *replay;
    const struct filter *filter;
    FILE *out;

    struct json json;
    VEC(struct thread_history) threads; /* by index */
    VEC(uint32_t) running; /* by CPU: the id of the running thread's short name in the map */
    uint32_t name_count;
    frame_vec frames;
    struct buffer text;
};

static struct thread_history *history_of(struct sched_history *history,
                                         const struct sched_thread *thread)
{
    vec_extend(&history->threads, (size_t)thread->index + 1);
    return &history->threads.items[thread->index];
}

static void begin_output(struct sched_history *history)
{
    const struct history_options *options = history->options;

    if (options->is_json) {
        json_begin_document(&history->json, history->out, SCHEMA);
        json_array(&history->json, "events");
    } else if (options->is_map) {
        vec_extend(
            &history->running,
            MIN(capture_fact_number(&history->replay->capture, FACT_CPU_COUNT), CPU_LIST_LIMIT));
    } else {
        fprintf(history->out,
                "           time    cpu  task name                       wait time  sch delay   "
                "run time%s\n"
                "                        [tid/pid]                          (msec)     (msec)     "
                "(msec)\n"
                "--------------- ------  ------------------------------  ---------  ---------  "
                "---------%s\n",
                options->shows_state ? "  state" : "", options->shows_state ? "  -----" : "");
    }
}

static const char *task_text(struct sched_history *history, const struct sched_thread *thread,
                             const char *comm)
{
    history->text.size = 0;
    if (!thread || !thread->tid)
        return thread ? "<idle>" : "<interrupt>";
    if (thread->pid == thread->tid || thread->pid < 0)
        buffer_print(&history->text, "%s[%d]", comm, thread->tid);
    else
        buffer_print(&history->text, "%s[%d/%d]", comm, thread->tid, thread->pid);
    return buffer_text(&history->text);
}

static void print_start(struct sched_history *history, const struct span *span, int cpu,
                        const char *task)
{
    fprintf(history->out, "%15s [%04d]  %s%*s ", format_timestamp(span->time.end).text, cpu, task,
            (int)(TASK_WIDTH - MIN(text_width(task), TASK_WIDTH)), "");
}

static void begin_json(struct sched_history *history, const char *kind, const struct span *span)
{
    struct json *json = &history->json;

    json_object(json, NULL);
    json_string(json, "kind", kind);
    json_seconds(json, "time_s", span->time.end);
    json_id(json, "cpu", span->cpu);
    json_thread(json, span->comm, span->thread->pid, span->thread->tid);
}

static void print_stack(struct sched_history *history, uint32_t stack)
{
    struct stack_table *stacks = &history->replay->stacks;
    frame_vec *frames = &history->frames;

    stack_table_expand(stacks, stack, frames);

    size_t first = MIN(caller_in_kernel(stacks, frames), caller_in_program(stacks, frames));

    for (size_t i = first; i < frames->count && i - first < history->options->depth_limit; i++)
        fprintf(history->out, "%s%s", i == first ? "    " : " <- ",
                caller_label(stacks, frames, i));
}

static void print_time(FILE *out, bool is_lost, uint64_t time)
{
    fprintf(out, "%10s ", is_lost ? "?" : format_milliseconds(time).text);
}

static void show_run(struct sched_history *history, const struct span *run,
                     const struct thread_history *before)
{
    const struct history_options *options = history->options;
    bool is_lost = run->kind == SPAN_LOST_RUN, is_wait_lost = is_lost || before->is_lost;

    if (options->is_json) {
        begin_json(history, "run", run);
        json_known_milliseconds(&history->json, "wait_ms", !is_wait_lost, before->wait);
        json_known_milliseconds(&history->json, "delay_ms", !is_wait_lost, before->delay);
        json_known_milliseconds(&history->json, "run_ms", !is_lost, interval_length(run->time));
        json_string(&history->json, "state", (const char[]){run->state, '\0'});
        json_end(&history->json);
        return;
    }
    print_start(history, run, run->cpu, task_text(history, run->thread, run->comm));
    print_time(history->out, is_wait_lost, before->wait);
    print_time(history->out, is_wait_lost, before->delay);
    print_time(history->out, is_lost, interval_length(run->time));
    if (options->shows_state)
        fprintf(history->out, "%6c ", run->thread->tid ? run->state : 'I');
    if (options->shows_next && run->other)
        fprintf(history->out, " next: %s", task_text(history, run->other, run->other_comm));
    if (run->stack != NO_STACK)
        print_stack(history, run->stack);
    fputc('\n', history->out);
}

static void show_mark(struct sched_history *history, const struct span *mark)
{
    bool is_wake = mark->kind == MARK_WAKE;

    if (history->options->is_json) {
        begin_json(history, is_wake ? "wakeup" : "migration", mark);
        if (is_wake)
            json_id(&history->json, "waker_tid", mark->other ? mark->other->tid : -1);
        else
            json_id(&history->json, "from_cpu", mark->other_cpu);
        json_end(&history->json);
        return;
    }
    print_start(history, mark, is_wake ? mark->cpu : mark->other_cpu,
                mark->other || is_wake ? task_text(history, mark->other, mark->other_comm) : "");
    fprintf(history->out, "%*s %s: %s", history->options->shows_state ? 40 : 33, "",
            is_wake ? "awakened" : "migrated", task_text(history, mark->thread, mark->comm));
    if (!is_wake)
        fprintf(history->out, " cpu %d => %d", mark->other_cpu, mark->cpu);
    fputc('\n', history->out);
}

/* A0 to Z0, then A1 and so on. */
static struct number_text short_name_text(uint32_t name)
{
    if (name < FIRST_NAME)
        return (struct number_text){{" .-"[name]}};
    name -= FIRST_NAME;
    return format_short("%c%u", 'A' + name % 26, name / 26);
}

static void show_switch(struct sched_history *history, const struct span *mark, bool is_shown)
{
    struct thread_history *thread = history_of(history, mark->thread);
    uint32_t *name = &thread->short_name;
    bool has_moved = mark->thread->tid && mark->other_cpu >= 0 && mark->other_cpu != mark->cpu;
    bool is_new = thread->explained_comm != mark->comm;

    vec_extend(&history->running, (size_t)mark->cpu + 1);

    uint32_t *running = &history->running.items[mark->cpu];
    bool ends_shown_run = *running >= FIRST_NAME;
    struct interval time = mark->time;

    if (is_shown)
        thread->explained_comm = mark->comm;
    if (is_shown && !*name)
        *name = mark->thread->tid ? FIRST_NAME + history->name_count++ : NAME_IDLE;
    *running = is_shown ? *name : mark->thread->tid ? NAME_HIDDEN : NAME_IDLE;
    if (!is_shown && !(ends_shown_run &&
                       filter_cut_time(history->filter, replay_totals(history->replay)->first_time,
                                       &time.start, &time.end)))
        return;
    if (history->options->is_json) {
        begin_json(history, "switch", mark);
        json_id(&history->json, "from_cpu", has_moved ? mark->other_cpu : -1);
        json_end(&history->json);
        return;
    }
    vec_each (other, &history->running)
        fprintf(history->out, " %c%-2s", other == running ? '*' : ' ',
                short_name_text(*other).text);
    fprintf(history->out, "  %15s secs", format_timestamp(mark->time.end).text);
    if (is_shown && is_new)
        fprintf(history->out, " %-2s => %s:%d", short_name_text(*name).text,
                mark->thread->tid ? mark->comm : "swapper", mark->thread->tid);
    if (is_shown && has_moved)
        fprintf(history->out, " %s migrated from CPU %d", short_name_text(*name).text,
                mark->other_cpu);
    fputc('\n', history->out);
}

static void take_span(void *context, const struct span *span)
{
    struct sched_history *history = context;
    const struct history_options *options = history->options;
    struct thread_history *thread = history_of(history, span->thread);
    struct interval taken;
    bool is_shown = span_passes(history->filter, history->replay, span, &taken);

    if (options->is_map) {
        if (span->kind == MARK_SWITCH && span->cpu >= 0)
            show_switch(history, span, is_shown);
    } else if (span->kind == SPAN_RUNNING || span->kind == SPAN_LOST_RUN) {
        /* The idle task has no waits of its own. */
        if (!span->thread->tid && thread->last_run_end)
            thread->wait = span->time.start - MIN(thread->last_run_end, span->time.start);
        if (is_shown && !span->is_open)
            show_run(history, span, thread);
        *thread = (struct thread_history){.last_run_end = span->time.end};
    } else if (span->kind == MARK_WAKE
                   ? options->shows_wakeups
                   : span->kind == MARK_MIGRATION && options->shows_migrations) {
        if (is_shown)
            show_mark(history, span);
    } else {
        thread->wait += interval_length(span->time);
        thread->delay += span->kind == SPAN_WOKEN ? interval_length(span->time) : 0;
        thread->is_lost |= span->kind == SPAN_LOST_WAIT;
    }
}

int sched_history_print(struct input *input, const struct history_options *options,
                        struct error *err)
{
    struct sched_history history = {
        .options = options, .replay = &input->replay, .filter = &input->filter};
    struct schedule schedule = {.replay = &input->replay,
                                .take = take_span,
                                .context = &history,
                                .wants_stacks = !options->is_map && !options->hides_stacks};
    int status = output_open(input->output_path, stdout, &history.out, err);

    if (status)
        return status;
    begin_output(&history);
    schedule_attach(&schedule);
    status = replay_run(&input->replay, err);
    if (options->is_json) {
        json_end(&history.json);
        json_u64(&history.json, "lost", replay_totals(&input->replay)->lost);
        json_end(&history.json);
    }
    status = output_finish(history.out, input->output_path, status, err);
    if (!status)
        schedule_warn_of_gaps(&schedule);
    replay_warn_if_cut(&input->replay);
    schedule_free(&schedule);
    vec_free(&history.threads);
    vec_free(&history.running);
    vec_free(&history.frames);
    buffer_free(&history.text);
    return status;
}
