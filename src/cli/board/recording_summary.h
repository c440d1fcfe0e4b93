/* What a recording tells the user on standard error: progress, then closing lines. */
#pragma once

#include "record/file_sink.h"

struct recording_summary {
    const struct source *source;
    struct file_sink *file;
    const char *path;
    const char *reader; /* the command to suggest, such as "report" */
    const char *noun;   /* if not NULL, print `*count` of these in place of the samples */
    const uint64_t *count;
    uint64_t elapsed_ns; /* the caller updates it before each call */
    int ending;          /* SINK_FULL, SINK_NO_MEMORY or 0 */

    uint64_t shown_seconds;
    int shown_width;
};

/* Shows progress at the right margin, once a second, and only in a terminal's foreground. */
void recording_summary_show_progress(struct recording_summary *summary);
void recording_summary_hide_progress(struct recording_summary *summary);

/*
 * Whether `path` is "-", or is under /proc/self/fd as it is for `perch-host remote`. Only the text
 * is tested, so a named FIFO does not count.
 */
bool recording_path_is_stream(const char *path);

void recording_summary_print(const struct recording_summary *summary);

/*
 * Call it after a failure, in place of recording_summary_print. It warns that the file ends early,
 * unless the file is a stream or has no samples.
 */
void recording_summary_print_cut(const struct recording_summary *summary);
