/* Writes a capture or its profile in the formats of other tools. */
#pragma once

#include <stdio.h>

#include "profile/calls/call_profile.h"
#include "profile/heap/heap_profile.h"

struct export_source {
    const struct replay *replay;
    struct profile *profile;
    const struct heap_profile *heap;  /* for a heap capture; else NULL */
    const struct call_profile *calls; /* for a capture of `calls`; else NULL */
    string_vec labels;                /* "KEY=VALUE", for every sample in pprof */

    /* Indexes in `profile->series`, the chosen one first. A "column" is an index in this list. */
    VEC(uint32_t) series;
};

static inline const struct series *export_series(const struct export_source *source, size_t column)
{
    return &source->profile->series.items[source->series.items[column]];
}

/* Sets *column to the column of the row's series. False if that series is not exported. */
static inline bool export_column(const struct export_source *source, const struct profile_row *row,
                                 size_t *column)
{
    for (*column = 0; *column < source->series.count; ++*column) {
        if (source->series.items[*column] == row->key.series)
            return true;
    }
    return false;
}

/* For source lines, open the replay with `wants_lines`. pprof's output is gzipped. */
void export_pprof(const struct export_source *source, FILE *out);
void export_callgrind(const struct export_source *source, FILE *out);

/* Gives a usage error unless each label is "KEY=VALUE", and KEY is not thread, pid, tid or cpu. */
int export_pprof_check_labels(const string_vec *labels, struct error *err);

/*
 * Exports one process, `heap->largest`, which must not be NULL. Only the snapshots at its peak and
 * at its end have stacks.
 */
void export_massif(const struct export_source *source, FILE *out);

/* Exports only the chosen series. The profile needs `keeps_timeline`. */
void export_firefox(const struct export_source *source, FILE *out);

/*
 * Writes "comm;root;...;leaf WEIGHT" for each distinct stack of the chosen series, sorted by name.
 * WEIGHT counts samples if the series `is_sampled`. Otherwise it is in the series' unit, with time
 * in microseconds. Stacks of weight 0 are left out. A ';' in a name becomes ':'.
 */
void export_folded(const struct export_source *source, FILE *out);

/* Runs the replay, and writes a Trace Event Format timeline for Perfetto. `filter` is required. */
int export_trace(struct replay *replay, struct filter *filter, FILE *out, struct error *err);

/*
 * Runs the replay, and writes a plain perf.data: uncompressed, unwound, and valid even if the input
 * was truncated. A hardware trace is left out. The path "-" is standard output, in the pipe layout.
 */
int export_perf(struct replay *replay, const char *path, struct error *err);
