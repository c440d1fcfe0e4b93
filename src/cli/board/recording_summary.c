#include "cli/board/recording_summary.h"

#include <inttypes.h>
#include <math.h>
#include <unistd.h>

#include "base/number.h"
#include "base/text.h"
#include "capture/finding.h"
#include "capture/format/call_records.h"
#include "capture/heap_update.h"
#include "record/problems.h"
#include "record/waits/wait_sample.h"
#include "view/next_command.h"

/* VT100: save the cursor, go to the right margin and back by %d, print, restore it. */
#define AT_MARGIN(text) "\0337\033[999C\033[%dD" text "\0338"

static bool owns_terminal(void)
{
    const char *terminal = getenv("TERM");

    return tcgetpgrp(STDERR_FILENO) == getpgrp() && !(terminal && strcmp(terminal, "dumb") == 0);
}

/* A stopped terminal must not hold the recording up. */
static bool takes_output(void)
{
    return poll(&(struct pollfd){.fd = STDERR_FILENO, .events = POLLOUT}, 1, 0) > 0;
}

/* A heap capture has a sample for each distinct stack. */
static struct number_text count_samples(const struct recording_summary *summary,
                                        const struct file_totals *totals)
{
    const struct capture *capture = &summary->source->capture;
    bool is_heap = capture_is_of_heap(capture);
    uint64_t count = summary->noun ? *summary->count
                     : is_heap     ? totals->quality->stacks
                                   : totals->samples;
    const char *noun = is_heap ? "stack" : capture_is_of_calls(capture) ? "record" : "sample";

    return format_short("%s %s%s", format_count(count).text, summary->noun ?: noun, plural(count));
}

void recording_summary_show_progress(struct recording_summary *summary)
{
    uint64_t seconds = summary->elapsed_ns / NS_PER_S;

    if (seconds == summary->shown_seconds || !owns_terminal() || !takes_output())
        return;

    struct file_totals totals = file_sink_totals(summary->file);
    AUTO_FREE char *lost = string_format(", %s lost", format_count(totals.lost).text);
    AUTO_FREE char *text = string_format("[recording: %" PRIu64 " s, %s, %s%s]", seconds,
                                         count_samples(summary, &totals).text,
                                         format_size(totals.size).text, totals.lost ? lost : "");

    recording_summary_hide_progress(summary);
    summary->shown_seconds = seconds;
    summary->shown_width = (int)strlen(text);
    fprintf(stderr, AT_MARGIN("%s"), summary->shown_width, text);
}

void recording_summary_hide_progress(struct recording_summary *summary)
{
    if (summary->shown_width && takes_output())
        fprintf(stderr, AT_MARGIN("\033[K"), summary->shown_width);
    summary->shown_width = 0;
}

static void append_event_names(const struct capture *capture, struct buffer *text)
{
    enum {
        MOST_LISTED = 4
    };
    const char *last = NULL;
    size_t count = 0;

    vec_each (event, &capture->events) {
        if ((*event)->name != last && !capture_event_is_stack_dump(*event) &&
            ++count <= MOST_LISTED)
            buffer_print(text, "%s%s", last ? ", " : "", (*event)->name);
        last = (*event)->name;
    }
    if (count > MOST_LISTED)
        buffer_print(text, " and %zu more", count - MOST_LISTED);
}

bool recording_path_is_stream(const char *path)
{
    return strcmp(path, "-") == 0 || text_starts_with(path, "/proc/self/fd/");
}

static bool copies_stacks(const struct capture *capture)
{
    return vec_any(event, &capture->events,
                   (*event)->attr.sample_stack_user && !capture_event_is_stack_dump(*event));
}

static void print_headline(const struct recording_summary *summary,
                           const struct file_totals *totals)
{
    AUTO_FREE struct buffer line = {0};
    const char *check = capture_fact(&summary->source->capture, FACT_CHECK);
    const char *calls = capture_fact(&summary->source->capture, FACT_CALLS);

    buffer_print(&line, "perch: wrote %s (%s): %s%s",
                 recording_path_is_stream(summary->path) ? "a stream" : summary->path,
                 format_size(totals->size).text,
                 check ? "a check" : count_samples(summary, totals).text,
                 summary->noun ? "" : " of ");
    if (capture_is_of_heap(&summary->source->capture))
        buffer_put_text(&line, check ?: "allocations");
    else if (calls)
        buffer_print(&line, "%s calls", calls);
    else if (!summary->noun)
        append_event_names(&summary->source->capture, &line);
    buffer_print(&line, " in %s", format_duration(summary->elapsed_ns).text);
    if (!check && !calls)
        buffer_print(&line, ", %s lost", totals->lost ? format_count(totals->lost).text : "none");
    text_print_line(stderr, "%s", buffer_text(&line));
    if (summary->ending == SINK_FULL)
        fputs("  Stopped at the limit of --max-size.\n", stderr);
    if (summary->ending == SINK_NO_MEMORY)
        fputs("  Stopped early, to leave the program its memory. A capture on tmpfs takes memory "
              "too:\n"
              "  write it elsewhere, or stream it with -o -.\n",
              stderr);
    if (totals->lost && summary->noun)
        fputs("  Events were lost, so the counts are too low: record less with -e, or raise -m.\n",
              stderr);
    else if (totals->lost)
        fprintf(stderr, "  %.1f%% of the samples were lost: lower -F, raise -m, %sor try -r 1.\n",
                100 * share_of(totals->lost, totals->lost + totals->samples),
                copies_stacks(&summary->source->capture)
                    ? "copy less with --call-graph dwarf,8192, "
                    : "");
    else if (!totals->samples && !totals->dumped_threads && !summary->source->totals.escaped &&
             !summary->source->totals.crowded_event)
        fputs("  The target was idle or too brief, or the event too rare for this rate.\n", stderr);
}

static void print_stacks(const struct recording_summary *summary, const struct file_totals *totals)
{
    const struct stack_quality *quality = totals->quality;
    struct stack_stop stop;

    if (!quality->stacks || capture_is_of_calls(&summary->source->capture) ||
        (capture_fact(&summary->source->capture, FACT_CHECK) &&
         quality->by_end[STACK_COMPLETE] == quality->stacks))
        return;

    /* Rounded down, so that 100% means all. */
    fprintf(stderr, "  Stacks: %.1f%% complete",
            floor(1000 * share_of(quality->by_end[STACK_COMPLETE], quality->stacks)) / 10);
    if (totals->kept_stacks)
        fprintf(stderr, "; %s kept with stack bytes, for perch-host to finish",
                format_count(totals->kept_stacks).text);
    fputs(".\n", stderr);

    /* The remedies count on stack bytes, which a command's own records leave out. */
    if (summary->noun || !stack_quality_worst(quality, &summary->source->capture.modules, &stop))
        return;
    text_print_line(stderr, "  %s stop%s in %s: %s. %s", format_count(stop.stacks).text,
                    stop.stacks == 1 ? "s" : "", stop.module->name, stop.cause, stop.remedy);
}

static void print_next_step(const struct recording_summary *summary,
                            const struct file_totals *totals)
{
    const struct capture *capture = &summary->source->capture;
    bool is_check = capture_fact(capture, FACT_CHECK); /* its findings have been printed */
    AUTO_FREE struct buffer input = {0};

    if (!(totals->samples + totals->dumped_threads) || recording_path_is_stream(summary->path) ||
        (is_check && !capture_fact(capture, FACT_FINDING)))
        return;
    next_command_add_input(&input, summary->path, NULL);
    if (!is_check)
        text_print_line(stderr, "  Next: perch %s%s", summary->reader, buffer_text(&input));

    /* Finishing a stack takes the code of every library in it. */
    text_print_line(stderr, "  %s, add %s--symbols DIR to: perch-host %s%s",
                    is_check ? "Next, for source lines" : "On the workstation",
                    totals->kept_stacks ? "--sysroot ROOT " : "", summary->reader,
                    buffer_text(&input));
}

void recording_summary_print(const struct recording_summary *summary)
{
    struct file_totals totals = file_sink_totals(summary->file);

    recording_problems_print(&summary->source->totals);
    print_headline(summary, &totals);
    print_stacks(summary, &totals);
    print_next_step(summary, &totals);
}

void recording_summary_print_cut(const struct recording_summary *summary)
{
    if (!recording_path_is_stream(summary->path) && file_sink_totals(summary->file).samples)
        warning_print("%s ends early; the samples that reached it can be read", summary->path);
}
