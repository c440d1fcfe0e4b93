/* Reads counts from a file: perch's JSON, or what `perf stat` printed. */
#pragma once

#include "base/error.h"
#include "count/result.h"

/*
 * How to rate the counts that are read. perf's output has no ratings, so it is always rated anew.
 */
struct result_rating {
    const char *core; /* the value of --core, or NULL to use the cores that the file names */
    bool is_renewed;  /* replace the ratings and verdict of perch's JSON; a `core` implies this */
};

/*
 * Reads perch's JSON, by default with its ratings and verdict, or perf's output; "-" is standard
 * input. It initialises `result`. Call stat_result_free even if this fails.
 */
int stat_result_import(struct stat_result *result, const char *path,
                       const struct result_rating *rating, struct error *err);

/* Like stat_result_import, from text in memory, which messages call `origin`. */
int stat_result_parse(struct stat_result *result, const char *origin, const char *text, size_t size,
                      const struct result_rating *rating, struct error *err);
