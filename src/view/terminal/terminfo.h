/* The descriptions of common terminals, for a board that has no terminfo database. */
#pragma once

#include <curses.h>

/*
 * Calls newterm on stdout and stdin. It looks for `type` in the system's terminfo database, then
 * among the built-in descriptions. Returns NULL if both fail.
 */
SCREEN *terminfo_new_screen(const char *type);
