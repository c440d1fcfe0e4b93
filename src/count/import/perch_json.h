/* Reads back the JSON that view/text/stat_json.c writes. */
#pragma once

#include "count/result.h"

/*
 * Fills a zeroed `result`; its `warnings` stay empty. The JSON starts at `document`, a pointer into
 * the whole input `text`, which serves only for line numbers.
 */
int stat_result_from_json(struct stat_result *result, const char *text, const char *document,
                          struct error *err);
