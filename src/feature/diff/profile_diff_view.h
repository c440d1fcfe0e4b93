/* Shows which functions grew and shrank. gates_check must have returned 0. */
#pragma once

#include "feature/diff/gate.h"
#include "feature/diff/profile_diff.h"

/* Both leave out the entries whose share is below `least_share` (0 to 1) on both sides. */
void profile_diff_print(const struct profile_diff *diff, double least_share,
                        const struct gates *gates, FILE *out);
void profile_diff_write_json(const struct profile_diff *diff, double least_share,
                             const struct gates *gates, FILE *out);
