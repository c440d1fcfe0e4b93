/* The interactive table of a profile that `report` and `top` show on a terminal. */
#pragma once

#include "view/annotator.h"
#include "view/terminal/notes.h"

/* State that `top` shares with its browser. */
struct live_controls {
    struct listing_line headline; /* metrics to show under the title; may be empty */
    bool is_frozen;               /* the browser toggles it, and `top` then stops refreshing */
    bool wants_reset; /* the user asked to drop the samples; `top` does so and clears this */
};

struct browser_options {
    struct profile *profile;
    const struct capture *capture;
    const char *title;            /* clean text; required */
    struct report_options report; /* the initial layout, before report_options_fit_stacks */
    struct capture_notes notes;
    const struct annotator *annotator; /* or NULL */
    string_vec source_maps;
    struct live_controls *live; /* or NULL */
};

/*
 * Creates a view for screen_open or screen_run, with a copy of `options`. The view must be drawn
 * once before it gets a key.
 */
struct view *browser_create(const struct browser_options *options);

/* Rebuilds the table. Call it after the profile changes, before the next key or draw. */
void browser_reload(struct view *view);
