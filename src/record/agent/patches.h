/*
 * Patches a whole module with jumps to stubs, for `calls`. Each module's stubs have an area of
 * their own, which also lists the jumps. As with hooks.h, an area is never unmapped, and a later
 * perch can take it over.
 */
#pragma once

#include "record/agent/agent_process.h"

#define LARGEST_MERGED_AREAS (128 * MIB) /* a larger mapping of anonymous code is a JIT's */

/* Jumps are written in this order, and removed in reverse, so that the code can always run. */
enum patch_order {
    PATCH_IS_PLAIN,
    PATCH_IS_ISLAND, /* a full jump placed near by, to which only a short jump leads */
    PATCH_IS_SHORT,  /* a two-byte jump to an island */
};

struct patch_jump {
    uint64_t address;
    int16_t origin; /* of an island: the distance to its short jump */
    uint8_t size, order;
    uint8_t bytes[6], replaced[6];
};

/* A thread that stands at `from`, in the middle of moved instructions, goes on at `to`. */
struct patch_move {
    uint64_t from, to;
};

struct patch_set {
    struct buffer stubs;
    VEC(struct patch_jump) jumps;
    VEC(struct patch_move) moves;
};

/*
 * Fills an empty set with stubs that will be placed at `address`, and with the jumps to them.
 * patches_apply calls it twice: first to learn the sizes, then with the real address. The sizes
 * must therefore not depend on `address`.
 */
typedef void patch_writer(void *context, uint64_t address, struct patch_set *set);

/*
 * Writes the stubs and the jumps for the code at address `code`, through a stopped thread. Any
 * other thread that may run it must be frozen. Returns NULL, or static text on why it failed.
 */
const char *patches_apply(struct agent_process *process, int tid, uint64_t code, uint64_t code_size,
                          patch_writer *write, void *context);

/* As hooks_recover and hooks_remove. The process must be frozen. */
void patches_recover(struct agent_process *process, uint64_t page);
void patches_remove(struct agent_process *process);

/* Forgets the patches of the code between these addresses, after it was unmapped. */
void patches_forget(struct agent_process *process, uint64_t start, uint64_t end);
