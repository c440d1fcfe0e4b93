/* The stream that a command prints its result to: standard output, or the file of -o. */
#pragma once

#include <stdio.h>

#include "base/error.h"

/*
 * Opens `path` as *out, which is NULL after a failure. "-" gives standard output, and a NULL `path`
 * gives `fallback`. An existing file is not replaced until the first output_flush or output_close:
 * see base/io/staged_file.h.
 */
int output_open(const char *path, FILE *fallback, FILE **out, struct error *err);

/*
 * Gives `out` a large buffer, for long output. Call it before writing. There is only one such
 * buffer, so use it for only one stream in the program.
 */
void output_buffer_fully(FILE *out);

/*
 * Reports any write that has failed so far. If none has, the file appears under its name. Here and
 * below, `path` serves only the error's text, and may be NULL.
 */
int output_flush(FILE *out, const char *path, struct error *err);

/* Does output_flush, then closes `out` unless it is stdout or stderr. */
int output_close(FILE *out, const char *path, struct error *err);

/*
 * Closes `out` at the end of a command whose result so far is `status`. If that is negative, an
 * existing file is not replaced, unless output_flush has already done so. Otherwise this acts as
 * output_close. Returns `status`, or -errno if that was not negative and the output has failed.
 */
int output_finish(FILE *out, const char *path, int status, struct error *err);
