/* A function's annotated code on the screen. */
#pragma once

#include "view/annotator.h"
#include "view/terminal/screen.h"

/* What the request points to outlives the view. */
int code_view_create(const struct annotator *annotator, const struct listing_request *request,
                     struct view **view, struct error *err);
