/*
 * Evaluates the C expressions in a tracepoint's print format. libtraceevent treats every value as
 * unsigned 64-bit, so it gets signs and a 32-bit kernel's words wrong.
 */
#pragma once

#include "capture/trace_format.h"
#include "view/tracepoint/trace_value.h"

/* Kinds of node. A `form` below FORM_CONSTANT is an operator of view/tracepoint/trace_value.h. */
enum form {
    FORM_CONSTANT = 1 << 16,
    FORM_FIELD,
    FORM_CAST,
    FORM_CHOICE,
    FORM_PAIR, /* { VALUE, "NAME" } */
    FORM_LENGTH,
    FORM_BITMASK,
    FORM_FLAGS,
    FORM_SYMBOLIC,
    FORM_HEX,
    FORM_HEX_STRING,
    FORM_ARRAY,
};

struct trace_expression {
    int form;
    unsigned height;          /* of the tree below it, not counting constants */
    struct trace_value value; /* the constant; or the type of a cast or of a table's values */
    const struct trace_field *field;   /* for FORM_FIELD */
    struct trace_expression *operands; /* the first operand */
    struct trace_expression *next;     /* the next operand or argument, or NULL */
};

/*
 * Evaluates *argument, and moves it on to the next argument. Returns TRACE_FAULT if *argument is
 * NULL. Any string that it builds is allocated in `arena`.
 */
struct trace_value trace_expression_take(const struct trace_expression **argument,
                                         const struct record *sample, struct arena *arena);
