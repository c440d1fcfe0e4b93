/* A tracepoint's fields as text, the way that the kernel prints them. */
#pragma once

#include "base/io/json.h"
#include "profile/replay.h"

/* Set `replay` and zero the rest. */
struct trace_text {
    struct replay *replay;
    VEC(struct trace_printer) by_event;
    struct arena arena;
    struct arena scratch; /* for one sample */
    struct buffer line;
};

/*
 * Appends the fields of the replay's current sample as clean text; nothing if it is no tracepoint.
 * Falls back to NAME=VALUE pairs if the print format cannot be used.
 */
void trace_text_append(struct trace_text *printers, struct buffer *text);

void trace_text_free(struct trace_text *printers);

/*
 * Adds the sample's fields to the open object, except the common_ ones and perch's own. At a probed
 * function's exit that has no result yet, such as a tail call, it adds only "exit".
 */
void trace_fields_write_json(const struct trace_format *format, const struct record *sample,
                             struct json *json);
