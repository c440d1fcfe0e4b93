/* Prints --help from the tables of commands and options. */
#pragma once

#include <stdio.h>

#include "base/buffer.h"
#include "cli/command.h"

/* Lists the commands: all of them, or those that start with `first_word` if it is not NULL. */
void help_print_commands(const struct program *program, const char *first_word, FILE *out);

void help_print_command(const struct program *program, const struct command *command, FILE *out);

/* Appends "-i, --input FILE", including the aliases that follow `spec` in its table. */
void help_append_spellings(const struct option_spec *spec, struct buffer *text);
