/* A board's quirks, caches and DRAM events, read from boards/NAME.ini or from a user's file. */
#pragma once

#include <stdint.h>

#include "base/arena.h"
#include "base/error.h"
#include "base/vec.h"

enum board_cache {
    BOARD_L1I,
    BOARD_L1D,
    BOARD_L2,
    BOARD_L3,
    BOARD_CACHE_COUNT
};

/* A zeroed struct stands for an unknown board. */
struct board {
    const char *id;            /* such as "raspberry-pi-4"; NULL unless it is compiled in */
    const char *name;          /* or NULL */
    string_vec compatible;     /* the device tree's names for it */
    string_vec quirks;         /* sentences for the user */
    const char *no_pmu_remedy; /* or NULL */

    /* In bytes: [0] for the first CPU's kind of core, [1] for others. 0 if unknown or absent. */
    uint64_t caches[BOARD_CACHE_COUNT][2];
    uint64_t line_size;

    /* Events of the memory controller's PMU as -e spells them, or NULL. */
    const char *dram_read;
    const char *dram_write;
    const char *dram_total; /* for a controller that cannot tell reads from writes */
    double dram_bytes_per_count;

    struct arena arena;
};

/* Loads a compiled-in board by name, or else a file by path. Call board_free even on failure. */
int board_load(struct board *board, const char *name_or_path, struct error *err);

/* Parses a board file's text, which messages call `origin`. Call board_free even on failure. */
int board_parse(struct board *board, const char *origin, const char *text, size_t size,
                struct error *err);

/*
 * Loads the compiled-in board that matches the device tree's `compatible`: NUL-terminated strings,
 * the most specific first. Returns false, with `board` zeroed, if none matches.
 */
bool board_recognise(struct board *board, const char *compatible, size_t size);

void board_free(struct board *board);
