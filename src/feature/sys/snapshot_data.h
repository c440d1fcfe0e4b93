/* System statistics as JSON, CSV or Prometheus text: every row, in bytes, seconds and fractions. */
#pragma once

#include "base/io/json.h"
#include "system/snapshot.h"

/*
 * Adds an object to an array that the caller has opened. If snapshot_has_summary is true, this and
 * snapshot_print_csv print only the summary's row, and not the tables.
 */
void snapshot_print_json(const struct snapshot *snapshot, struct json *json);

/* The rows of all tables, under the union of their columns. */
void snapshot_print_csv(const struct snapshot *snapshot, bool with_heading, FILE *out);

/* Gives the totals of counters, not their rates: the server works those out. */
void snapshot_print_prometheus(const struct snapshot *snapshot, FILE *out);
