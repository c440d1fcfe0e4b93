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
    struct map covered; /* a bit for each 16 bytes of code inside a written symbol */
};

/* Set `symbolizer` and `writer`; zero the rest. Never mix names_encode_new and names_carry_new. */
struct names {
    struct symbolizer *symbolizer;
    struct capture_writer *writer;

    VEC(struct named_module) modules; /* by id */
    uint64_t described_generation;    /* of an address space whose modules are all described */
    struct trace_formats formats;
    struct module_table *carrier; /* where names_carry_new puts symbols */

    VEC(uint64_t) outer; /* the last sample's named frames, from its root down */
    uint64_t outer_generation;

    /* Hashes of the frames seen lately: most come again, and need no look-up. */
    uint64_t recent[NAMES_RECENT_COUNT];
};

/* Appends to `out` the notes that a sample needs and the capture lacks. Write those first. */
void names_encode_new(struct names *names, const struct delivery *sample, struct buffer *out);

/*
 * Copies the symbols that a sample hits in mapped files into their modules, so that the names
 * outlast the closing of those files. It does not use `writer`, which may be NULL.
 */
void names_carry_new(struct names *names, const struct delivery *sample);

void names_free(struct names *names);
