/* Shows counts, threads, priorities and stacks in the same way in every view. */
#pragma once

#include "base/io/colour.h"
#include "base/io/json.h"
#include "base/number.h"
#include "profile/replay.h"

struct number_text format_counted(uint64_t count, const char *noun); /* 1,234 blocks */

/* Formats a kernel priority as "rt 80", "nice 0" or "deadline", or as "" if it is unknown. */
struct number_text format_priority(int priority);

/* Prints an empty line, and then the title. */
void print_title(const char *title, enum colour colour, FILE *out);

/* Prints "NAME:TID", then the kernel's `priority` in parentheses unless it is PRIORITY_UNKNOWN. */
void print_thread(const char *comm, int32_t tid, int priority, FILE *out);

/*
 * Prints `before`, the frame's FILE:LINE without folders, and `after`. Prints nothing at all if the
 * frame's line is unknown.
 */
void print_source_line(const char *before, const struct frame *frame, const char *after, FILE *out);

/*
 * Prints a line for each frame, leaf first. It stops after `main`, or after `depth_limit` frames. A
 * limit of 0 prints nothing.
 */
void print_calls(struct stack_table *stacks, uint32_t stack, uint64_t depth_limit, FILE *out);

/*
 * Appends the capture's remarks to `notes`. Then prints an empty line, the notes, and the stack
 * quality if any stack is incomplete. `skipped` is NULL, or a remark to leave out, which is
 * compared by address.
 */
void print_notes(struct buffer *notes, const struct replay *replay, const char *skipped, FILE *out);

void json_thread(struct json *json, const char *comm, int32_t pid, int32_t tid);

/* Adds "priority", on the kernel's scale, and "realtime". Both are null for PRIORITY_UNKNOWN. */
void json_priority(struct json *json, int priority);

/* Adds the array "stack": the function names of the frames from `first` on. */
void json_frame_names(struct json *json, const struct stack_table *stacks, const frame_vec *frames,
                      size_t first);

/* Adds "stack", and an array named `lines_key` with each frame's PATH:LINE, or null. */
void json_stack(struct json *json, const char *lines_key, const struct stack_table *stacks,
                const frame_vec *frames, size_t first);
