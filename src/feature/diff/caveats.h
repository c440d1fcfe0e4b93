/* Warnings that two inputs may not be comparable. The caller prints them: no text view does. */
#pragma once

#include "base/arena.h"
#include "base/vec.h"
#include "feature/diff/change.h"

struct caveats {
    string_vec texts;
    struct arena arena; /* also holds the reasons and doubts of the diff's changes */
};

extern const char *const side_names[SIDE_COUNT]; /* "old" and "new" */

#define caveats_add(caveats, ...) \
    ((void)vec_push(&(caveats)->texts, arena_format(&(caveats)->arena, __VA_ARGS__)))

/* Adds "the WHAT differ: ..." and returns true, if the two differ and neither is NULL or "". */
bool caveats_compare(struct caveats *caveats, const char *what, const char *old, const char *new);

void caveats_free(struct caveats *caveats);
