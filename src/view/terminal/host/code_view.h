/* The interactive view of one function's annotated source and instructions. */
#pragma once

#include "view/annotator.h"
#include "view/terminal/screen.h"

/* Sets *view to a view for screen_push or screen_run, or to NULL. Copies `request` and its name. */
int code_view_create(const struct listing_request *request, struct view **view, struct error *err);
