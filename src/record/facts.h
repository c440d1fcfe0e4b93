/* Adds a capture's facts about the board: kernel, CPUs, command line and clocks. */
#pragma once

#include "capture/capture.h"
#include "hardware/topology.h"

/* `command_line` ends with NULL, or is NULL. */
void facts_add_board(struct capture *capture, const struct topology *topology,
                     char *const *command_line);

/* Stores the wall clock and CLOCK_MONOTONIC again: a board may set its clock long after boot. */
void facts_set_clocks(struct capture *capture);
