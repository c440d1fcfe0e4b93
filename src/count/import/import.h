/* Reads counts from a file: perch's JSON, or what `perf stat` printed. */
#pragma once

#include "count/result.h"

/* How to rate what is read. perf's counts are always rated. */
struct result_rating {
    const char *core; /* as the user typed it, or NULL to go by the file */
    bool is_renewed;  /* rate perch's JSON afresh, as naming a `core` also does */
};

/*
 * Reads perch's JSON, keeping its ratings and verdict, or perf's output; "-" is standard input.
 * Overwrites `result`. Call stat_result_free even if this, or either function below, fails.
 */
int stat_result_read(struct stat_result *result, const char *path, struct error *err);

/* Like stat_result_read, with a choice of how to rate the counts. */
int stat_result_import(struct stat_result *result, const char *path,
                       const struct result_rating *rating, struct error *err);

/* Like stat_result_import, from text in memory, which messages call `origin`. */
int stat_result_parse(struct stat_result *result, const char *origin, const char *text, size_t size,
                      const struct result_rating *rating, struct error *err);
