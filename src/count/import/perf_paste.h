/* Finds the counts of `perf stat` in saved or pasted text, and skips the other lines. */
#pragma once

#include "base/error.h"
#include "count/import/perf_row.h"

#define PERF_WHOLE_SYSTEM "system wide"

/* The rows of one `perf stat` command. */
struct perf_run {
    size_t line;        /* where it starts in the text, from 1 */
    const char *target; /* as in perf's heading, without the quotes; "" if there is no heading */
    size_t repeats;     /* of -r, or 0 */
    VEC(struct perf_row) rows;
};

struct perf_paste {
    VEC(struct perf_run) runs; /* none is empty */
    struct arena arena;
};

/*
 * Sets `*paste` from `text`, which it modifies. Drops a partial -I interval at either end of a run.
 * Fails only on bad JSON, and not if it finds no counts. Call perf_paste_free even if this fails.
 */
int perf_paste_read(struct perf_paste *paste, char *text, struct error *err);
void perf_paste_free(struct perf_paste *paste);

/* Whether a heading's target is whole CPUs. */
bool perf_target_is_system_wide(const char *target);
