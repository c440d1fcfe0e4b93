/*
 * Keeps a command's output from overwriting its own inputs, or from flooding a terminal.
 * base/io/staged_file.h has the rules for replacing a file.
 */
#pragma once

#include "cli/command.h"

/*
 * Runs before every command. It protects these files from being overwritten: standard input, the
 * values of single-valued FILE options except -o, and, if the command has -o, files among the
 * arguments of the program to run. It also makes --duration the deadline of base/io/stall.h.
 */
void destination_prepare(const struct command *command, const struct invocation *call);

/* Protects `input` (NULL for perf.data), then checks that `output`, if any, can be written. */
int destination_check_apart(const char *output, const char *input, struct error *err);

/* Fails if `output` is NULL and standard output is a terminal. The remedy is "-o `example`". */
int destination_check_not_terminal(const char *output, const char *example, struct error *err);
