/*
 * Functions that shared code calls but only perch-host links, since they need the disassembler or
 * DWARF. In `perch`, the pointer to this table is NULL.
 */
#pragma once

#include "profile/profile.h"

struct listing_request {
    const struct profile *profile;
    uint32_t series; /* an index in `profile->series` */
    string_vec source_maps;
    bool shows_addresses; /* instead of offsets in the function */

    /*
     * The candidates are the symbols called `name`. If that is NULL, they are the symbols of
     * `frame`'s function. If both are NULL, they are all the symbols that have samples.
     */
    const char *name;
    const struct frame *frame;
    size_t rank; /* which candidate to list; 0 is the hottest */

    bool has_tid; /* count only the samples of thread `tid` */
    int32_t tid;
};

struct finding_list;
struct view;

struct annotator {
    /* code_view_create, which shows a listing in the terminal. */
    int (*create_view)(const struct listing_request *request, struct view **view,
                       struct error *err);

    /* finding_sources_quote, which adds a line of source to each stack of the findings. */
    void (*quote_sources)(struct finding_list *findings, const string_vec *source_maps);

    /* data_sort_prepare, for the sort keys `type` and `field`. The samples lose their callers. */
    void (*label_data)(struct profile *profile);
};

extern const struct annotator host_annotator;
