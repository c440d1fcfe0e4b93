/* A project's .perch.ini, in the current folder or the nearest above it. */
#pragma once

#include "cli/symbol_defaults.h"

/* Adds the file's paths to `defaults`. No file is no error; another user's gives a warning. */
int project_file_read(struct symbol_defaults *defaults, struct error *err);
