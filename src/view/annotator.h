/* Annotated code as lines of text, for a view that both programs have. Only perch-host links it. */
#pragma once

#include "analysis/profile.h"
#include "base/colour.h"

struct listing_line {
    const char *text; /* clean, and as wide as it needs to be */
    enum colour colour;
    double share; /* of the function's weight; 0 on all lines but instructions */
};

/* A zeroed one is empty. */
struct listing {
    const char *title; /* the function, its module and its share */
    VEC(struct listing_line) lines;
    size_t hottest_line;
    struct arena arena;
};

struct listing_request {
    const struct profile *profile;
    uint32_t series;
    uint32_t function;    /* if it was inlined, the hottest function that holds it is listed */
    bool shows_addresses; /* and not offsets; the lines are otherwise the same */
    string_vec source_maps;

    /* Narrows the samples, as a zoomed view does; NULL takes every row of the series. */
    bool (*takes_row)(const struct profile_row *row, void *context);
    void *context;
};

struct annotator {
    /* Fills an empty listing, or fails with the cause and the remedy. Free it in either case. */
    int (*list)(const struct listing_request *request, struct listing *listing, struct error *err);
};

extern const struct annotator host_annotator;

static inline void listing_free(struct listing *listing)
{
    vec_free(&listing->lines);
    arena_free(&listing->arena);
}
