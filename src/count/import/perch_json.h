/* Reads back the JSON that view/text/stat_json.c writes. */
#pragma once

#include "count/result.h"

/*
 * Fills a `result` from stat_result_init. `document` is where the JSON starts in `text`, the whole
 * input, which serves only for the line numbers in messages.
 */
int stat_result_from_json(struct stat_result *result, const char *text, const char *document,
                          struct error *err);
