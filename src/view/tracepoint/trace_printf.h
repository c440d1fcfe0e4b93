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
 * Appends text that is not clean, with ? for a value that only the kernel knows. Returns false
 * part-way if the arguments do not match the format, or if the text passes 64 KiB.
 */
bool trace_printf(struct trace_print print, const char *format_string, struct buffer *text);
