/* A profile to explore on the screen: the interactive report, and top. */
#pragma once

#include "view/annotator.h"
#include "view/report.h"
#include "view/terminal/screen.h"

/* What `top` and its browser tell each other. */
struct live_controls {
    struct listing_line headline; /* under the title, if it has a span */
    bool is_frozen;
    bool wants_reset; /* for `top` to clear */
};

/* What it points to outlives the browser. */
struct browser_options {
    struct profile *profile;
    const struct capture *capture;
    const char *title; /* clean */

    /* To start with. What it says of stacks holds for the series that have them. */
    struct report_options report;
    bool has_graph_order; /* the user chose it */

    const struct stack_quality *quality;
    const uint64_t *samples, *lost;
    const char *path; /* of the capture; NULL for a live profile */
    bool is_truncated;

    const struct annotator *annotator; /* or NULL */
    string_vec source_maps;
    struct live_controls *live; /* or NULL */
};

struct view *browser_create(const struct browser_options *options);

/* After the profile has changed, and before the next key or drawing. */
void browser_reload(struct view *view);
