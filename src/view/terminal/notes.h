/* Tells the user of the terminal browser what is missing from a profile, and what to try next. */
#pragma once

#include "profile/replay.h"
#include "view/report.h"
#include "view/terminal/screen.h"

/* The counts are pointers because they keep growing in `top`. Only `replay` may be NULL. */
struct capture_notes {
    const struct stack_quality *quality;
    const uint64_t *samples, *lost;
    const struct replay *replay; /* NULL in `top` */
    bool is_truncated;
};

/* Opens a page with the lost samples, the stack quality and the advice of a printed report. */
void notes_show(const struct capture_notes *notes, const struct report *report,
                struct screen *screen);

/* Draws a warning if the capture is truncated, lost samples or has 5% or more incomplete stacks. */
void notes_draw_warning(const struct capture_notes *notes, struct screen *screen);
