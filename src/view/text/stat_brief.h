/* Selects the main figures of a result, which `stat` shows without -v. */
#pragma once

#include "count/result.h"

/*
 * Copies `whole` to *brief, but keeps only its main and badly rated figures, at most `limit` of
 * them. ipc, l2_mpki and access_per_instruction stay even if that exceeds `limit`. Returns the
 * number of figures kept. `brief` borrows from `whole`.
 */
size_t stat_brief_select(struct stat_result *brief, const struct stat_result *whole, size_t limit);
void stat_brief_free(struct stat_result *brief);
