/* Prints a snapshot of system statistics as tables for people. */
#pragma once

#include "system/snapshot.h"

/* Every table under its heading. `shows_idle` keeps the rows where nothing happened. */
void snapshot_print_tables(const struct snapshot *snapshot, bool shows_idle, FILE *out);

/* Prints a snapshot of the view `snapshot_overview` as one line, aligned with earlier ones. */
void snapshot_print_line(const struct snapshot *overview, bool with_heading, FILE *out);
