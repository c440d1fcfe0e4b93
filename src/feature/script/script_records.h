/* Formats the non-sample records that `script` can show, in perf's wording. */
#pragma once

#include "capture/format/record.h"

struct shown_records {
    bool tasks; /* COMM, FORK and EXIT */
    bool mappings;
    bool switches;
    bool losses;
};

bool script_record_is_shown(const struct shown_records *shown, const struct record *record);

/* Appends a record that script_record_is_shown accepts, without a newline. */
void script_record_append(const struct record *record, struct buffer *text);
