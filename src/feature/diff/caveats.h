/* Warnings that two inputs may not be comparable. The command prints them on standard error. */
#pragma once

#include <stdbool.h>

#include "base/arena.h"
#include "base/vec.h"

struct caveats {
    string_vec texts;
    struct arena arena; /* also holds the reasons and doubts of the diff's changes */
};

#define caveats_add(caveats, ...) \
    ((void)vec_push(&(caveats)->texts, arena_format(&(caveats)->arena, __VA_ARGS__)))

/*
 * If `old` and `new` differ, adds the caveat "the WHAT differ: ..." and returns true. If either is
 * NULL or "", it adds nothing and returns false.
 */
bool caveats_compare(struct caveats *caveats, const char *what, const char *old, const char *new);

void caveats_free(struct caveats *caveats);
