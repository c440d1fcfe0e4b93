/* A check's findings as text and as JSON. */
#pragma once

#include "base/io/json.h"
#include "profile/heap/finding_list.h"

enum {
    FINDING_SHOWN_DEPTH = 12 /* the usual `depth_limit` */
};

/*
 * Prints a finding with its stacks. `prefix` starts only the first line. Each stack stops after
 * `main`, or after `depth_limit` frames. A limit of 0 shows no frames.
 */
void finding_print(struct finding_list *list, const struct finding *finding, const char *prefix,
                   uint64_t depth_limit, FILE *out);

/* Prints the count of findings and, if `with_notes`, what the check did and did not cover. */
void finding_list_print_verdict(struct finding_list *list, const char *prefix, bool with_notes,
                                FILE *out);

/* Adds keys to the open object. `with_labels` adds the short names that the page shows. */
void finding_list_write_json(struct finding_list *list, bool with_labels, struct json *json);
