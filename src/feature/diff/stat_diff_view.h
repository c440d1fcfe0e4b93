/* Shows two results of `stat`. gates_check must have returned 0. */
#pragma once

#include "feature/diff/gate.h"
#include "feature/diff/stat_diff.h"

void stat_diff_print(const struct stat_diff *diff, const struct gates *gates, FILE *out);
void stat_diff_write_json(const struct stat_diff *diff, const struct gates *gates, FILE *out);
