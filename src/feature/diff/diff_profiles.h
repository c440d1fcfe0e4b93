/*
 * Shows which functions grew and shrank, except those below `least_share` (0 to 1) on both sides.
 */
#pragma once

#include "feature/diff/gate.h"
#include "feature/diff/profile_diff.h"

void profile_diff_print(const struct profile_diff *diff, double least_share,
                        const struct gates *gates, FILE *out);
void profile_diff_write_json(const struct profile_diff *diff, double least_share,
                             const struct gates *gates, FILE *out);
