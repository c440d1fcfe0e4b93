#include "feature/sched/sched_latency_view.h"

#include <strings.h>

#include "base/io/table.h"
#include "view/durations.h"
#include "view/next_command.h"
#include "view/phrases.h"

enum {
    SCHEMA = 1,
    STORIES_OF_ANY_THREAD = 3,
    STORIES_OF_REALTIME_THREADS = 10,
    WAKEUPS_OF_A_LOOP = 10,
};

enum story_group {
    FLAGGED,
    LONGEST,
    FLAGGED_IN_BACKGROUND,
    UNTOLD
};

enum latency_key {
    BY_MAX,
    BY_AVERAGE,
    BY_P99,
    BY_PREEMPTED,
    BY_RUNTIME,
    BY_SWITCHES,
    BY_PID,
    LATENCY_KEY_COUNT
};

int sched_order_parse(const char *text, struct sched_order *order, struct error *err)
{
    static const char *const names[LATENCY_KEY_COUNT] = {"max",     "avg",    "p99", "preempted",
                                                         "runtime", "switch", "pid"};
    AUTO_FREE char *copy = string_copy(text);
    char *rest;

    for (char *word = strtok_r(copy, ", ", &rest); word; word = strtok_r(NULL, ", ", &rest)) {
        uint8_t key = 0;

        while (key < LATENCY_KEY_COUNT && strcasecmp(word, names[key]) != 0)
            key++;
        if (strcasecmp(word, "switches") == 0) /* the column's title */
            key = BY_SWITCHES;
        if (key == LATENCY_KEY_COUNT)
            return error_usage(err, "--sort takes " SCHED_SORT_KEYS ", not '%s'", word);
        if (order->count < SCHED_SORT_KEY_LIMIT)
            order->keys[order->count++] = key;
    }
    return 0;
}

/* The largest comes first. */
static uint64_t rank(const struct thread_latency *thread, enum latency_key key)
{
    switch (key) {
    case BY_MAX:
        return thread->delays.most;
    case BY_AVERAGE:
        return distribution_mean(&thread->delays);
    case BY_P99:
        return distribution_percentile(&thread->delays, 99);
    case BY_PREEMPTED:
        return interval_length(thread->worst_preemption.span.time);
    case BY_RUNTIME:
        return thread->runtime;
    case BY_SWITCHES:
        return thread->switches;
    default:
        return ~map_pair((uint32_t)thread->thread->pid, (uint32_t)thread->thread->tid);
    }
}

static int compare_threads(const void *left, const void *right, void *context)
{
    const struct sched_order *order = context;
    int result = 0;

    for (size_t i = 0; !result && i < order->count; i++)
        result = COMPARE(rank(right, order->keys[i]), rank(left, order->keys[i]));
    return result ?: COMPARE(rank(right, BY_PID), rank(left, BY_PID));
}

void sched_latency_sort(struct sched_latency *latency, const struct sched_order *order)
{
    if (latency->threads.count)
        qsort_r(latency->threads.items, latency->threads.count, sizeof(struct thread_latency),
                compare_threads, (void *)order);
}

static void add_time_cell(struct table *table, uint64_t count, uint64_t time)
{
    table_text(table, count ? format_milliseconds(time).text : "-");
}

static void add_row(struct table *table, const struct thread_latency *thread)
{
    const struct distribution *delays = &thread->delays;

    table_text(table, thread->realtime_delays ? "!" : "");
    table_colour(table, COLOUR_BAD);
    table_cell(table, "%s:%d", thread->thread->comm, thread->thread->tid);
    table_text(table, format_priority(thread->thread->priority).text);
    table_text(table, format_milliseconds(thread->runtime).text);
    table_text(table, format_count(thread->switches).text);
    table_text(table, format_count(thread->migrations).text);
    table_text(table, format_count(delays->count).text);
    add_time_cell(table, delays->count, distribution_mean(delays));
    add_time_cell(table, delays->count, distribution_percentile(delays, 99));
    add_time_cell(table, delays->count, delays->most);
    add_time_cell(table, thread->preemptions, rank(thread, BY_PREEMPTED));
}

static void print_table(const struct sched_latency *latency, FILE *out)
{
    AUTO_FREE_WITH(table_free) struct table table = {0};
    size_t first_background = 0;

    table_columns(&table, "<|<Thread|<Priority|>Runtime|>Switches|>Moves|>Wake-ups|>Avg delay|>p99|"
                          ">Max delay|>Max preempted");
    for (int is_background = 0; is_background < 2; is_background++) {
        first_background = table_row_count(&table);
        vec_each (thread, &latency->threads) {
            if (thread->is_background == is_background)
                add_row(&table, thread);
        }
    }
    table_print_heading(&table, out);
    for (size_t row = 0; row < table_row_count(&table); row++) {
        if (row && row == first_background)
            fputc('\n', out);
        table_print_row(&table, row, out);
    }
}

void sched_thread_print(const struct sched_thread *thread, const char *comm, int priority,
                        FILE *out)
{
    if (thread->tid)
        print_thread(comm, thread->tid, priority, out);
    else
        fputs("nothing: the CPU was idle, or waking from idle", out);
}

static void print_story(const struct worst_wait *worst, FILE *out)
{
    const struct span *span = &worst->span;

    fputs("  ", out);
    sched_thread_print(span->thread, span->comm, span->priority, out);
    fprintf(out, " was %s at %s s and %s %s for CPU %d%s\n",
            span->kind == SPAN_WOKEN ? "woken" : "preempted",
            format_timestamp(span->time.start).text,
            span->is_open ? "at the end had waited" : "waited",
            format_duration(interval_length(span->time)).text, span->cpu,
            worst->holders[0].thread ? ", which ran" : "");
    for (size_t i = 0; i < HOLDERS_KEPT && worst->holders[i].thread; i++) {
        const struct cpu_holder *holder = &worst->holders[i];

        fprintf(out, "    %10s  ", format_duration(holder->time).text);
        sched_thread_print(holder->thread, holder->comm, holder->priority, out);
        fputc('\n', out);
    }
}

static int compare_waits(const void *left, const void *right)
{
    return COMPARE(interval_length((*(const struct worst_wait *const *)right)->span.time),
                   interval_length((*(const struct worst_wait *const *)left)->span.time));
}

static bool is_flagged(const struct worst_wait *worst)
{
    return priority_is_realtime(worst->span.priority) &&
           interval_length(worst->span.time) > REALTIME_DELAY_LIMIT_NS;
}

/* The heading under which a worst wait is described, if any. */
static enum story_group group_of(const struct thread_latency *thread,
                                 const struct worst_wait *worst, bool has_programs)
{
    if (thread->is_background && has_programs)
        return is_flagged(worst) ? FLAGGED_IN_BACKGROUND : UNTOLD;
    return is_flagged(worst) ? FLAGGED : LONGEST;
}

/* Returns the longest wait of the group, or NULL. */
static const struct worst_wait *print_stories(const struct sched_latency *latency,
                                              enum story_group group, FILE *out)
{
    static const char *const headings[] = {
        [FLAGGED] = "! Real-time threads delayed over 1 ms",
        [LONGEST] = "Longest waits for a CPU",
        [FLAGGED_IN_BACKGROUND] =
            "! Real-time threads of the kernel or of perch delayed over 1 ms"};
    AUTO_FREE VEC(const struct worst_wait *) waits = {0};
    size_t limit = group == FLAGGED ? STORIES_OF_REALTIME_THREADS : STORIES_OF_ANY_THREAD;
    bool has_programs = vec_any(thread, &latency->threads, !thread->is_background);

    vec_each (thread, &latency->threads) {
        const struct worst_wait *both[] = {&thread->worst_delay, &thread->worst_preemption};

        for (size_t i = 0; i < COUNT_OF(both); i++) {
            if (both[i]->span.thread && group_of(thread, both[i], has_programs) == group)
                vec_push(&waits, both[i]);
        }
    }
    vec_sort(&waits, compare_waits);
    if (waits.count)
        print_title(headings[group], group == LONGEST ? COLOUR_BOLD : COLOUR_BAD, out);
    for (size_t i = 0; i < waits.count && i < limit; i++)
        print_story(waits.items[i], out);
    return waits.count ? waits.items[0] : NULL;
}

/* A loop can miss its deadline without ever waiting for a CPU. */
static void suggest_periods(const struct sched_latency *latency, FILE *out)
{
    const struct thread_latency *busiest = NULL;

    vec_each (thread, &latency->threads) {
        if (!thread->is_background && priority_is_realtime(thread->thread->priority) &&
            thread->delays.count >= (busiest ? busiest->delays.count + 1 : WAKEUPS_OF_A_LOOP))
            busiest = thread;
    }
    if (!busiest)
        return;

    AUTO_FREE struct buffer rest = {0};
    const char *comm = busiest->thread->comm;

    /* A name that had to be escaped would not be found as printed. */
    if (!*comm || strchr(comm, '\\'))
        buffer_print(&rest, " --thread %d", busiest->thread->tid);
    else
        next_command_add(&rest, "--thread", comm);
    next_command_print(
        out, "To see why a loop's cycles were late, with their computing, locks and faults:\n  ",
        "sched periods", latency->replay, buffer_text(&rest));
}

static void print_next_step(const struct span *worst, const struct replay *replay, FILE *out)
{
    AUTO_FREE char *rest = string_format(" -w -C %d --time %s,%s", worst->cpu,
                                         format_timestamp(worst->time.start).text,
                                         format_timestamp(worst->time.end + NS_PER_US).text);

    next_command_print(out, "To see the switches around the worst:\n  ", "sched timehist", replay,
                       rest);
}

void sched_latency_print(const struct sched_latency *latency, const struct schedule_totals *totals,
                         FILE *out)
{
    uint64_t lost = replay_totals(latency->replay)->lost;

    fprintf(out, "%s context switches in %s, %s events lost. Times are in ms.\n\n",
            format_count(totals->switches).text,
            format_duration(interval_length(totals->time)).text,
            lost ? format_count(lost).text : "no");
    print_table(latency, out);

    const struct worst_wait *flagged = print_stories(latency, FLAGGED, out);
    const struct worst_wait *other = print_stories(latency, LONGEST, out);

    print_stories(latency, FLAGGED_IN_BACKGROUND, out);
    fputs(
        "\nA delay runs from a wake-up until the thread has a CPU; preempted, from losing the CPU\n"
        "until it has one again. Moves are changes of CPU. The kernel's threads, and perch's,\n"
        "come last.\n",
        out);
    if (!totals->has_wakeups)
        fputs("This capture has no wake-ups, so no delays: `perch sched record` takes them.\n",
              out);
    if (flagged || other)
        print_next_step(&(flagged ?: other)->span, latency->replay, out);
    suggest_periods(latency, out);
}

static void write_worst(struct json *json, const char *key, const struct worst_wait *worst)
{
    if (!worst->span.thread) {
        json_null(json, key);
        return;
    }
    json_object(json, key);
    json_seconds(json, "start_s", worst->span.time.start);
    json_milliseconds(json, "wait_ms", interval_length(worst->span.time));
    json_id(json, "cpu", worst->span.cpu);
    json_bool(json, "unfinished", worst->span.is_open);
    json_array(json, "held_by");
    for (size_t i = 0; i < HOLDERS_KEPT && worst->holders[i].thread; i++) {
        json_object(json, NULL);
        json_string(json, "comm", worst->holders[i].comm);
        json_id(json, "tid", worst->holders[i].thread->tid);
        json_priority(json, worst->holders[i].priority);
        json_milliseconds(json, "time_ms", worst->holders[i].time);
        json_end(json);
    }
    json_end(json);
    json_end(json);
}

static void write_thread(struct json *json, const struct thread_latency *thread, bool has_wakeups)
{
    const struct distribution *delays = &thread->delays;

    json_object(json, NULL);
    json_thread(json, thread->thread->comm, thread->thread->pid, thread->thread->tid);
    json_priority(json, thread->thread->priority);
    json_bool(json, "background", thread->is_background);
    json_milliseconds(json, "runtime_ms", thread->runtime);
    json_u64(json, "switches", thread->switches);
    json_u64(json, "migrations", thread->migrations);
    json_u64(json, "wakeups", delays->count);
    json_known_milliseconds(json, "avg_delay_ms", has_wakeups, distribution_mean(delays));
    json_known_milliseconds(json, "p99_delay_ms", has_wakeups, distribution_percentile(delays, 99));
    json_known_milliseconds(json, "max_delay_ms", has_wakeups, delays->most);
    json_u64(json, "preemptions", thread->preemptions);
    json_milliseconds(json, "preempted_ms", thread->preempted_time);
    json_milliseconds(json, "max_preempted_ms", rank(thread, BY_PREEMPTED));
    json_u64(json, "realtime_delays", thread->realtime_delays);
    write_worst(json, "worst_delay", &thread->worst_delay);
    write_worst(json, "worst_preemption", &thread->worst_preemption);
    json_end(json);
}

void sched_latency_write_json(const struct sched_latency *latency,
                              const struct schedule_totals *totals, FILE *out)
{
    struct json json;

    json_begin_document(&json, out, SCHEMA);
    json_seconds(&json, "elapsed_s", interval_length(totals->time));
    json_u64(&json, "switches", totals->switches);
    json_u64(&json, "lost", replay_totals(latency->replay)->lost);
    json_bool(&json, "truncated", replay_totals(latency->replay)->is_truncated);
    json_array(&json, "threads");
    vec_each (thread, &latency->threads)
        write_thread(&json, thread, totals->has_wakeups);
    json_end(&json);
    json_end(&json);
}
