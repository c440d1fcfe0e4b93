/* Prepares a profile for the sort keys `type` and `field`. */
#pragma once

#include "profile/profile.h"

/*
 * Replaces the profile's rows. Each sample moves to an access that it is blamed on, under a site
 * with a data_label, and loses its callers. The timeline is not updated.
 */
void data_sort_prepare(struct profile *profile);
