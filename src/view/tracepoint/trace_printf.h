/* The kernel's printf, with its %p extensions, over the values of a tracepoint's sample. */
#pragma once

#include "profile/replay.h"
#include "view/tracepoint/trace_expression.h"

struct trace_print {
    struct replay *replay; /* its current record is the sample */
    const struct trace_format *format;
    unsigned word_size; /* bytes in the kernel's long */
    const struct trace_expression *arguments;
    struct arena *arena; /* for temporary strings */
};

/*
 * Appends text that the caller must clean. `conversions` is the format string. If the arguments do
 * not fit it, this returns false, and part of the text may have been appended.
 */
bool trace_printf(struct trace_print print, const char *conversions, struct buffer *text);
