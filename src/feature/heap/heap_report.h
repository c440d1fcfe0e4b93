/* The report on a heap capture, as text or JSON. */
#pragma once

#include <stdio.h>

#include "cli/input.h"

struct heap_report_settings {
    struct input_options input;
    uint64_t site_limit;  /* call stacks, or threads, in each list of the text; 0 shows none */
    uint64_t depth_limit; /* frames of each stack in the text; 0 shows none */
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
 * `heap->largest` must not be NULL. Both reorder `heap`'s lists. `has_lines` says that the running
 * program is perch-host, which reads source lines. It only affects the suggested next command.
 */
void heap_print_text(struct heap_profile *heap, const struct heap_report_settings *settings,
                     bool has_lines, FILE *out);
void heap_write_json(struct heap_profile *heap, FILE *out);
