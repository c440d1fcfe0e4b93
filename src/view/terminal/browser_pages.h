/* What the browser says in words: its keys, and notes on the profile. */
#pragma once

#include "view/terminal/browser.h"

void browser_show_help(const struct browser_options *options, struct screen *screen);

/* The quality of the samples, hints and next steps, as a printed report has them. */
void browser_show_notes(const struct browser_options *options, const struct report *report,
                        struct screen *screen);

/* Appends a short warning if much is missing from the profile. */
void browser_append_doubts(const struct browser_options *options, struct buffer *text);
