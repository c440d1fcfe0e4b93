/* A function's loads and stores: what each hits, and how its address moves in its loop. */
#pragma once

#include "symbols/host/data/data_place.h"
#include "symbols/host/data/value_flow.h"

enum pattern {
    PATTERN_NO_LOOP,
    PATTERN_FIXED,     /* the same address in each iteration */
    PATTERN_STRIDED,   /* moves by a constant */
    PATTERN_VARIABLE,  /* moves by a stride that is known only at run time */
    PATTERN_IRREGULAR, /* an address that is computed or loaded */
    PATTERN_CHASE,     /* pointer chasing: the next address is loaded through this one */
};

struct motion {
    enum pattern pattern;
    int64_t stride; /* in bytes an iteration, for PATTERN_STRIDED */
};

struct access {
    uint32_t line, block, stream; /* indexes in code->lines, control.blocks and streams */
    uint16_t size;                /* in bytes */
    bool reads, writes;
    int64_t offset; /* the constant part of its address; compare it only within a stream */
    struct data_place place;
};

/* The accesses of one loop that move together over one object or array. */
struct stream {
    uint32_t loop; /* the innermost, or NO_INDEX */
    struct motion motion;
    struct motion outer; /* how its first address moves in the enclosing loop */
    bool is_global;      /* the offsets of its accesses are ELF addresses */
    index_vec accesses;

    struct value base; /* the address of accesses[0]; if strided, in the first iteration */
    uint32_t previous; /* 1 + the index of the previous stream of this base and loop, or 0 */
};

/* The functions of function_data.h fill and free it. */
struct function_data {
    const struct disassembly *code;
    unsigned word_size;
    struct control_flow control;
    VEC(struct access) accesses;
    VEC(struct stream) streams;
    index_vec access_of_line; /* NO_INDEX for a line that is not in `accesses` */
};
