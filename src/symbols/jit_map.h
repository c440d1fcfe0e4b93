/*
 * The names that a just-in-time compiler lists in /tmp/perf-PID.map ("START SIZE NAME", in hex), or
 * in a jitdump.
 */
#pragma once

#include <stdio.h>

#include "symbols/files/file_search.h"
#include "symbols/jitdump.h"

/* A zeroed one is empty. */
struct jit_map {
    VEC(struct symbol_table) parts; /* one for each read, so that names never move */
    uint64_t size_read;             /* bytes of the map file */
    struct jitdump dump;
    bool has_searched_map, has_searched_dump;
};

/* Reads the lines added since the last call. With `is_growing`, an unfinished last line waits. */
void jit_map_read(struct jit_map *map, FILE *in, bool is_growing);

/* Reads the jitdump records added since the last call. */
void jit_map_read_dump(struct jit_map *map, FILE *in);

/*
 * Finds a JIT module's jitdump and map, and reads each once; when sampling live, each call reads
 * what is new. Outside live sampling, `files` notes the paths that were tried and used.
 */
void jit_map_load(struct jit_map *map, const struct file_search *search,
                  const struct module *module, struct module_files *files);

/*
 * Finds the symbol at a runtime address. Where ranges overlap, the one listed last wins, and the
 * others are cut short. The time of a sample plays no part.
 */
bool jit_map_find(const struct jit_map *map, uint64_t address, struct carried_symbol *symbol);

void jit_map_free(struct jit_map *map);
