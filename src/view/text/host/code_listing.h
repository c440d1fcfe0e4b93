/* Formats an annotated function as lines of text, for `annotate` and the terminal browser. */
#pragma once

#include "profile/host/annotation.h"
#include "view/annotator.h"
#include "view/listing.h"

/* Prints the title, the hottest source lines, and then the listing. */
void code_listing_print(const struct annotation *annotation, const struct series *series,
                        bool shows_addresses, FILE *out);

/*
 * Fills an empty listing with the candidate at `request->rank`. Even on failure, it sets
 * *candidate_count and the caller frees the listing.
 */
int code_listing_build(const struct listing_request *request, struct listing *listing,
                       size_t *candidate_count, struct error *err);
