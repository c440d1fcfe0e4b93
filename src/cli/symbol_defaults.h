/*
 * Defaults for --symbols and --sysroot. For each, the first of these wins: the option itself,
 * PERCH_SYMBOLS or PERCH_SYSROOT, and in perch-host the project's file.
 */
#pragma once

#include "base/arena.h"
#include "cli/command.h"
#include "symbols/symbol_sources.h"

#define PROJECT_FILE ".perch.ini"

struct symbol_defaults {
    struct symbol_sources *sources;
    struct arena *arena;
    bool wants_trees, wants_sysroot; /* nothing that ranks higher has given them */
    const char *origin;              /* for messages: the variable or file now being read */
};

/*
 * If the command has --symbols and --sysroot, fills in the defaults for those that the user left
 * out. The paths may be allocated in `arena`.
 */
int symbol_defaults_apply(const struct command *command, const struct invocation *call,
                          struct arena *arena, struct error *err);

/*
 * Sets `path` as the sysroot, or adds it as a symbol tree, without copying it. Does nothing if
 * `wants_sysroot` or `wants_trees`, respectively, is false. Skips an unreadable path, with a
 * warning.
 */
void symbol_defaults_add(struct symbol_defaults *defaults, bool is_sysroot, const char *path);
