/* The interactive view of one function's annotated source and instructions. */
#pragma once

#include "view/annotator.h"
#include "view/terminal/screen.h"

/* Copies `request` and its name. Everything else that it points to must outlive the view. */
int code_view_create(const struct listing_request *request, struct view **view, struct error *err);
