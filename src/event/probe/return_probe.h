/* The probes that time a program's function: one at its entry, and one at each of its exits. */
#pragma once

#include "event/probe/function_exits.h"
#include "kernel/tracing/probes.h"

/* The caller opens and closes `parts`, and sets the other fields except `exits`. */
struct probed_function {
    struct function_parts parts;
    const char *name;            /* as the user gave it */
    const char *path;            /* as the kernel takes it */
    const char *arguments;       /* the user's, which may hold $retval */
    uint64_t start;              /* an ELF address */
    uint64_t file_identity;      /* a hash of the device and the inode */
    struct function_exits exits; /* found for a return probe only; the caller frees them */
};

/*
 * Sets the place and arguments of `probe`, for the caller to add. The place is the function's
 * entry. With `probe->is_return` it is the function's first exit instead, and the call fails unless
 * all of the function's exits can be probed.
 */
int probed_function_place(struct probed_function *function, struct arena *arena,
                          struct probe *probe, struct error *err);

/* Probes the remaining exits, once `first` has been added. On failure it deletes `first`. */
int probed_function_add_exits(struct probed_function *function, const struct probe *first,
                              struct arena *arena, struct error *err);
