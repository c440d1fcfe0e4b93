/* Adds a capture's facts about the board: kernel, CPUs, command line and clocks. */
#pragma once

#include "capture/capture.h"
#include "hardware/topology.h"

/* `command_line` is a NULL-terminated argv, or NULL to leave that fact out. */
void facts_add_board(struct capture *capture, const struct topology *topology,
                     char *const *command_line);

/*
 * Replaces the capture's pair of wall-clock and CLOCK_MONOTONIC readings with fresh ones. A board
 * may set its wall clock long after boot, which makes an earlier pair wrong.
 */
void facts_set_clocks(struct capture *capture);
