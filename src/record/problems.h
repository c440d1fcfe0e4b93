/* Describes a recording's problems, such as throttling and gaps, for the user and the capture. */
#pragma once

#include "record/source.h"

/* Appends a sentence for each problem. The text is allocated in `arena`. */
void recording_problems_list(const struct source_totals *totals, struct arena *arena,
                             string_vec *sentences);

/* Prints the same sentences as warnings. */
void recording_problems_print(const struct source_totals *totals);
