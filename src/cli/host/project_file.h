/* A project's .perch.ini, in the current folder or the nearest above it. */
#pragma once

#include "cli/symbol_defaults.h"

/*
 * Adds the paths that the file names to `defaults`, if there is such a file. It is skipped with a
 * warning unless its owner is root, the user, or the owner of the current folder.
 */
int project_file_read(struct symbol_defaults *defaults, struct error *err);
