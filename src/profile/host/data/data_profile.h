/* Adds up a profile's samples by type and field. */
#pragma once

#include "profile/host/data/data_use.h"

void data_profile_build(struct data_profile *data, const struct profile *profile, uint32_t series,
                        struct data_reader *reader);
void data_profile_free(struct data_profile *data);

/* The data-cache miss series with the least weight, so of the outermost cache; or `fallback`. */
uint32_t data_profile_best_series(const struct profile *profile, uint32_t fallback);
