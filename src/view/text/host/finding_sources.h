/* The lines of source that a check's findings point at. */
#pragma once

#include "profile/heap/finding_list.h"

/*
 * For each stack, finds the frame that caller_in_program picks, and sets `source_frame` to its
 * index. Sets `source` to the text of that frame's line, if the source file can be read.
 */
void finding_sources_quote(struct finding_list *list, const string_vec *source_maps);
