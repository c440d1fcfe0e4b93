/* How many cache lines a stream fetches, by arithmetic on its offsets and its stride. */
#pragma once

#include "symbols/host/data/function_data.h"

struct byte_range {
    int64_t start, end;
};

typedef VEC(struct byte_range) byte_ranges;

/* Sorts the ranges, and joins those that meet. Returns the bytes that they cover. */
uint64_t byte_ranges_merge(byte_ranges *ranges);

/* Adds `size` bytes at `offset`, wrapping around at `period` bytes unless `period` is 0. */
void byte_ranges_add_wrapped(byte_ranges *ranges, int64_t offset, uint64_t size, uint64_t period);

/* One step of a stream: an iteration of its loop, or the part of one that unrolling repeated. */
struct footprint {
    uint64_t step;      /* in bytes; 0 if steps are far apart, or of unknown size */
    uint64_t steps;     /* in an iteration */
    uint64_t bytes;     /* that a step touches */
    uint64_t alignment; /* of each step's start, as far as it is known; at most a line */
    double lines;       /* that a step fetches, on average */
};

/*
 * Computes the footprint of one step of the stream. If `certain` is NULL, all its accesses count.
 * Otherwise only those count that are sure to run when `certain` does: the accesses that dominate
 * it, and those that run in every iteration.
 */
struct footprint footprint_of(const struct function_data *function, const struct stream *stream,
                              const struct access *certain, uint64_t line_size);

/* The cache lines fetched, on average, by a step of `step` bytes that touches its first `bytes`. */
double footprint_lines(uint64_t bytes, uint64_t step, uint64_t alignment, uint64_t line_size);
