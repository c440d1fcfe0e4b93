/* The report on a heap capture, as text or JSON. */
#pragma once

#include <stdio.h>

#include "cli/input.h"

struct heap_report_settings {
    struct input_options input;
    uint64_t site_limit;  /* call stacks, or threads, in each list of the text */
    uint64_t depth_limit; /* frames of each stack in the text */
    enum output_format format;
};

#define HEAP_REPORT_DEFAULTS              \
    {                                     \
        .site_limit = 5, .depth_limit = 6 \
    }

/* -E, --max-stack and --format. */
extern const struct option_spec heap_layout_options[];

extern const struct command command_heap_report;

/*
 * Both need `heap->largest`, and reorder `heap`'s lists. `has_lines` says that the program can read
 * source lines, and chooses the next command to suggest.
 */
void heap_print_text(struct heap_profile *heap, const struct heap_report_settings *settings,
                     bool has_lines, FILE *out);
void heap_write_json(struct heap_profile *heap, FILE *out);
