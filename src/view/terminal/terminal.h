/*
 * Starts ncurses and reads keys. The terminal is restored on exit, even after a crash. Meanwhile
 * standard error, if it is a terminal, is held back so that warnings do not damage the picture.
 */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

/* A key is either a byte as typed, or one of these. */
enum key_press {
    PRESS_NONE = -1,
    PRESS_REDRAW = 'L' - '@', /* Ctrl-L */
    PRESS_TAB = '\t',
    PRESS_ENTER = '\n',
    PRESS_ESCAPE = 0x1b,
    PRESS_BACKSPACE = 0x7f,
    PRESS_UP = 0x100,
    PRESS_DOWN,
    PRESS_LEFT,
    PRESS_RIGHT,
    PRESS_PAGE_UP,
    PRESS_PAGE_DOWN,
    PRESS_HOME,
    PRESS_END,
    PRESS_BACK_TAB,
    PRESS_HELP, /* F1 */
    PRESS_OTHER
};

/* Call signals_open first. Do not call this again before terminal_close. */
int terminal_open(struct error *err);

/* Restores the terminal, and prints all that standard error got meanwhile. Safe if not open. */
void terminal_close(void);

/*
 * Returns the next key, or PRESS_NONE at once if there is none. It reports neither a resize nor a
 * hang-up: watch for SIGNAL_RESIZE, and for POLLHUP on standard input.
 */
int terminal_next_key(void);

/*
 * Appends a copy of what was written to standard error since the last call. All calls together give
 * at most 8 KiB. terminal_close still prints the whole text.
 */
void terminal_take_warnings(struct buffer *text);
