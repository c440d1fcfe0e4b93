/* One count of `perf stat`, from a line of its text, -x or -j output. */
#pragma once

#include <cjson/cJSON.h>

#include "base/arena.h"
#include "count/figure.h"

/* perf's event names for the three times. The "seconds" lines of its text become such rows too. */
#define PERF_ELAPSED "duration_time"
#define PERF_USER "user_time"
#define PERF_SYSTEM "system_time"

enum perf_form {
    PERF_FORM_TEXT,
    PERF_FORM_SEPARATED, /* -x */
    PERF_FORM_JSON
};

struct perf_row {
    enum perf_form form;
    size_t line; /* the caller sets it: the parsers leave 0 */
    const char *name;
    const char *unit;
    const char *number;        /* as written, perhaps malformed; if NULL, `status` says why */
    enum figure_status status; /* never "estimated": see `share` */
    const char *place;         /* the CPU, core or thread that it is for, or "" */
    double interval_s;         /* with -I, when its interval ended; or NAN */
    double share;              /* the fraction of the time for which it was on a counter */
    double spread;             /* with -r, the standard error as a fraction; or NAN */
    double cpus_utilized;      /* as perf worked it out, or NAN */
    bool has_running_time;     /* the line has that column, so it is probably perf's own */
    bool has_words_before;     /* words precede the count: a log's prefix, or the line is prose */
    bool has_word_after;       /* a word follows the name: a cgroup, or the line is prose */
};

/*
 * Each parses one form of perf's output into `*row`: a line of text, a line of -x, or an object of
 * -j. They return false if the input holds no count. The row's strings are kept in `arena`.
 */
bool perf_row_from_text(struct perf_row *row, const char *line, struct arena *arena);
bool perf_row_from_fields(struct perf_row *row, const char *line, struct arena *arena);
bool perf_row_from_json(struct perf_row *row, const cJSON *object, struct arena *arena);
