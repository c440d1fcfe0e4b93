/* The kernel's tracepoints, as tracefs describes them. perch never mounts it. */
#pragma once

#include <stdint.h>

#include "base/arena.h"
#include "base/error.h"
#include "base/vec.h"

/*
 * Looks for tracefs. Returns -EACCES if perch may not read it, -ENOENT if it is not mounted, or
 * -ENOSYS if the kernel lacks it.
 */
int tracefs_find(struct error *err);

/* Where tracefs is mounted, on its own or under debugfs. NULL if tracefs_find would fail. */
const char *tracefs_folder(void);

/*
 * Appends the SYSTEM:NAME of each tracepoint that matches `pattern`, a glob of the form SYSTEM or
 * SYSTEM:NAME. It succeeds even if nothing matches.
 */
int tracefs_list(const char *pattern, struct arena *arena, string_vec *names, struct error *err);

struct tracepoint {
    const char *system;
    const char *name;
    const char *format; /* the text of its format file */
    uint64_t id;        /* for perf_event_attr.config */
};

/* `name` is SYSTEM:NAME. The strings go into `arena`. */
int tracefs_describe(const char *name, struct arena *arena, struct tracepoint *tracepoint,
                     struct error *err);

/* The text of printk_formats, which has the constant strings that fields point to; or "". */
const char *tracefs_constant_strings(struct arena *arena);

/* Whether SYSTEM:NAME is there and may be read. */
bool tracefs_has(const char *name);
