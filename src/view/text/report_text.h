/* Prints a report in perf's layout. All lines but entries and call graphs start with '#'. */
#pragma once

#include "view/report.h"

struct report_layout {
    bool is_quiet;         /* no headings or comments */
    const char *separator; /* between unpadded fields, and never ""; NULL aligns the columns */
};

/* Prints the lines that come before all tables: lost samples and stack quality. */
void report_print_preamble(const struct replay *replay, FILE *out);

/* Prints the name, sample count and total of the report's series; side by side, of every series. */
void report_print_events(const struct report *report, FILE *out);

void report_print_table(const struct report *report, const struct report_layout *layout, FILE *out);
