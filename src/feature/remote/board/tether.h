/* The board's end of `perch-host remote`: runs one command, and ends it if the link drops. */
#pragma once

#include "cli/command.h"

/*
 * Serves perch-host on standard input and output, until they close or fall silent or a stop signal
 * comes. The command to run is one of `program`'s. Its exit status is sent, not returned.
 */
int tether_serve(const struct program *program, struct error *err);
