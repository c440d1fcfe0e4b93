/* Copies a capture's missing binaries from the board into the cache that reports search. */
#pragma once

#include "feature/remote/host/link.h"

struct fetch_totals {
    size_t files;
    uint64_t bytes;
};

/*
 * Call it after session_run has returned an exit status. `capture_path` is on the workstation.
 * Adds the fetched files to `totals`, which the caller zeroes. A file that is unreadable or differs
 * from the one that ran is skipped with a warning. A file over 2 GiB fails the whole call.
 */
int fetch_binaries(struct link *link, const char *capture_path, struct fetch_totals *totals,
                   struct error *err);
