/* Reads back the JSON that view/text/stat_json.c writes. */
#pragma once

#include "count/result.h"

/*
 * Fills a zeroed `result`. `document` points to where the JSON starts in `text`. `text` is the
 * whole input, and serves only for the line numbers in messages.
 */
int stat_result_from_json(struct stat_result *result, const char *text, const char *document,
                          struct error *err);
