/*
 * Decides where a module gets its hooks. Each hooked instruction moves to a stub, with enough of
 * its neighbours to make room for a jump. Without that room, a short jump leads to an "island": a
 * full jump in padding nearby, or in the place of other instructions that have moved.
 */
#pragma once

#include "agent/call_protocol.h"
#include "feature/calls/board/code_map.h"
#include "record/agent/patches.h"

enum {
    POINT_LOOP = CALL_HOOK_RETURN + 1, /* a jump back to the entry: it skips the entry's hook */
};

/* A hook, before the instruction at `offset`. */
struct hook_point {
    uint32_t offset;
    uint32_t function; /* the start of the range that it serves */
    /*
     * For an entry or a tail call, the row number. Until a tail call has a row, this holds the size
     * of its jump. For an exit, it is the bytes that the return takes off the stack.
     */
    uint32_t row;
    /*
     * The stub's operand is the address of this offset in the code. It is UINT32_MAX for an
     * indirect jump, whose target is not known yet.
     */
    uint32_t target;
    uint8_t kind; /* enum call_hook, or POINT_LOOP */
    bool is_placed;
};

/* What perch knows of a struct call_row. The addresses are in the process. */
struct known_row {
    uint64_t address; /* a function's start, or the end of a tail call's jump */
    uint64_t slot;    /* the GOT slot of a tail call through the PLT; or 0 */
    struct call_row bounds;
    bool is_tail_call;
};

typedef VEC(struct known_row) known_row_vec;

/* Set the fields before `rows`, and zero the rest. */
struct patch_plan {
    struct code_map *map;
    uint64_t address; /* of the code in the process */
    uint64_t thunk;   /* the address of the agent's count_thunk or time_thunk */
    bool is_timed;
    uint32_t first_row, row_limit; /* the number of rows[0], and how many rows it may use */

    known_row_vec rows;
    VEC(struct hook_point) points; /* after patch_plan_make: only the placed ones, by offset */
    struct map islands;            /* an island's offset, by the offset of its short jump */
    struct map past_entries;       /* by function: the offset in the stubs after its entry's hook */
    struct buffer scratch;
};

/*
 * Call it after code_scan_run. Each chosen function gets either a hook or a `refusal`, except that
 * the ELF entry point stops being chosen.
 */
void patch_plan_make(struct patch_plan *plan);
void patch_plan_free(struct patch_plan *plan);

/*
 * In patch_room.c. Reserves enough bytes around the instruction at `offset` to hold a jump to a
 * stub. Returns false if there is no room.
 */
bool patch_room_take(struct patch_plan *plan, size_t offset, bool may_use_island);

/* patch_stubs.c. A patch_writer, whose context is a plan that has been made. */
void patch_stubs_write(void *context, uint64_t address, struct patch_set *set);

/* Whether a stub can call the agent for this point. It overwrites `plan->scratch` to find out. */
bool patch_stubs_can_call(struct patch_plan *plan, const struct hook_point *point);
