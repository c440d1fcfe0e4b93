/* The terminal browser's rows: a report's entries, which open into trees of callers and callees. */
#pragma once

#include "view/report.h"

struct outline_row {
    uint64_t id; /* a hash of the names on its path, so it survives a rebuild of the report */
    const struct entry *entry;
    const struct frame *frame; /* for an entry or a heading, the entry's frame */
    const char *heading;       /* such as "called by", for a row that heads a tree; or NULL */
    double share;              /* 0 to 1; negative if not shown; not set for an entry */
    unsigned depth;            /* 0 for an entry */
    bool can_open;
    bool is_open;
};

/* A zeroed outline is empty. It remembers which rows are open from one build to the next. */
struct outline {
    VEC(struct outline_row) rows;
    bool opens_entries; /* entries start open */
    uint64_t unfolding; /* set it to a row's id: the next build opens its heavy branches */

    struct map choices; /* the rows that the user opened or closed, by id */
    const struct report *report;
    struct call_graph graph;
    struct buffer text;
};

/*
 * Replaces `rows` with the entries whose symbol contains `search`, ignoring case. If none does, it
 * searches the other sort keys. "" lists all; NULL is not allowed. The rows point into `report`.
 */
void outline_build(struct outline *outline, const struct report *report, const char *search);

/*
 * Both take effect at the next outline_build. outline_set_all_open sets `opens_entries`, and
 * forgets which rows the user has opened or closed.
 */
void outline_set_open(struct outline *outline, const struct outline_row *row, bool is_open);
void outline_set_all_open(struct outline *outline, bool is_open);

void outline_free(struct outline *outline);
