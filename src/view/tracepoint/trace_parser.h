/* Parses the C arguments of a tracepoint's print format into expression trees. */
#pragma once

#include "view/tracepoint/trace_expression.h"

/*
 * `text` is ", ARGUMENT" any number of times. Sets *first to the list of arguments, which lives in
 * `arena`. `word_size` is the bytes in the kernel's long. False if `text` is not understood.
 */
bool trace_arguments_parse(const char *text, const struct trace_format *format, unsigned word_size,
                           struct arena *arena, const struct trace_expression **first);
