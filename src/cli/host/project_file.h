/* A project's .perch.ini, in the current folder or the nearest above it. */
#pragma once

#include "cli/symbol_defaults.h"

/* Adds the paths of the file, if any, to `defaults`. Skips a stranger's file, with a warning. */
int project_file_read(struct symbol_defaults *defaults, struct error *err);
