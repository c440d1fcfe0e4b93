/* The descriptions of common terminals, for a board that has no terminfo database. */
#pragma once

#include <curses.h>

/* Calls newterm on stdout and stdin. Tries the system's terminfo, then ours. NULL if both fail. */
SCREEN *terminfo_new_screen(const char *type);
