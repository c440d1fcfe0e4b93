/* Says what a hot loop does with its cache lines, and what change would make it fetch fewer. */
#pragma once

#include "profile/host/data/data_use.h"

/* Sets the walk's footprint, finding and advice. `heaviest` is an access of its stream. */
void data_advise_walk(struct data_profile *data, const struct type_use *use, struct data_walk *walk,
                      const struct function_data *function, const struct access *heaviest);

/* Merges `use->writers`, drops the rare ones, and adds advice if they suggest false sharing. */
void data_advise_threads(struct data_profile *data, struct type_use *use);

/* As in JSON: "split", "swap-loops". */
const char *advice_kind_name(enum advice_kind kind);
