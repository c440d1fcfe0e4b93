/* The lines of source that a check's findings point at. */
#pragma once

#include "profile/heap/finding_list.h"

/* Sets each stack's `source` to the line of its first frame in the program, if that is found. */
void finding_sources_quote(struct finding_list *list, const string_vec *source_maps);
