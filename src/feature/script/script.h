/* A capture's samples as text, one after another, in the layout of `perf script`. */
#pragma once

#include <stdio.h>

#include "feature/script/script_fields.h"
#include "feature/script/script_records.h"
#include "profile/filter.h"
#include "profile/replay.h"

struct script_options {
    struct script_fields fields;
    struct shown_records records;
    uint64_t depth_limit; /* frames of each stack, not counting inlined ones; 0 for no limit */
    bool hides_stacks;
    bool shows_header;
    bool shows_nanoseconds;
    bool shows_source_paths;
    bool counts_from_first;    /* print times relative to the first line */
    bool counts_from_previous; /* print times relative to the previous line */
};

/* Runs the replay. `filter` is required. A failed write stops it and returns 0: check `out`. */
int script_print(struct replay *replay, struct filter *filter, const struct script_options *options,
                 FILE *out, struct error *err);
