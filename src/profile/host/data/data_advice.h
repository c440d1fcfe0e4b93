/* Says what a hot loop does with its cache lines, and what change would make it fetch fewer. */
#pragma once

#include "profile/host/data/data_use.h"

/*
 * Sets the walk's footprint, finding and advice. Fill its `touched` and `written` first. `heaviest`
 * points to the access with the most weight in the walk's stream.
 */
void data_advise_walk(struct data_profile *data, const struct type_use *use, struct data_walk *walk,
                      const struct function_data *function, const struct access *heaviest);

/* Sums `use->writers` by thread and offset, drops rare ones, and adds advice on false sharing. */
void data_advise_threads(struct data_profile *data, struct type_use *use);
