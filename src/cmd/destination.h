/* Where an output goes, checked before the work of reading a capture. */
#pragma once

#include "base/error.h"

/*
 * Refuses an `output` that is the file `input`, which writing would destroy. NULL means standard
 * output for the one, and the default capture for the other.
 */
int destination_check_apart(const char *output, const char *input, struct error *err);

/* Refuses to fill a terminal unasked; `example` is a file name to suggest. */
int destination_check_not_terminal(const char *output, const char *example, struct error *err);

/* For an output that is not a capture: -o is easily typed for -i. */
int destination_check_not_capture(const char *output, struct error *err);
