/* Parts of text and JSON that the reports on heaps, calls, threads and waits have in common. */
#pragma once

#include "base/io/colour.h"
#include "base/io/json.h"
#include "profile/replay.h"

/* Returned by value, for use within one expression. */
struct phrase {
    char text[64];
};

struct phrase format_counted(uint64_t count, const char *noun); /* 1,234 blocks */

/* Prints an empty line, and then the title. */
void print_title(const char *title, enum colour colour, FILE *out);

/* Prints "NAME:TID", and the priority if it is known. */
void print_thread(const char *comm, int32_t tid, int priority, FILE *out);

/* Prints a line for each call of a stack, up to `main` or the limit. */
void print_calls(struct stack_table *stacks, uint32_t stack, uint64_t depth_limit, FILE *out);

/* Prints `notes` and the capture's remarks, except `skipped`; then what its stacks lack. */
void print_notes(struct buffer *notes, const struct replay *replay, const char *skipped, FILE *out);

/* Adds "comm", "pid" and "tid". */
void json_thread(struct json *json, const char *comm, int32_t pid, int32_t tid);
