/* Reads names from a jit-PID.dump: see tools/perf/Documentation/jitdump-specification.txt. */
#pragma once

#include <stdio.h>

#include "base/map.h"
#include "symbols/symbol_table.h"

/* How far a file has been read. A zeroed one is at its start. */
struct jitdump {
    uint64_t size_read;
    struct buffer names;
    struct map name_offsets; /* into `names`, by code index: a move record has no name */
};

/*
 * Adds the functions that were loaded or moved since the last call, by runtime address, and leaves
 * `table` unsorted. Stops quietly at damage or at an unfinished record.
 */
void jitdump_read(struct jitdump *dump, FILE *in, struct symbol_table *table);

void jitdump_free(struct jitdump *dump);
