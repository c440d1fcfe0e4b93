/* The entry point that perch and perch-host share. */
#pragma once

#include "cli/command.h"

/* Runs the command that the arguments name, prints any error, and returns the exit status. */
int program_run(const struct program *program, int argc, char **argv);
