/* A report's entries as rows that open to show their callers and callees. */
#pragma once

#include "view/report.h"

struct outline_row {
    uint64_t id; /* made of names, so it is the same in the next report */
    const struct entry *entry;
    const struct frame *frame; /* the entry's own, on its row and on a heading */
    const char *heading;       /* "called by", "calls"; or NULL */
    double share;              /* negative if it goes without saying */
    unsigned depth;            /* 0 for an entry */
    bool can_open;
    bool is_open;
};

/* A zeroed one is empty. Which rows are open is remembered from one report to the next. */
struct outline {
    VEC(struct outline_row) rows;
    bool opens_entries; /* unless the user closed them */

    struct map choices; /* a row's id to whether it is open */
    uint64_t unfolding; /* the id of a row that is to open with all its heavy branches */
    const struct report *report;
    struct call_graph graph;
    struct buffer text;
};

/* Takes the entries in whose names `search` occurs. The rows are good as long as the report. */
void outline_build(struct outline *outline, const struct report *report, const char *search);

/* These take effect at the next build. */
void outline_set_open(struct outline *outline, const struct outline_row *row, bool is_open);
void outline_unfold(struct outline *outline, const struct outline_row *row);
void outline_set_all_open(struct outline *outline, bool is_open);

void outline_free(struct outline *outline);
