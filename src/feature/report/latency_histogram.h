/* Prints a latency histogram for each probed function, as text or JSON. */
#pragma once

#include <stdio.h>

#include "profile/timing/probed_calls.h"

/* `prefix`, such as "# ", starts each line. A function without calls is left out. */
void latency_histograms_print(const struct probed_calls *calls, const char *prefix, FILE *out);

void latency_histograms_write_json(const struct probed_calls *calls, FILE *out);
