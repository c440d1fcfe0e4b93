/* Writes the modules and symbols that samples hit into the capture, as notes, each only once. */
#pragma once

#include "capture/format/writer.h"
#include "capture/trace_format.h"
#include "record/sink.h"

enum {
    NAMES_RECENT_COUNT = 8192
};

struct named_module {
    bool is_described;
    struct map symbol_starts;
    struct map covered; /* a bit for each granule of code that lies inside a written symbol */
};

/* Set `symbolizer` and `writer`, which must outlive it, and zero the rest. */
struct names {
    struct symbolizer *symbolizer;
    struct capture_writer *writer;

    VEC(struct named_module) modules; /* by id */
    uint64_t described_generation;    /* of an address space whose modules are all described */
    struct trace_formats formats;
    struct module_table *carrier;

    VEC(uint64_t) outer; /* the last sample's named frames, from its root down */
    uint64_t outer_generation;

    /* Hashes of the frames seen lately: most come again, and need no look-up. */
    uint64_t recent[NAMES_RECENT_COUNT];
};

/* Appends the notes that a sample needs and that the capture still lacks. */
void names_encode_new(struct names *names, const struct delivery *sample, struct buffer *out);

/* Copies a sample's symbols into their modules, to outlast the files. It needs no `writer`. */
void names_carry_new(struct names *names, const struct delivery *sample);

void names_free(struct names *names);
