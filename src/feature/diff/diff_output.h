/* Output helpers shared by the diff of `stat` results and the diff of captures. */
#pragma once

#include "base/io/json.h"
#include "base/number.h"
#include "feature/diff/caveats.h"
#include "feature/diff/gate.h"

/* Formats a value with its unit, or "-" for NAN. */
struct number_text diff_format_value(const char *unit, double value);

/* Formats a signed difference. If the unit is "%", it is in percentage points. */
struct number_text diff_format_difference(const char *unit, double difference);

/* Formats 0.125 as "+12.5%", and infinity as "from 0". */
struct number_text diff_format_fraction(double fraction);

/*
 * Prints a blank line, then a line for each gate that starts with "pass" or "FAIL". Prints nothing
 * if there are no gates. gates_check must have returned 0.
 */
void diff_print_gates(const struct gates *gates, FILE *out);

/* Opens the document. `kind` is "stat" or "capture". */
void diff_begin_json(struct json *json, FILE *out, const char *kind);

/* Adds the change's values, difference and significance to the open object. */
void diff_write_change(struct json *json, const struct change *change);

/* Adds the warnings and the gates, and closes the document. */
void diff_end_json(struct json *json, const struct caveats *caveats, const struct gates *gates);
