/* `heap report` as text: the totals, the lists of stacks, the timeline, and the finding. */

#include "base/io/file.h"
#include "base/io/table.h"
#include "base/text.h"
#include "feature/heap/heap_report.h"
#include "profile/timing/caller.h"
#include "view/next_command.h"
#include "view/phrases.h"

enum {
    TIMELINE_ROWS = 10,
    BAR_WIDTH = 40,
    GROWTH = HEAP_FIELD_COUNT, /* stands for a site's `growth` where a field is asked for */
};

struct heap_text {
    struct heap_profile *heap;
    const struct heap_report_settings *settings;
    FILE *out;
    struct arena arena;
};

/* Formats bytes and blocks. In `values`, each count of blocks follows its count of bytes. */
static const char *amount_of(struct heap_text *text, const int64_t *values,
                             enum heap_site_field bytes)
{
    return arena_format(&text->arena, "%s%s in %s",
                        text->heap->sample_interval && values[bytes] ? "about " : "",
                        format_counted(values[bytes], "byte").text,
                        format_counted(values[bytes + 1], "block").text);
}

static const char *allocations_of(struct heap_text *text, const int64_t *values)
{
    bool is_estimate = text->heap->sample_interval;

    return arena_format(&text->arena, "%s%s of %s%s", is_estimate ? "about " : "",
                        format_counted(values[SITE_ALLOCATIONS], "allocation").text,
                        format_counted(values[SITE_ALLOCATED_BYTES], "byte").text,
                        is_estimate
                            ? ""
                            : arena_format(&text->arena, ", %s temporary",
                                           format_count((uint64_t)values[SITE_TEMPORARY]).text));
}

static int64_t figure_of(const struct heap_site *site, int field)
{
    return field == GROWTH ? site->growth : site->values[field];
}

static const char *describe(struct heap_text *text, const struct heap_site *site, int field)
{
    if (field == SITE_ALLOCATIONS)
        return allocations_of(text, site->values);
    if (field == SITE_MAPPED_BYTES)
        return arena_string(&text->arena, format_counted(site->values[field], "byte").text);
    if (field == GROWTH)
        return arena_format(&text->arena, "%s a minute, to %s", format_size(site->growth).text,
                            amount_of(text, site->values, SITE_LIVE_BYTES));
    return amount_of(text, site->values, field);
}

static int compare_sites(const void *left, const void *right, void *field)
{
    return COMPARE(figure_of(right, *(int *)field), figure_of(left, *(int *)field))
               ?: COMPARE(((const struct heap_site *)left)->stack,
                          ((const struct heap_site *)right)->stack);
}

/* Sorts the sites, and returns how many have any of that figure. */
static size_t rank_sites(struct heap_profile *heap, int field)
{
    size_t count = 0;

    if (heap->sites.count)
        qsort_r(heap->sites.items, heap->sites.count, sizeof(*heap->sites.items), compare_sites,
                &field);
    while (count < heap->sites.count && figure_of(&heap->sites.items[count], field))
        count++;
    return count;
}

static void print_sites(struct heap_text *text, const char *title, int field)
{
    size_t count = rank_sites(text->heap, field),
           shown = (size_t)MIN(count, text->settings->site_limit);

    if (shown)
        print_title(title, COLOUR_BOLD, text->out);
    for (size_t i = 0; i < shown; i++) {
        const struct heap_site *site = &text->heap->sites.items[i];

        fprintf(text->out, "  %s\n", describe(text, site, field));
        print_calls(text->heap->profile->stacks, site->stack, text->settings->depth_limit,
                    text->out);
    }
    if (shown && count > shown)
        fprintf(text->out, "  and %s: -E N shows N\n",
                format_counted(count - shown, "more stack").text);
}

static void print_totals(struct heap_text *text)
{
    const struct heap_profile *heap = text->heap;
    const struct task *task = &heap->profile->tasks.items[heap->largest->task];
    const int64_t *totals = heap->totals;
    int64_t reachable[2];

    fprintf(text->out, "The heap of %s (pid %d)%s over %s:\n", task->comm, task->pid,
            heap->chosen_count > 1
                ? arena_format(&text->arena, " and %zu more", heap->chosen_count - 1)
                : "",
            format_duration(heap->elapsed_ns).text);
    fprintf(text->out, "  In all        %s\n", allocations_of(text, totals));
    fprintf(text->out, "  At the peak   %s\n", amount_of(text, totals, SITE_PEAK_BYTES));
    fprintf(text->out, "  At the end    %s\n", amount_of(text, totals, SITE_LIVE_BYTES));
    if (!heap->has_scan)
        return;
    for (int i = 0; i < 2; i++)
        reachable[i] = MAX(totals[SITE_LIVE_BYTES + i] - totals[SITE_LEAKED_BYTES + i] -
                               totals[SITE_INDIRECT_BYTES + i],
                           0);
    fprintf(text->out, "    leaked      %s\n", amount_of(text, totals, SITE_LEAKED_BYTES));
    fprintf(text->out, "    indirect    %s\n", amount_of(text, totals, SITE_INDIRECT_BYTES));
    fprintf(text->out, "    reachable   %s\n", amount_of(text, reachable, 0));
}

static void add_moment(struct table *table, const struct heap_point *point, int64_t highest)
{
    char bar[BAR_WIDTH + 1] = "";

    memset(bar, '.', (size_t)(BAR_WIDTH * share_of((uint64_t)point->rss, (uint64_t)highest)));
    memset(bar, '#', (size_t)(BAR_WIDTH * share_of((uint64_t)point->live, (uint64_t)highest)));
    table_text(table, format_duration(point->time).text);
    table_text(table, format_size(point->live).text);
    table_text(table, format_size(point->mapped).text);
    table_text(table, format_size(point->rss).text);
    table_text(table, bar);
}

/* Each row is the highest point of its stretch of time, and the last is the end. */
static void print_timeline(struct heap_text *text)
{
    const struct heap_history *process = text->heap->largest;
    const struct heap_point *last = vec_last(&process->points), *best = NULL;
    uint64_t width = process->end_time / TIMELINE_ROWS + 1;
    AUTO_FREE_WITH(table_free) struct table table = {.indent = "  "};
    int64_t highest = 0;

    table_columns(&table, ">Time|>Heap|>mmap|>RSS|<# heap, . the rest of RSS");
    vec_each (point, &process->points)
        highest = MAX(highest, MAX(point->rss, point->live));
    vec_each (point, &process->points) {
        if (best && (best->time / width != point->time / width ||
                     (point == last && best->live != last->live)))
            add_moment(&table, best, highest);
        else if (best && point->live < best->live)
            continue;
        best = point;
    }
    add_moment(&table, last, highest);
    print_title("Over time", COLOUR_BOLD, text->out);
    table_print(&table, text->out);
}

static int compare_threads(const void *left_thread, const void *right_thread)
{
    const struct heap_stack_use *left = left_thread, *right = right_thread;

    return COMPARE(right->values[THREAD_STACK_BYTES], left->values[THREAD_STACK_BYTES])
               ?: COMPARE(left->task, right->task);
}

static void print_threads(struct heap_text *text)
{
    struct heap_profile *heap = text->heap;
    size_t shown = (size_t)MIN(heap->threads.count, text->settings->site_limit);

    vec_sort(&heap->threads, compare_threads);
    if (shown)
        print_title("Deepest use of each thread's stack", COLOUR_BOLD, text->out);
    for (size_t i = 0; i < shown; i++) {
        const int64_t *values = heap->threads.items[i].values;
        const struct task *task = &heap->profile->tasks.items[heap->threads.items[i].task];

        fprintf(text->out, "  %s:%d  %s%s%s\n", task->comm, task->tid,
                format_size(values[THREAD_STACK_BYTES]).text,
                values[THREAD_STACK_SIZE] ? " of " : "",
                values[THREAD_STACK_SIZE] ? format_size(values[THREAD_STACK_SIZE]).text : "");
    }
    if (shown && heap->threads.count > shown)
        fprintf(text->out, "  and %s: -E N shows N\n",
                format_counted(heap->threads.count - shown, "more thread").text);
}

static void print_limits(struct heap_text *text)
{
    const struct heap_profile *heap = text->heap;
    const struct replay *replay = heap->replay;
    AUTO_FREE struct buffer notes = {0};
    int64_t flags = 0;
    bool lacks_last_scan = false;

    vec_each (process, &heap->processes) {
        int64_t own = process->values[PROCESS_FLAGS];

        if (!process->is_chosen || !process->values[PROCESS_PEAK_BYTES])
            own &= PROCESS_IS_ATTACHED;
        else
            lacks_last_scan |= !(own & (PROCESS_SCAN_IS_FINAL | PROCESS_IS_REPLACED));
        flags |= own;
    }
    if (heap->sample_interval)
        text_add_sentence(&notes,
                          "These are estimates, from one block in about every %s allocated.",
                          format_size(heap->sample_interval).text);
    if (flags & PROCESS_IS_ATTACHED)
        text_add_sentence(
            &notes, "perch attached to a running process: blocks from before that are unknown.");
    if (capture_fact(&replay->capture, FACT_REACHED_SIZE_LIMIT))
        text_add_sentence(&notes, "The recording ran out of room, and stopped early.");
    if (lacks_last_scan)
        text_add_sentence(&notes, "There was no leak scan at the end, as after SIGKILL, so %s.",
                          heap->has_scan ? "later leaks count as reachable" : "leaks are unknown");
    if (flags & PROCESS_SCAN_IS_CAUTIOUS)
        text_add_sentence(
            &notes,
            "Not every block is known, so a stale pointer in freed memory may hide a leak.");
    print_notes(&notes, replay, NULL, text->out);
}

/* Describes the first site, as rank_sites left them, and its first frame in the program's code. */
static const char *blame(struct heap_text *text, int field)
{
    const struct heap_site *site = text->heap->sites.items;
    struct stack_table *stacks = text->heap->profile->stacks;
    AUTO_FREE frame_vec frames = {0};

    stack_table_expand(stacks, site->stack, &frames);

    size_t index = caller_in_program(stacks, &frames);
    const struct frame *caller = &frames.items[index < frames.count ? index : 0];

    return arena_format(&text->arena, caller->file ? "%s, from %s (%s:%u)" : "%s, from %s",
                        describe(text, site, field), stack_frame_label(stacks, caller),
                        path_name(caller->file ?: ""), caller->line);
}

static void print_finding(struct heap_text *text, bool has_lines)
{
    struct heap_profile *heap = text->heap;
    AUTO_FREE struct buffer finding = {0}, rest = {0};
    const char *measure = "peak_bytes";

    if (rank_sites(heap, GROWTH)) {
        text_add_sentence(&finding, "The heap keeps growing, most of all by %s.",
                          blame(text, GROWTH));
        measure = "live_bytes";
    }
    if (rank_sites(heap, SITE_LEAKED_BYTES)) {
        text_add_sentence(&finding, "It leaks. The largest leak is %s.",
                          blame(text, SITE_LEAKED_BYTES));
        measure = "leaked_bytes";
    }
    if (!finding.size && rank_sites(heap, SITE_PEAK_BYTES))
        text_add_sentence(&finding, "%sThe most at the peak is %s.",
                          heap->has_scan ? "No leak is found. " : "", blame(text, SITE_PEAK_BYTES));
    text_print_wrapped(text->out,
                       finding.size ? buffer_text(&finding)
                       : heap->sample_interval
                           ? "No block was sampled: lower --sample, or record for longer."
                           : "Nothing was allocated.",
                       0);
    if (!finding.size)
        return;
    next_command_add_filters(&rest, heap->replay);
    if (has_lines)
        buffer_print(&rest, " -e %s -o heap.svg", measure);
    next_command_print(text->out,
                       has_lines ? "Next, for all the stacks: "
                                 : "Next, for source lines, add --symbols DIR to: ",
                       has_lines ? "perch-host flamegraph" : "perch-host heap report", heap->replay,
                       buffer_text(&rest));
}

void heap_print_text(struct heap_profile *heap, const struct heap_report_settings *settings,
                     bool has_lines, FILE *out)
{
    struct heap_text text = {.heap = heap, .settings = settings, .out = out};

    print_totals(&text);
    print_sites(&text, "Leaked: nothing points to these", SITE_LEAKED_BYTES);
    print_sites(&text, "Indirect: only leaked blocks point to these", SITE_INDIRECT_BYTES);
    print_sites(&text, "Keeps growing", GROWTH);
    print_sites(&text, "Live at the peak", SITE_PEAK_BYTES);
    print_sites(&text, "Live at the end", SITE_LIVE_BYTES);
    print_sites(&text, "Most allocations", SITE_ALLOCATIONS);
    print_sites(&text, "Anonymous mmap at the end", SITE_MAPPED_BYTES);
    print_timeline(&text);
    print_threads(&text);
    print_limits(&text);
    print_finding(&text, has_lines);
    arena_free(&text.arena);
}
