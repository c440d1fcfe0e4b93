/* Finds out whether a library can take a text, where a bad one may crash or hang it. */
#pragma once

#include <stdbool.h>

/* Calls `work` in a process of its own, and says whether it returned. True if it cannot fork. */
bool trial_survives(void (*work)(const char *text), const char *text);
