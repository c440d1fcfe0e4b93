/* The board's end of `perch-host remote`: runs one command, and ends it if the link drops. */
#pragma once

#include "cli/command.h"

/*
 * Serves perch-host on standard input and output, until they close, the link times out or a stop
 * signal comes. It runs one of `program`'s commands, whose exit status is sent, not returned.
 */
int tether_serve(const struct program *program, struct error *err);
