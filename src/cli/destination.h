/*
 * Keeps a command's output from overwriting its own inputs, or from flooding a terminal.
 * base/io/staged_file.h has the rules for replacing a file.
 */
#pragma once

#include "base/error.h"

/*
 * Marks `input` as a file that no output may overwrite; NULL stands for perf.data. Then checks that
 * `output` can be written, unless it is NULL.
 */
int destination_check_apart(const char *output, const char *input, struct error *err);

/* Fails if `output` is NULL and standard output is a terminal. The remedy is "-o `example`". */
int destination_check_not_terminal(const char *output, const char *example, struct error *err);
