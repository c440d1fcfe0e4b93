/* Parts of the JSON of `heap report`, which the HTML page also uses. */
#pragma once

#include "base/io/json.h"
#include "profile/heap/heap_profile.h"

/* Adds `values`, a site's or `heap->totals`, to the open object. Unmeasured figures are null. */
void heap_write_figures(struct json *json, const struct heap_profile *heap,
                        const int64_t values[HEAP_FIELD_COUNT]);

/* Adds "timeline": the heap, mapped bytes and RSS of `heap->largest`, which must not be NULL. */
void heap_write_timeline(struct json *json, const struct heap_profile *heap);
