/* Where the results of `stat` go, and in which form. */
#pragma once

#include "base/io/json.h"
#include "cli/options.h"
#include "feature/stat/stat_perf.h"

/* Set the first block of fields, and zero the second. */
struct stat_output {
    enum output_format format;
    bool uses_perf_lines; /* -x or -j, in place of `format` */
    struct stat_perf_style perf;
    const char *path; /* NULL for standard error, "-" for standard output */
    bool appends;
    bool has_intervals;
    bool is_verbose; /* text shows every count, metric and caveat */
    bool has_choice; /* the user chose events or metrics, so text is not brief */

    FILE *stream; /* NULL if each result replaces the whole file */
    struct json json;
    bool has_begun; /* the output holds a result already, so CSV needs no heading */
};

/* Opens the output, or checks that the file can be written later. Close it even on failure. */
int stat_output_open(struct stat_output *output, struct error *err);
void stat_output_close(struct stat_output *output);

/*
 * Writes a result and flushes it. `time_s` is when the interval ended, counted from the start of
 * counting. Pass NAN for a whole run.
 */
int stat_output_write(struct stat_output *output, const struct stat_result *result, double time_s,
                      struct error *err);

/*
 * Writes the final result; with intervals, only text and JSON have one. CSV, Prometheus, -x and -j
 * have no place for warnings, so those go to standard error. If the file cannot be written, prints
 * the result on standard error and fails.
 */
int stat_output_finish(struct stat_output *output, const struct stat_result *result,
                       struct error *err);
