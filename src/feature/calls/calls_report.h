/* The report on a capture of calls, as text or JSON. */
#pragma once

#include <stdio.h>

#include "cli/input.h"

enum calls_order {
    CALLS_BY_DEFAULT, /* by self time if there are times, and else by calls */
    CALLS_BY_COUNT,
    CALLS_BY_TOTAL,
    CALLS_BY_SELF,
    CALLS_BY_MAX,
    CALLS_BY_NAME,
};

struct calls_report_settings {
    struct input_options input;
    string_vec globs;
    enum calls_order order;
    uint64_t function_limit; /* JSON ignores the four limits */
    uint64_t caller_limit;   /* for each function */
    uint64_t slow_limit;     /* slow calls in all */
    uint64_t depth_limit;    /* for each slow call's stack */
    enum output_format format;
};

#define CALLS_REPORT_DEFAULTS                                                      \
    {                                                                              \
        .function_limit = 15, .caller_limit = 3, .slow_limit = 3, .depth_limit = 6 \
    }

/* The order, the limits and --format. */
extern const struct option_spec calls_layout_options[];

extern const struct command command_calls_report;

typedef VEC(const struct called_function *) called_function_vec;

struct calls_report {
    const struct calls_report_settings *settings;
    const struct call_profile *calls;

    /*
     * The functions that pass the filters, sorted. A function that could not be patched, but still
     * has some calls counted, is in both lists.
     */
    called_function_vec counted, unpatched;

    uint64_t start_ns, elapsed_ns;
    struct arena arena;
    FILE *out;
};

void calls_print_text(struct calls_report *report);
void calls_write_json(struct calls_report *report);

/* FILE:LINE of a function's entry, in the report's arena; or NULL. */
const char *calls_report_line(struct calls_report *report, const struct called_function *function);

enum call_figure {
    CALLS_TOTAL,
    CALLS_SELF,
    CALLS_LEAST,
    CALLS_MEDIAN,
    CALLS_P90,
    CALLS_P99,
    CALLS_MOST,
    CALL_FIGURE_COUNT
};

#define UNKNOWN_TIME UINT64_MAX

/* In nanoseconds, or UNKNOWN_TIME. The percentiles come from a histogram, so are approximate. */
uint64_t calls_report_time(const struct calls_report *report,
                           const struct called_function *function, enum call_figure figure);
