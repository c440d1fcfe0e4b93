/* Finds the pages that a process has used, so that reading its memory skips the untouched rest. */
#pragma once

#include <stdint.h>

/* Opens /proc/TID/pagemap, or returns -1. With -1, every page counts as touched. */
int touched_pages_open(int tid);

/*
 * Advances the address `*start` to the first resident or swapped page before `end`. Returns the end
 * of that run of pages, cut to 512 pages. With no such page, `*start` and the result are `end`.
 */
uint64_t touched_pages_next(int pagemap, uint64_t *start, uint64_t end);
