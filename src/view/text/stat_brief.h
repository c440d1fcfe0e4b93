/* Selects the main figures of a result, which `stat` shows without -v. */
#pragma once

#include "count/result.h"

/*
 * Sets *brief to `whole` with at most `limit` main or badly rated figures, and returns their
 * number. ipc, l2_mpki and access_per_instruction are kept even past `limit`. `brief` borrows from
 * `whole`: free it with stat_brief_free only.
 */
size_t stat_brief_select(struct stat_result *brief, const struct stat_result *whole, size_t limit);
void stat_brief_free(struct stat_result *brief);
