#include "feature/sched/periods/periods_view.h"

#include "base/io/table.h"
#include "feature/sched/sched_latency_view.h"
#include "view/durations.h"
#include "view/next_command.h"
#include "view/phrases.h"

enum {
    SCHEMA = 1,
    CAUSES_SHOWN = 5,
    LEAST_SHARE_DIVISOR = 50, /* the text does not go into what is under 2% of a cycle */
};

static const struct {
    char key[12];
    char words[28];
} parts[PART_COUNT] = {
    [PART_RUNNING] = {"running", "running"},
    [PART_FAULTS] = {"page_faults", "in page faults"},
    [PART_INTERRUPTS] = {"interrupts", "in interrupts"},
    [PART_TIMER] = {"timer", "due, but not yet woken"},
    [PART_RUNNABLE] = {"runnable", "woken, waiting for a CPU"},
    [PART_PREEMPTED] = {"preempted", "preempted"},
    [PART_BLOCKED] = {"blocked", "blocked"},
    [PART_UNKNOWN] = {"unknown", "not recorded"},
};

static const struct cause *first_child(const cause_vec *causes, uint32_t parent)
{
    return causes->items + lower_bound(i, causes->count, causes->items[i].key.parent < parent);
}

/* The root is last, and is no one's child. */
#define children_each(child, causes, id) \
    for (const struct cause *child = first_child(causes, id); child->key.parent == (id); child++)

static bool is_late(const struct loop *loop, const struct cycle *cycle)
{
    return loop->deadline && interval_length(cycle->time) > loop->deadline;
}

static void print_name(const struct sched_thread *thread, FILE *out)
{
    sched_thread_print(thread, thread->comm, thread->priority, out);
}

static void print_sleep(const struct cause *cause, FILE *out)
{
    const struct cause_key *key = &cause->key;
    const char *lock = key->wait ? key->wait->lock : NULL;

    if (lock)
        fprintf(out, "on the lock %s", lock);
    else if (key->is_inherited)
        fputs("on a lock", out);
    else if (key->wait)
        fprintf(out, "in %s", key->wait->call);
    else
        fputs(key->is_uninterruptible ? "uninterruptible" : "asleep", out);
    if (key->name)
        fprintf(out, ", from %s", key->name);
    if (key->thread) {
        fputs(lock || key->is_inherited ? ", released by " : ", woken by ", out);
        print_name(key->thread, out);
    } else {
        fputs(key->by_interrupt ? ", woken by an interrupt" : ", with no wake-up recorded", out);
    }
    if (key->is_inherited)
        fputs(", which inherited its priority", out);
    if (cause->is_inversion)
        fputs(": a priority inversion", out);
}

static void print_cause(const struct cause *cause, int indent, FILE *out)
{
    const struct cause_key *key = &cause->key;

    fprintf(out, "%*s  ", indent,
            key->kind == CAUSE_SAMPLES ? "" : format_milliseconds(cause->time).text);
    if (key->kind < PART_COUNT) {
        fputs(parts[key->kind].words, out);
    } else if (key->kind == CAUSE_HOLDER) {
        fputs("the CPU ran ", out);
        sched_thread_print(key->thread, key->thread->comm, key->priority, out);
    } else if (key->kind == CAUSE_SLEEP) {
        print_sleep(cause, out);
    } else {
        fprintf(out, "%s: %s", key->name ?: "[unknown]",
                format_counted(cause->count, key->kind == CAUSE_SAMPLES ? "sample" : "time").text);
    }
    fputc('\n', out);
}

/* All the parts of the cycle itself are printed, so that they add up. */
static void print_children(const cause_vec *causes, uint32_t id, uint64_t least, int indent,
                           FILE *out)
{
    size_t shown = 0;

    children_each (child, causes, id) {
        bool is_large = child->time >= least || child->key.kind == CAUSE_SAMPLES;

        if (id ? !is_large || shown++ >= CAUSES_SHOWN : !child->time)
            continue;
        print_cause(child, indent, out);
        if (is_large)
            print_children(causes, child->id, least, indent + 4, out);
    }
}

static void print_figures(const struct loop *loop, FILE *out)
{
    static const char *const names[] = {"Length", "Start delay", "Period"};
    const struct distribution *rows[] = {&loop->lengths, &loop->delays, &loop->periods};
    AUTO_FREE_WITH(table_free) struct table table = {.indent = "  "};

    table_columns(&table, "<In ms|>Least|>Median|>Average|>p99|>Most");
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        uint64_t times[] = {rows[i]->least, distribution_percentile(rows[i], 50),
                            distribution_mean(rows[i]), distribution_percentile(rows[i], 99),
                            rows[i]->most};

        if (!rows[i]->count)
            continue;
        table_text(&table, names[i]);
        for (size_t j = 0; j < COUNT_OF(times); j++)
            table_text(&table, format_milliseconds(times[j]).text);
    }
    fputc('\n', out);
    table_print(&table, out);
    fputc('\n', out);
    print_duration_histogram(&loop->lengths, "Cycles", "", out);
}

static void print_headline(const struct periods_report *report, const struct loop *loop, FILE *out)
{
    print_name(loop->thread, out);
    fprintf(out, ": %s, between its ", format_counted(loop->lengths.count, "cycle").text);
    if (loop->wait->call) {
        fprintf(out, "calls of %s", loop->wait->call);
    } else {
        fputs("wake-ups by ", out);
        if (loop->waker)
            print_name(loop->waker, out);
        else
            fputs("the kernel", out);
    }
    if (loop->deadline)
        fprintf(out, "\n%s%s took longer than %s of %s ms%s",
                colour_code(out, loop->late ? COLOUR_BAD : COLOUR_PLAIN),
                loop->late ? format_count(loop->late).text : "None",
                report->has_given_deadline ? "the deadline" : "the usual period",
                format_milliseconds(loop->deadline).text, colour_code(out, COLOUR_PLAIN));
    else
        fputs("\nIt has no regular period: give --deadline to count the late ones", out);
    if (loop->deadline && loop->late_behind)
        fprintf(out, ", and %s more ended late by starting behind",
                format_count(loop->late_behind).text);
    fputs(".\n", out);
    if (loop->overruns && loop->wait->call)
        fprintf(out, "%s began without a wait, because the time to wake had passed.\n",
                format_count(loop->overruns).text);
    if (loop->sleeps.count)
        fprintf(out, "%zu or more began late, after a sleep longer than the period.\n",
                loop->sleeps.count);
    if (loop->left_out)
        fprintf(out, "Those around lost events are left out: %s or more.\n",
                format_count(loop->left_out).text);
}

static void print_cycle(const struct periods_report *report, const struct loop *loop,
                        const struct cycle *cycle, const char *before, const char *after, FILE *out)
{
    AUTO_FREE cause_vec causes = {0};
    uint64_t length = interval_length(cycle->time);

    fprintf(out, "\n%s%s %s ms from %s s%s%s\n", colour_code(out, COLOUR_BOLD), before,
            format_milliseconds(length).text, format_timestamp(cycle->time.start).text, after,
            colour_code(out, COLOUR_PLAIN));
    cycle_history_explain(report->history, loop->thread, cycle, &causes);
    print_children(&causes, 0, length / LEAST_SHARE_DIVISOR, 11, out);
}

static void print_loop(const struct periods_report *report, const struct loop *loop, FILE *out)
{
    print_headline(report, loop, out);
    if (loop->lengths.count)
        print_figures(loop, out);
    vec_each (cycle, &loop->worst) {
        if (cycle > loop->worst.items && loop->deadline && !is_late(loop, cycle))
            break;
        print_cycle(report, loop, cycle, is_late(loop, cycle) ? "! A cycle of" : "A cycle of",
                    cycle->is_open ? ", unfinished when the recording ended" : "", out);
    }
    vec_each (sleep, &loop->sleeps)
        print_cycle(report, loop, sleep, "! A sleep of", ", so the next cycle began late", out);
    fputc('\n', out);
}

/* Lists what the capture cannot tell. Returns whether `sched record --thread` would tell more. */
static bool find_limits(const struct periods_report *report, string_vec *limits)
{
    const struct activity *activity = report->history->activity;

    if (vec_any(loop, &report->loops, !(*loop)->wait->call))
        vec_push(limits, "Without system calls, each such wake-up starts a cycle, and an overrun "
                         "can merge two.");
    if (!activity->has_timers)
        vec_push(limits, "Without timers, a late wake-up shows only as a long sleep.");
    if (!activity->has_faults)
        vec_push(limits, "Page faults were not recorded, and count as running.");
    if (!activity->has_interrupts)
        vec_push(limits, "Interrupts were not recorded, and count as running.");
    if (!activity->has_samples)
        vec_push(limits, "Without samples, the functions that ran are unknown.");

    bool could_tell_more = limits->count;

    if (vec_any(loop, &report->loops, strcmp((*loop)->wait->call ?: "", "futex") == 0))
        vec_push(limits, "A condition that already holds makes no system call, so an overrun can "
                         "merge two cycles.");
    return could_tell_more;
}

void periods_print(const struct periods_report *report, FILE *out)
{
    AUTO_FREE struct buffer text = {0};
    AUTO_FREE string_vec limits = {0};
    bool could_tell_more = find_limits(report, &limits);

    vec_each (loop, &report->loops)
        print_loop(report, *loop, out);
    if (report->unlisted)
        fprintf(out, "%zu more threads have this name: choose with --thread TID.\n",
                report->unlisted);
    fputs("A cycle lasts from when its wait is due to end until the thread waits there again.\n",
          out);
    vec_each (limit, &limits)
        fprintf(out, "%s\n", *limit);
    if (!could_tell_more)
        return;
    next_command_add(&text, "--thread", report->thread_choice);
    fprintf(out, "To record all of that:\n  perch sched record%s -- sleep 10\n",
            buffer_text(&text));
}

static void write_thread(struct json *json, const struct sched_thread *thread, int16_t priority)
{
    json_string(json, "comm", thread ? thread->comm : NULL);
    json_id(json, "tid", thread ? thread->tid : -1);
    json_priority(json, thread ? priority : PRIORITY_UNKNOWN);
}

static void write_parts(struct json *json, const struct activity *activity, const cause_vec *causes,
                        uint32_t id);

static void write_cause(struct json *json, const struct activity *activity, const cause_vec *causes,
                        const struct cause *cause)
{
    const struct cause_key *key = &cause->key;

    json_object(json, NULL);
    json_u64(json, "count", cause->count);
    if (key->kind != CAUSE_SAMPLES)
        json_milliseconds(json, "time_ms", cause->time);
    if (key->kind < CAUSE_HOLDER)
        json_string(json, "name", key->name);
    if (key->kind == CAUSE_HOLDER)
        write_thread(json, key->thread, key->priority);
    if (key->kind == CAUSE_SLEEP) {
        write_thread(json, key->thread, key->thread ? key->thread->priority : 0);
        json_string(json, "call", key->wait ? key->wait->call : NULL);
        json_string(json, "lock", key->wait ? key->wait->lock : NULL);
        json_string(json, "caller", key->name);
        json_bool(json, "by_interrupt", key->by_interrupt);
        json_bool(json, "inherited", key->is_inherited);
        json_bool(json, "priority_inversion", cause->is_inversion);
        if (first_child(causes, cause->id)->key.parent == cause->id)
            write_parts(json, activity, causes, cause->id);
        else
            json_null(json, "parts");
    }
    json_end(json);
}

static void write_parts(struct json *json, const struct activity *activity, const cause_vec *causes,
                        uint32_t id)
{
    const struct cause *found[PART_COUNT] = {0};
    const bool is_unrecorded[PART_COUNT] = {[PART_FAULTS] = !activity->has_faults,
                                            [PART_INTERRUPTS] = !activity->has_interrupts,
                                            [PART_TIMER] = !activity->has_timers};

    children_each (part, causes, id)
        found[part->key.kind] = part;
    json_object(json, "parts");
    for (size_t kind = 0; kind < PART_COUNT; kind++) {
        if (is_unrecorded[kind] && !found[kind]) {
            json_null(json, parts[kind].key);
            continue;
        }
        json_object(json, parts[kind].key);
        json_milliseconds(json, "time_ms", found[kind] ? found[kind]->time : 0);
        json_array(json, "causes");
        if (found[kind]) {
            children_each (cause, causes, found[kind]->id)
                write_cause(json, activity, causes, cause);
        }
        json_end(json);
        json_end(json);
    }
    json_end(json);
}

static void write_figures(struct json *json, const char *key, const struct distribution *durations)
{
    json_object(json, key);
    json_duration_figures(json, durations);
    json_duration_histogram(json, durations, "cycles");
    json_end(json);
}

static void write_cycles(struct json *json, const char *key, const struct periods_report *report,
                         const struct loop *loop, const cycle_vec *cycles)
{
    AUTO_FREE cause_vec causes = {0};

    json_array(json, key);
    vec_each (cycle, cycles) {
        json_object(json, NULL);
        json_seconds(json, "start_s", cycle->time.start);
        json_milliseconds(json, "length_ms", interval_length(cycle->time));
        if (cycles == &loop->worst) {
            json_bool(json, "late", is_late(loop, cycle));
            json_bool(json, "unfinished", cycle->is_open);
        }
        cycle_history_explain(report->history, loop->thread, cycle, &causes);
        write_parts(json, report->history->activity, &causes, 0);
        json_end(json);
    }
    json_end(json);
}

static void write_loop(struct json *json, const struct periods_report *report,
                       const struct loop *loop)
{
    json_object(json, NULL);
    write_thread(json, loop->thread, loop->thread->priority);
    json_id(json, "pid", loop->thread->pid);
    json_string(json, "call", loop->wait->call);
    json_id(json, "waker_tid", loop->waker ? loop->waker->tid : -1);
    json_u64(json, "cycles", loop->lengths.count);
    json_known_milliseconds(json, "deadline_ms", loop->deadline, loop->deadline);
    json_known_milliseconds(json, "usual_period_ms", loop->usual_period, loop->usual_period);
    json_known_u64(json, "late", loop->deadline, loop->late);
    json_known_u64(json, "late_behind",
                   loop->deadline && loop->wait->call && report->history->activity->has_timers,
                   loop->late_behind);
    json_known_u64(json, "overruns", loop->wait->call, loop->overruns);
    json_u64(json, "left_out", loop->left_out);
    write_figures(json, "length", &loop->lengths);
    write_figures(json, "start_delay", &loop->delays);
    write_figures(json, "period", &loop->periods);
    write_cycles(json, "worst", report, loop, &loop->worst);
    write_cycles(json, "long_sleeps", report, loop, &loop->sleeps);
    json_end(json);
}

void periods_write_json(const struct periods_report *report, FILE *out)
{
    const struct capture_totals *totals = replay_totals(report->history->activity->replay);
    AUTO_FREE string_vec limits = {0};
    struct json json;

    find_limits(report, &limits);
    json_begin_document(&json, out, SCHEMA);
    json_u64(&json, "lost", totals->lost);
    json_bool(&json, "truncated", totals->is_truncated);
    json_strings(&json, "limits", &limits);
    json_u64(&json, "unlisted_threads", report->unlisted);
    json_array(&json, "threads");
    vec_each (loop, &report->loops)
        write_loop(&json, report, *loop);
    json_end(&json);
    json_end(&json);
}
