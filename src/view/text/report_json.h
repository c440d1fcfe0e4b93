/* A report as one JSON document. docs/reference/report.md lists its keys. */
#pragma once

#include "base/io/json.h"
#include "view/report.h"

/* Adds the events, metrics, entries and hints to the open object. */
void report_write_table(const struct report *report, struct json *json);

void report_write_json(const struct report *report, const struct replay *replay, FILE *out);
