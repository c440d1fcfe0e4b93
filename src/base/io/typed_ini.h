/* INI text as people type it: any line ends, any letter case, quotes, and comments after # or ;. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

/* Names are as from typed_ini_plain_name, and the value is unquoted. All live in the arena. */
struct ini_setting {
    const char *section, *name;
    char *value;
    int line;
};

/* Returns 0, or -errno with `err` filled. */
typedef int ini_taker(void *context, const struct ini_setting *setting, struct error *err);

/*
 * Calls `take` for each setting, until it fails. Every failure returns -EINVAL, whatever `take`
 * returned. `origin` is the name that the error's message gives to the text.
 */
int typed_ini_read(const char *origin, const char *text, size_t size, struct arena *arena,
                   ini_taker *take, void *context, struct error *err);

/* A trimmed copy in lower case, with _ for each space or -: "Per-CPU load" is per_cpu_load. */
char *typed_ini_plain_name(struct arena *arena, const char *typed);
