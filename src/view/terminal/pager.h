/* A listing on the screen, to scroll and search. */
#pragma once

#include "view/terminal/scroller.h"

struct pager {
    struct view view;
    struct listing listing;
    struct scroller scroller;
    const char *hints;
    bool has_cursor; /* without one, the keys that move scroll */
};

/* Shows lines of text over the current view. */
void pager_show(struct screen *screen, const char *title, const char *text);

/* For a view that starts with a pager, and adds keys of its own. */
void pager_draw(struct view *view, struct screen *screen);
bool pager_press(struct view *view, struct screen *screen, int key);
