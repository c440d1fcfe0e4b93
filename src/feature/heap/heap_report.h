/* The report on a heap capture, as text or JSON. */
#pragma once

#include <stdio.h>

#include "cli/input.h"

struct heap_report_settings {
    struct input_options input;
    uint64_t site_limit; /* for each list of the text */
    uint64_t depth_limit;
    enum output_format format;
};

#define HEAP_REPORT_DEFAULTS              \
    {                                     \
        .site_limit = 5, .depth_limit = 6 \
    }

/* -E, --max-stack and --format. */
extern const struct option_spec heap_layout_options[];

extern const struct command command_heap_report;

/* Both reorder the profile's sites and threads. */
void heap_print_text(struct heap_profile *heap, const struct heap_report_settings *settings,
                     bool has_lines, FILE *out);
void heap_write_json(struct heap_profile *heap, FILE *out);
