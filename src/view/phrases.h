/* Parts of text and JSON that the reports on heaps, calls, threads and waits have in common. */
#pragma once

#include "base/io/colour.h"
#include "base/io/json.h"
#include "base/number.h"
#include "profile/replay.h"

struct number_text format_counted(uint64_t count, const char *noun); /* 1,234 blocks */

/* Prints an empty line, and then the title. */
void print_title(const char *title, enum colour colour, FILE *out);

/* Prints "NAME:TID", then the kernel's `priority` in parentheses unless it is PRIORITY_UNKNOWN. */
void print_thread(const char *comm, int32_t tid, int priority, FILE *out);

/* Prints a line for each frame, leaf first, up to `main` or `depth_limit` frames. 0 prints none. */
void print_calls(struct stack_table *stacks, uint32_t stack, uint64_t depth_limit, FILE *out);

/*
 * Appends the capture's remarks to `notes` and prints them, then the stack quality if any stack is
 * incomplete. `skipped` is NULL, or the very pointer (not a copy) of a remark to leave out.
 */
void print_notes(struct buffer *notes, const struct replay *replay, const char *skipped, FILE *out);

void json_thread(struct json *json, const char *comm, int32_t pid, int32_t tid);
