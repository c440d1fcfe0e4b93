/* Describes a capture: the output of `info`, as text or JSON, and --header. */
#pragma once

#include <stdio.h>

#include "base/number.h"
#include "profile/module_usage.h"

struct capture_info {
    const struct replay *replay; /* it must have run to its end */
    const struct profile *profile;
    module_usage_vec modules; /* the caller fills it with module_usage_list, and frees it */
};

/* With `verbose`, it lists every path that was tried, for every module. */
void capture_info_print(const struct capture_info *info, bool verbose, FILE *out);
void capture_info_write_json(const struct capture_info *info, FILE *out);

/* The sum of the modules' samples. In a heap capture, a stack counts once for each measure. */
uint64_t capture_info_module_samples(const struct capture_info *info);

/* Sets *start to the first sample's time, in UTC and ISO 8601. False if the capture lacks it. */
bool capture_info_start(const struct capture_info *info, struct number_text *start);

/* The first event of the capture with the series' name, or NULL. */
const struct capture_event *capture_info_event(const struct capture_info *info,
                                               const struct series *series);

/* How an event's stacks were recorded: "unwound" from a copy, the kernel's "chain", or "none". */
const char *capture_info_stack_kind(const struct capture_event *event);

/* Prints perf's --header: '#' lines about the board and the events. */
void capture_print_header(const struct capture *capture, FILE *out);
