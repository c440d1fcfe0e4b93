/* Adds up a profile's samples by type and field. */
#pragma once

#include "profile/host/data/data_use.h"

/* The reader's types must outlive the result. */
void data_profile_build(struct data_profile *data, const struct profile *profile, uint32_t series,
                        struct data_reader *reader);
void data_profile_free(struct data_profile *data);

/* The series of data-cache misses with the least weight, as the last cache has; or `fallback`. */
uint32_t data_profile_best_series(const struct profile *profile, uint32_t fallback);
