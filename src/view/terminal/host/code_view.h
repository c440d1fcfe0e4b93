/* The interactive view of one function's annotated source and instructions. */
#pragma once

#include "view/annotator.h"
#include "view/terminal/screen.h"

/*
 * Sets *view to a new view for screen_push or screen_run, or to NULL on failure. The view keeps its
 * own copies of `request` and `request->name`.
 */
int code_view_create(const struct listing_request *request, struct view **view, struct error *err);
