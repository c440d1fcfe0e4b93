/* A report as one JSON document. docs/report.md lists its keys. */
#pragma once

#include "view/report.h"

void report_write_json(const struct report *report, const struct replay *replay, FILE *out);
