/* Generates man pages, bash completion and `remote`'s syntax table from a program's commands. */
#pragma once

#include <stdio.h>

#include "cli/command.h"

/* Writes PROGRAM.1 and PROGRAM-COMMAND.1 into the current folder. On failure, prints the cause. */
bool manual_write_pages(const struct program *program);

/* Prints only the tables: the function that reads them is in completion.bash. */
void completion_print(const struct program *program, FILE *out);
void syntax_print(const struct program *program, FILE *out);
