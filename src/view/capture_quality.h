/* Describes a capture's flaws for all views: broken stacks, lost samples and missing names. */
#pragma once

#include "base/io/json.h"
#include "capture/capture.h"
#include "symbols/files/module_files.h"
#include "unwind/quality.h"

/* Prints the share of complete stacks and the commonest flaw, if there are stacks at all. */
void quality_print_stacks(FILE *out, const char *prefix, const struct stack_quality *quality,
                          const struct module_table *modules);

/*
 * Prints how many samples were lost, and how to lose fewer. Prints nothing if `lost` is 0.
 * `samples` does not include the lost ones. `prefix` starts each line.
 */
void quality_print_lost(FILE *out, const char *prefix, uint64_t samples, uint64_t lost);

/* Adds "stacks" to the open JSON object. Its value is null if no sample has a stack. */
void quality_write_stacks(struct json *json, const struct stack_quality *quality,
                          const struct module_table *modules);

/* Adds an array called `name`, of the values of all the capture's facts whose key is `key`. */
void quality_write_fact_list(struct json *json, const char *name, const struct capture *capture,
                             const char *key);

/* Adds "remarks", the recorder's notes on its fallbacks, to the open JSON object. */
void quality_write_remarks(struct json *json, const struct capture *capture);

/* A sentence on how to get the module's missing symbols; NULL for the vDSO and the like. */
const char *quality_naming_remedy(const struct capture *capture, const struct module *module,
                                  const struct module_files *files);
