/* A view that shows a listing, with scrolling and search. */
#pragma once

#include "view/terminal/scroller.h"

struct pager {
    struct view view;
    struct listing listing;
    struct scroller scroller;
    const char *hints; /* the keys that the footer lists */
    bool has_cursor;   /* if false, the arrow keys scroll the page instead */
};

/* Opens a pager with a copy of `text` on top of the current view. `title` must be clean. */
void pager_show(struct screen *screen, const char *title, const char *text);

/* Methods for a view whose first member is a pager, with `hints` and the listing's `title` set. */
void pager_draw(struct view *view, struct screen *screen);
bool pager_press(struct view *view, struct screen *screen, int key);
