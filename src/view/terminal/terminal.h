/* The terminal in ncurses' hands, and given back as it was however the program ends. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

/* Keys are bytes, or one of these. */
enum key {
    PRESS_NONE = -1,
    PRESS_REDRAW = 'L' - '@',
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
    PRESS_HELP,
    PRESS_OTHER
};

/* There is one terminal, so open it once at a time. Block signals first: see kernel/signals.h. */
int terminal_open(struct error *err);

/* Harmless if it is not open. Prints what was written to standard error meanwhile. */
void terminal_close(void);

/* Does not wait. */
int terminal_next_key(void);

/* Appends what was written to standard error since the last call. */
void terminal_take_warnings(struct buffer *text);
