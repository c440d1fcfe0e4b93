/* The end of a text report: what its figures mean, and which command to run next. */
#pragma once

#include "profile/replay.h"
#include "view/report.h"

/* `replay` is NULL for a live profile. No next command is suggested then. */
void report_print_advice(const struct report *report, const struct replay *replay, FILE *out);

/* Prints '#' lines about any events that were throttled enough to matter. */
void report_print_throttling(const struct report *report, FILE *out);
