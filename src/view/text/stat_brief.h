/* Selects the main figures of a result, which `stat` shows without -v. */
#pragma once

#include "count/result.h"

/*
 * Copies `whole` to *brief, keeping up to `limit` main or badly rated figures. ipc, l2_mpki and
 * access_per_instruction always stay. Returns how many it kept. `brief` borrows from `whole`.
 */
size_t stat_brief_select(struct stat_result *brief, const struct stat_result *whole, size_t limit);
void stat_brief_free(struct stat_result *brief);
