/* The stream that a command prints its result to: standard output, or the file of -o. */
#pragma once

#include <stdio.h>

#include "base/error.h"

/*
 * Sets *out, to NULL on failure. "-" gives standard output, and a NULL `path` gives `fallback`. An
 * older file stays until the first output_flush or output_close: see base/io/staged_file.h.
 */
int output_open(const char *path, FILE *fallback, FILE **out, struct error *err);

/* Gives `out` a large buffer, for long output. Call it before writing, and for one stream only. */
void output_buffer_fully(FILE *out);

/*
 * Reports any write that has failed so far. If none has, the file appears under its name. Here and
 * below, `path` serves only the error's text, and may be NULL.
 */
int output_flush(FILE *out, const char *path, struct error *err);

/* Does output_flush, then closes `out` unless it is stdout or stderr. */
int output_close(FILE *out, const char *path, struct error *err);

/* As output_close; a negative `status` discards an unflushed file. Returns `status` or -errno. */
int output_finish(FILE *out, const char *path, int status, struct error *err);
